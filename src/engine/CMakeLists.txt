# The engine has no C library and touches no vector register, so entering it from the program
# costs only the general registers. Zydis is consulted at build time, for the decoder's tables.
enable_language(ASM)

add_executable(make-forms arch/x86/isa/make_forms.c)
target_link_libraries(make-forms PRIVATE ${LIB_Zydis})
add_custom_command(OUTPUT forms.c COMMAND make-forms forms.c DEPENDS make-forms)

set(freestanding -ffreestanding -fbuiltin -fPIE -fvisibility=hidden -mgeneral-regs-only
                 -fno-stack-protector -fcf-protection=none -fno-sanitize=all -U_FORTIFY_SOURCE)

# For the unit tests.
set(isa arch/x86/isa)
add_library(arcprof_decoder STATIC ${isa}/decode.c ${isa}/encode.c ${isa}/rebase.c forms.c)
target_compile_options(arcprof_decoder PRIVATE ${freestanding})

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS *.c *.S)
list(FILTER engine_sources EXCLUDE REGEX "/arch/x86/isa/make_forms\\.c")
add_executable(arcprof-engine ${engine_sources} forms.c)
add_dependencies(arcprof-engine arcprof_decoder) # which makes forms.c

# Inlining the encoder turns most instructions that the translator writes into a store or two.
include(CheckIPOSupported)
check_ipo_supported(RESULT has_lto LANGUAGES C)
set_target_properties(arcprof-engine PROPERTIES INTERPROCEDURAL_OPTIMIZATION ${has_lto})
target_compile_options(arcprof-engine PRIVATE ${freestanding})
target_link_options(arcprof-engine PRIVATE -nostdlib -static-pie -Wl,-z,noexecstack)
target_link_libraries(arcprof-engine PRIVATE gcc)
