cmake_minimum_required(VERSION 3.18)
project(arcprof VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1") # assertions stay on: a crash beats a wrong number

set(engine_cpu_x86_64 x86) # the folders of src/engine/arch
set(engine_cpu_aarch64 arm64)
set(engine_cpu ${engine_cpu_${CMAKE_SYSTEM_PROCESSOR}})
if(engine_cpu)
  set(engine_default ON)
else()
  set(engine_default OFF)
endif()
option(ARCPROF_ENGINE "Build the engine behind 'arcprof run'" ${engine_default})
option(ARCPROF_WERROR "Treat warnings as errors" OFF)
option(ARCPROF_SANITIZE "Build all but the engine with ASan and UBSan" OFF)

add_compile_definitions(_GNU_SOURCE ARCPROF_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)
# So that a report has the same bytes on every processor.
add_compile_options(-fsigned-char -ffp-contract=off)
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  # A row of a table may leave its last fields zero; unlike GCC, Clang warns even of `[key] = {x}`.
  add_compile_options(-Wno-missing-field-initializers)
endif()
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 12)
  # So does an older GCC, which also objects to a local variable called `main`.
  add_compile_options(-Wno-missing-field-initializers -Wno-main)
endif()
if(ARCPROF_WERROR)
  add_compile_options(-Werror)
endif()
include_directories(src)

find_package(Threads REQUIRED)
# Disassembler.h is new in Zydis 4. scripts/build-zydis.sh is for the systems that lack that version.
list(APPEND CMAKE_PREFIX_PATH ${CMAKE_CURRENT_LIST_DIR}/build-tools/zydis)
find_path(ZYDIS_4_HEADERS Zydis/Disassembler.h REQUIRED)
include_directories(SYSTEM ${ZYDIS_4_HEADERS})
foreach(library dw elf iberty lzma ncursesw zstd z Zydis)
  find_library(LIB_${library} ${library} REQUIRED)
  list(APPEND libraries ${LIB_${library}})
endforeach()
find_library(LIB_tinfo NAMES tinfow tinfo) # some systems have it as a part of ncursesw
if(LIB_tinfo)
  list(APPEND libraries ${LIB_tinfo})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
file(GLOB engine_list CONFIGURE_DEPENDS src/engine/CMakeLists.txt)
list(FILTER sources EXCLUDE REGEX "/src/(engine/|sample/agent/|cli/main\\.c)")
add_library(arcprof_core STATIC ${sources})
target_link_libraries(arcprof_core PUBLIC ${libraries} Threads::Threads m ${CMAKE_DL_LIBS})
target_compile_definitions(arcprof_core PUBLIC ARCPROF_HAS_ENGINE=$<BOOL:${ARCPROF_ENGINE}>)
if(ARCPROF_SANITIZE)
  set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(arcprof_core PUBLIC ${sanitize} -O0 -fno-omit-frame-pointer)
  target_link_options(arcprof_core PUBLIC ${sanitize})
endif()

# The browser view is one page, which the assembler takes in whole.
set(page ${PROJECT_BINARY_DIR}/web/page.html)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS web/src/*)
add_custom_command(
  OUTPUT ${page}
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/build-web.sh ${PROJECT_BINARY_DIR}/web
  DEPENDS ${web_sources} web/build.js web/package-lock.json web/tsconfig.json
  COMMENT "Building the browser view"
  VERBATIM)
set_source_files_properties(
  src/render/html/html.c PROPERTIES OBJECT_DEPENDS ${page} COMPILE_OPTIONS -fno-lto
                                    COMPILE_DEFINITIONS ARCPROF_VIEWER_PAGE="${page}")

# The names of system calls are those that the C library knows.
execute_process(COMMAND ${CMAKE_C_COMPILER} -dM -E -include sys/syscall.h -x c /dev/null
                OUTPUT_VARIABLE macros)
string(REGEX MATCHALL "define SYS_[a-z0-9_]+" calls "${macros}")
list(SORT calls)
list(TRANSFORM calls REPLACE "define SYS_(.*)" "{SYS_\\1, \"\\1\"},\n")
string(JOIN "" calls ${calls})
set(syscall_names ${PROJECT_BINARY_DIR}/syscall_names.def)
file(CONFIGURE OUTPUT ${syscall_names} CONTENT "${calls}")
set_source_files_properties(src/sample/kernel.c PROPERTIES COMPILE_DEFINITIONS
                                                           ARCPROF_SYSCALL_NAMES="${syscall_names}")

add_executable(arcprof src/cli/main.c)
target_link_libraries(arcprof PRIVATE arcprof_core)
install(TARGETS arcprof DESTINATION bin)

if(ARCPROF_ENGINE AND engine_list)
  add_subdirectory(src/engine)
  install(TARGETS arcprof-engine DESTINATION libexec/arcprof)
endif()
set(host_cpu src/cpu/${CMAKE_SYSTEM_PROCESSOR}.c)
if(EXISTS ${PROJECT_SOURCE_DIR}/${host_cpu})
  add_library(arcprof-timer MODULE src/sample/agent/agent.c ${host_cpu})
  target_compile_options(arcprof-timer PRIVATE -fvisibility=hidden)
  target_link_libraries(arcprof-timer PRIVATE Threads::Threads rt ${CMAKE_DL_LIBS})
  target_compile_options(arcprof-timer PRIVATE -O2 -U_FORTIFY_SOURCE) # musl has no __*_chk
  target_link_options(arcprof-timer PRIVATE -Wl,-z,now) # no lazy binding in a signal handler
  set_target_properties(arcprof-timer PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY
                                                           ${PROJECT_BINARY_DIR}/libexec/arcprof)
  install(TARGETS arcprof-timer DESTINATION libexec/arcprof)
endif()
add_subdirectory(packaging)

file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/*.c)
add_executable(unit-tests EXCLUDE_FROM_ALL ${unit_tests})
target_link_libraries(unit-tests PRIVATE arcprof_core)
if(TARGET arcprof_decoder)
  file(GLOB x86_tests CONFIGURE_DEPENDS tests/unit/x86/*.c)
  target_sources(unit-tests PRIVATE ${x86_tests})
  target_link_libraries(unit-tests PRIVATE arcprof_decoder)
endif()
if(TARGET arcprof-engine-checked)
  add_dependencies(unit-tests arcprof-engine-checked)
endif()
foreach(tool symbols stacks a64)
  add_executable(${tool}-tool EXCLUDE_FROM_ALL tests/tools/${tool}.c)
  target_link_libraries(${tool}-tool PRIVATE arcprof_core)
  add_dependencies(unit-tests ${tool}-tool)
endforeach()
