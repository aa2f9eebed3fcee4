/* Every way in which assembly marks code, or fails to. */
#define FUNCTION(name) .globl name; .type name, @function; name:

    .text
FUNCTION(_start)
FUNCTION(start_alias_that_is_longer)
    call sizeless
inner_label:
    nop
    .size _start, . - _start
    .size start_alias_that_is_longer, . - _start
    .balign 16

    .globl sizeless
sizeless:
    nop
sizeless.loop:
    ret

FUNCTION(MPI_Send)
FUNCTION(PMPI_Send)
    ret
    .size MPI_Send, 1
    .size PMPI_Send, 1

    .type work.cold, @function
work.cold:
    ud2
    .size work.cold, 2

    .cfi_startproc /* a function without a name */
    ret
    .cfi_endproc

    .cfi_startproc /* a part of one */
    .cfi_def_cfa_offset 32
    ud2
    .cfi_endproc
