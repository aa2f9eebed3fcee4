list(APPEND freestanding -fcf-protection=none)

# Zydis is consulted at build time, for the decoder's tables.
add_executable(make-forms ${cpu}/isa/make_forms.c ../cpu/arithmetic.c)
target_link_libraries(make-forms PRIVATE ${LIB_Zydis})
add_custom_command(OUTPUT forms.c COMMAND make-forms forms.c DEPENDS make-forms)

# For the unit tests.
add_library(arcprof_decoder STATIC ${cpu}/isa/decode.c ${cpu}/isa/encode.c ${cpu}/isa/rebase.c
                                   forms.c)
target_compile_options(arcprof_decoder PRIVATE ${freestanding})
target_include_directories(arcprof_decoder PUBLIC ${cpu})

set(cpu_sources forms.c)
set(cpu_targets arcprof_decoder) # which makes forms.c
