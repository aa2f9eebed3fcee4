#include "engine/requests/wrapping.h"

#include "engine/count/stacks/transfer.h"
#include "engine/runtime/channel.h"
#include "engine/runtime/dispatch.h"
#include "engine/runtime/recycle.h"

void wrapping_add(uint64_t block, uint32_t count) {
    struct wrapping *table = channel_map(NULL, block, 0, count * sizeof *table);
    for (uint32_t i = 0; i < count; i++) {
        VECTOR_PUSH(&carried.wrappings, table[i]);
        *map_at(&carried.wrapped, table[i].function, 0) = 1;
    }
    pages_unmap(table, count * sizeof *table);
    if (carried.fragment_count) /* they may call those functions directly */
        recycle_ask(RECYCLE_CODE_CHANGED);
}

static bool is_mapped(uint64_t address, uint32_t object) {
    struct located_span span = code_map_locate(address);
    return span.object && span.object->id == object;
}

/* As in Valgrind, the first wrapper of a function stands. */
void wrapping_redirect(struct thread *t) {
    for (size_t i = 0; wrapping_covers(t->pc) && i < carried.wrappings.count; i++) {
        const struct wrapping *each = &carried.wrappings.items[i];
        if (each->function == t->pc && is_mapped(each->function, each->function_object) &&
            is_mapped(each->wrapper, each->wrapper_object)) {
            t->original = t->pc;
            t->pc = each->wrapper;
            return;
        }
    }
}

void wrapping_call_original(struct thread *t, const struct instruction *in) {
    struct call call = {.caller = calls_current_func(t), .site = in->pc, .return_pc = t->pc};
    uint64_t sp = thread_sp(t);
    if (!arch_push_call(t, call.return_pc)) {
        dispatch_rewind(t, in->pc);
        signals_raise_access_fault(t, sp - ARCH_CALL_PUSHES);
        return;
    }
    t->pc = arch_client_request(&t->registers, REQUEST_CALLS_ORIGINAL);
    transfer_call(t, &call, sp, false);
}
