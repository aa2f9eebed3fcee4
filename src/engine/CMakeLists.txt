# The engine has no C library and touches no vector register, so entering it from the program
# costs only the general registers. Zydis is consulted at build time, for the decoder's tables.
enable_language(ASM)

set(cpu arch/x86)
set(freestanding -ffreestanding -fbuiltin -fPIE -fvisibility=hidden -mgeneral-regs-only
                 -fno-stack-protector -fcf-protection=none -fno-sanitize=all -U_FORTIFY_SOURCE)

add_executable(make-forms ${cpu}/isa/make_forms.c ../cpu/arithmetic.c)
target_link_libraries(make-forms PRIVATE ${LIB_Zydis})
add_custom_command(OUTPUT forms.c COMMAND make-forms forms.c DEPENDS make-forms)

# For the unit tests.
add_library(arcprof_decoder STATIC ${cpu}/isa/decode.c ${cpu}/isa/encode.c ${cpu}/isa/rebase.c
                                   forms.c)
target_compile_options(arcprof_decoder PRIVATE ${freestanding})
target_include_directories(arcprof_decoder PUBLIC ${cpu})

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS runtime/*.c translate/*.c count/*.c simulate/*.c
     allocations/*.c data/*.c requests/*.c linux/*.c ${cpu}/*.c ${cpu}/*.S)
list(FILTER engine_sources EXCLUDE REGEX "/make_forms\\.c")
include(CheckIPOSupported)
check_ipo_supported(RESULT has_lto LANGUAGES C)

function(add_engine name)
  add_executable(${name} ${ARGN} ${engine_sources} forms.c)
  add_dependencies(${name} arcprof_decoder) # which makes forms.c
  # Inlining across the seam turns most instructions that the translator writes into a store or two.
  set_target_properties(${name} PROPERTIES INTERPROCEDURAL_OPTIMIZATION ${has_lto}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/arcprof)
  target_include_directories(${name} PRIVATE ${cpu})
  target_compile_options(${name} PRIVATE ${freestanding})
  target_link_options(${name} PRIVATE -nostdlib -static-pie -Wl,-z,noexecstack)
  target_link_libraries(${name} PRIVATE gcc)
endfunction()

add_engine(arcprof-engine)
# This one asserts its invariants. The tests choose it with ARCPROF_CHECKED=1.
add_engine(arcprof-engine-checked EXCLUDE_FROM_ALL)
target_compile_definitions(arcprof-engine-checked PRIVATE ARCPROF_CHECKED)
