#include "formats/arc/layout.h"

#include "model/data.h"
#include "model/ranks.h"
#include "model/teams.h"

#include <assert.h>

#define AT(type, member) offsetof(struct type, member)
#define HIGH_HALF (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 4 : 0)
#define HALVES(offset) (offset) + 4 - HIGH_HALF, (offset) + HIGH_HALF
#define PLACE(offset)                                                                              \
    HALVES((offset) + AT(place, address)), (offset) + AT(place, func),                             \
        (offset) + AT(place, frame), (offset) + AT(place, file), (offset) + AT(place, line)
#define FIELDS(type, ...)                                                                          \
    static const uint8_t type##_fields[] = {__VA_ARGS__};                                          \
    static_assert(4 * sizeof type##_fields == sizeof(struct type), "a field is not stored")

FIELDS(object, AT(object, path), AT(object, build_id));
FIELDS(func, HALVES(AT(func, address)), AT(func, name), AT(func, symbol), AT(func, callers),
       AT(func, object), AT(func, file), AT(func, line), AT(func, depth), AT(func, flags),
       AT(func, folded_names), AT(func, folded_count));
FIELDS(inline_frame, AT(inline_frame, parent), AT(inline_frame, func), AT(inline_frame, call_file),
       AT(inline_frame, call_line));
FIELDS(unit, AT(unit, process), AT(unit, pid), AT(unit, parent_pid), AT(unit, thread),
       AT(unit, part), AT(unit, rank_plus_one), AT(unit, command), AT(unit, thread_name),
       AT(unit, trigger));
FIELDS(context, PLACE(AT(context, site)), AT(context, parent), AT(context, func));
FIELDS(self_key, PLACE(AT(self_key, place)), AT(self_key, unit), AT(self_key, context));
FIELDS(arc_key, PLACE(AT(arc_key, site)), AT(arc_key, unit), AT(arc_key, callee));
FIELDS(jump_key, PLACE(AT(jump_key, from)), PLACE(AT(jump_key, to)), AT(jump_key, unit),
       AT(jump_key, is_conditional));
FIELDS(stack_calls_key, AT(stack_calls_key, unit), AT(stack_calls_key, context));
FIELDS(rank, AT(rank, number_plus_one), AT(rank, origin), AT(rank, host));
FIELDS(rank_cost_key, AT(rank_cost_key, rank), AT(rank_cost_key, event));
FIELDS(spread_key, AT(spread_key, name), AT(spread_key, file), AT(spread_key, object),
       AT(spread_key, event), AT(spread_key, inlined));
FIELDS(thread_start, PLACE(AT(thread_start, place)), AT(thread_start, unit),
       AT(thread_start, level));
FIELDS(team_key, AT(team_key, rank_plus_one), AT(team_key, pid), AT(team_key, kind),
       AT(team_key, name), AT(team_key, file), AT(team_key, line), AT(team_key, event));

FIELDS(data_call, PLACE(AT(data_call, site)), AT(data_call, caller), AT(data_call, reserved));
FIELDS(datum, HALVES(AT(datum, address)), HALVES(AT(datum, size)), AT(datum, kind), AT(datum, name),
       AT(datum, object), AT(datum, call), AT(datum, thread), AT(datum, reserved));
FIELDS(data_cost_key, PLACE(AT(data_cost_key, place)), AT(data_cost_key, unit),
       AT(data_cost_key, datum));
FIELDS(line_move_key, PLACE(AT(line_move_key, place)), HALVES(AT(line_move_key, address)),
       HALVES(AT(line_move_key, offset)), AT(line_move_key, unit), AT(line_move_key, datum),
       AT(line_move_key, thread), AT(line_move_key, size), AT(line_move_key, is_write),
       AT(line_move_key, reserved));

#define TABLE(tag, member, first_row, type)                                                        \
    { tag, AT(profile, member), first_row, type##_fields, sizeof type##_fields }

const struct arc_table arc_tables[] = {
    TABLE("OBJS", objects, 1, object),
    TABLE("FUNC", funcs, 1, func),
    TABLE("INLN", inlines, 1, inline_frame),
    TABLE("UNIT", units, 1, unit),
    TABLE("CTXT", contexts, 1, context),
    TABLE("SELF", self, 0, self_key),
    TABLE("ARCS", arcs, 0, arc_key),
    TABLE("JUMP", jumps, 0, jump_key),
    TABLE("STSF", stack_self, 0, self_key),
    TABLE("STCL", stack_calls, 0, stack_calls_key),
    TABLE("rank", ranks, 0, rank),
    TABLE("rcst", rank_costs, 0, rank_cost_key),
    TABLE("sprd", spreads, 0, spread_key),
    TABLE("strt", thread_starts, 0, thread_start),
    TABLE("team", teams, 0, team_key),
    TABLE("dcal", data_calls, 1, data_call),
    TABLE("data", data, 1, datum),
    TABLE("dcst", data_costs, 0, data_cost_key),
    TABLE("move", line_moves, 0, line_move_key),
};
const size_t arc_table_count = COUNT_OF(arc_tables);
