# The program may change the keys that sign return addresses, and the library's atomics need a C
# library to start them. A compiler that lacks these flags does neither.
include(CheckCCompilerFlag)
foreach(flag -mbranch-protection=none -mno-outline-atomics)
  string(MAKE_C_IDENTIFIER has${flag} has_flag)
  check_c_compiler_flag(${flag} ${has_flag})
  if(${has_flag})
    list(APPEND freestanding ${flag})
  endif()
endforeach()

set(cpu_sources ../cpu/a64/access.c ../cpu/a64/arithmetic.c)
