# The libFuzzer targets, over the project built with clang's sanitizers. `make fuzz` drives this.
cmake_minimum_required(VERSION 3.16)
project(arcprof_fuzz LANGUAGES C)

set(ARCPROF_SANITIZE ON CACHE BOOL "")
set(ARCPROF_ENGINE OFF CACHE BOOL "")
add_compile_options(-fsanitize=fuzzer-no-link)
add_subdirectory(.. arcprof EXCLUDE_FROM_ALL)
# Clang counts the start of an empty array, NULL + 0, as an overflow.
target_compile_options(arcprof_core PUBLIC -fno-sanitize=pointer-overflow)

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source} harness.c)
  target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
  target_include_directories(${name} PRIVATE ../src)
  target_link_libraries(${name} PRIVATE arcprof_core)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer -Wl,--wrap=binary_open)
endforeach()
target_link_options(fuzz_recorder PRIVATE -Wl,--wrap=mapped_file_open,--wrap=proc_list_numbers)
target_link_options(fuzz_perf_records PRIVATE -Wl,--wrap=mapped_file_open,--wrap=kernel_symbols_read)
