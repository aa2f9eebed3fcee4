/* Writes the machine code of the costliest functions once, and its costs for each view. */
#include "views/source/code.h"

#include "base/order/priority_queue.h"
#include "render/html/document.h"
#include "views/functions.h"

#include <inttypes.h>

/* Addresses are text, since they may be too large for a browser's numbers. */
static void write_address(struct json *json, uint64_t address) {
    char digits[sizeof address * 2 + 1];
    snprintf(digits, sizeof digits, "%" PRIx64, address);
    json_string(json, NULL, address ? digits : "");
}

static void write_instruction(struct document *doc, struct json *json,
                              const struct code_listing *code, const struct code_row *row) {
    json_begin_array(json, NULL);
    write_address(json, row->address);
    json_string(json, NULL, row->address ? row->text : "(instructions too cheap to be kept)");
    write_address(json, row->target);
    json_int(json, NULL, row->is_conditional);
    json_int(json, NULL, row->after_gap);
    json_begin_array(json, NULL);
    for (uint32_t i = 0; i < row->level_count; i++) {
        const struct code_level *level = &code->levels.items[row->first_level + i];
        json_begin_array(json, NULL);
        json_int(json, NULL, document_function(doc, level->function));
        json_int(json, NULL, document_path(doc, NEW, level->at.file));
        json_int(json, NULL, level->at.line);
        json_end_array(json);
        if (i == 0 && row->self.value)
            document_want_line(doc, level->function, level->at);
    }
    json_end_array(json);
    json_end_array(json);
    VEC_PUSH(&doc->addresses, row->address);
}

static void write_function(struct document *doc, struct json *json,
                           const struct code_listing *code) {
    VEC_PUSH(&doc->code, (struct embedded_code){code->function, (uint32_t)doc->addresses.count,
                                                (uint32_t)code->rows.count});
    doc->contents.has_machine_code |= !code->missing;
    json_begin_object(json, NULL);
    json_int(json, "func", document_function(doc, code->function));
    json_int(json, "first", (int64_t)doc->addresses.count);
    json_string(json, "missing", code->missing);
    json_begin_array(json, "instructions");
    for (size_t i = 0; i < code->rows.count; i++)
        write_instruction(doc, json, code, &code->rows.items[i]);
    json_end_array(json);
    json_end_object(json);
}

void code_write(struct document *doc, struct view *v, size_t budget) {
    struct priority_queue costliest = {0};
    for (uint32_t function = 0; function < doc->subject->functions.count; function++) {
        int64_t cost = view_self_with_inlined(v, function).value;
        if (cost && view_reaches(v, NEW, cost, LEAST_PERCENT))
            priority_queue_push(&costliest, cost, function);
    }
    struct chunk chunk;
    chunk_begin(&chunk);
    json_begin_array(&chunk.json, "functions");
    while (costliest.count && doc->addresses.count < budget) {
        struct code_listing code =
            view_code(v, priority_queue_pop(&costliest).item, doc->options->code);
        /* At address 0 are the instructions that were summed as the profile was read. */
        if (code.rows.count && code.rows.items[code.hottest].address)
            write_function(doc, &chunk.json, &code);
        code_free(&code);
    }
    json_end_array(&chunk.json);
    chunk_end(&chunk, doc->out, "code");
    VEC_FREE(&costliest);
}

struct code_columns {
    struct columns instructions, calls;
    loop_mark_list loops;
};

static void put_costs(struct document *doc, struct code_columns *tables,
                      const struct code_listing *code, const struct code_row *row,
                      uint32_t instruction) {
    columns_put(&tables->instructions, "executed", row ? (double)row->executed : -1);
    columns_put(&tables->instructions, "taken", row ? (double)row->taken : -1);
    columns_put(&tables->instructions, "takenPercent",
                row && row->executed > 0 ? code_taken_percent(row) : 0);
    columns_put_loop(&tables->instructions, &tables->loops,
                     row ? row->loop : (struct loop_mark){0});
    columns_put_new_costs(&tables->instructions,
                          row ? &(struct costs){true, row->self, .calls = {-1}} : &NO_COSTS);
    columns_end_row(&tables->instructions);
    for (uint32_t i = 0; row && i < row->call_count; i++) {
        const struct code_call *call = &code->calls.items[row->first_call + i];
        columns_put(&tables->calls, "instruction", instruction);
        columns_put(&tables->calls, "callee", document_function(doc, call->callee));
        columns_put_new_costs(&tables->calls, &call->costs);
        columns_end_row(&tables->calls);
    }
}

/* A view of a part of the run has only some of the instructions. Both lists are by address. */
void code_write_costs(struct document *doc, struct view *v, size_t scope) {
    if (!doc->code.count)
        return;
    struct code_columns tables = {0};
    for (size_t i = 0; i < doc->code.count; i++) {
        struct embedded_code embedded = doc->code.items[i];
        struct code_listing code = view_code(v, embedded.function, doc->options->code);
        size_t at = 0;
        for (uint32_t n = embedded.first; n < embedded.first + embedded.count; n++) {
            while (at < code.rows.count && code.rows.items[at].address < doc->addresses.items[n])
                at++;
            bool is_there =
                at < code.rows.count && code.rows.items[at].address == doc->addresses.items[n];
            put_costs(doc, &tables, &code, is_there ? &code.rows.items[at++] : NULL, n);
        }
        code_free(&code);
    }
    struct chunk chunk;
    chunk_begin(&chunk);
    columns_finish(&tables.instructions, &chunk.json, "instructions");
    columns_finish(&tables.calls, &chunk.json, "calls");
    columns_finish_loops(&tables.loops, &chunk.json);
    chunk_end(&chunk, doc->out, "code-%zu-%zu", scope, v->query.event);
}
