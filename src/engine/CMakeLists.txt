# The engine has no C library and touches no vector register, so entering it from the program
# costs only the general registers.
enable_language(ASM)

set(cpu arch/${engine_cpu})
set(freestanding -ffreestanding -fbuiltin -fPIE -fvisibility=hidden -mgeneral-regs-only
                 -fno-stack-protector -fno-sanitize=all -U_FORTIFY_SOURCE)

# It may add to those flags, and set cpu_sources (from outside its folder) and cpu_targets.
include(${cpu}/cpu.cmake)

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS runtime/*.c translate/*.c count/*.c simulate/*.c
     allocations/*.c data/*.c requests/*.c linux/*.c ${cpu}/*.c ${cpu}/*.S)
list(FILTER engine_sources EXCLUDE REGEX "/make_forms\\.c")
include(CheckIPOSupported)
check_ipo_supported(RESULT has_lto LANGUAGES C)

function(add_engine name)
  add_executable(${name} ${ARGN} ${engine_sources} ${cpu_sources})
  foreach(target ${cpu_targets})
    add_dependencies(${name} ${target})
  endforeach()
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
