/* The flame graph, which hangs from the top as the tree does. Its pane has a row for each frame,
 * with the depth as its indent, and none is ever folded. */
#include "render/explore/figures.h"

#include "base/text.h"
#include "render/shorten.h"

#include <math.h>

struct flame_frame {
    uint32_t row, level;
    size_t left, right; /* columns; the two differ */
};

typedef VEC(struct flame_frame) flame_frame_list;

static uint32_t zoomed_row(const struct explorer *e) {
    uint32_t row = pane_find(&e->pane, e->here.zoom);
    return row == NO_PANE_ROW ? 0 : row;
}

/* The frames that are a column wide or more, each after its parent and its left neighbours. The
 * zoomed one is on level 1 if it has a parent, which shows the way out. */
static flame_frame_list lay_out(const struct explorer *e) {
    const struct pane *p = &e->pane;
    const struct pane_row *rows = p->rows.items;
    size_t width = e->terminal.width;
    uint32_t zoom = zoomed_row(e), end = pane_end_of(p, zoom), first = rows[zoom].parent != 0;
    flame_frame_list frames = {0};
    if (first)
        VEC_PUSH(&frames, (struct flame_frame){rows[zoom].parent - 1, 0, 0, width});
    VEC_PUSH(&frames, (struct flame_frame){zoom, first, 0, width});
    struct flame_room {
        double next, end;
    } *rooms = xcalloc(end - zoom, sizeof *rooms);
    rooms[0] = (struct flame_room){0, (double)width};
    for (uint32_t row = zoom + 1; row < end;) {
        struct flame_room *above = &rooms[rows[row].parent - 1 - zoom], *own = &rooms[row - zoom];
        double size = (double)width * tree_row_share(rows[row].in, rows[zoom].in);
        *own = (struct flame_room){above->next, MIN(above->next + size, above->end)};
        above->next = own->end;
        struct flame_frame frame = {row, first + rows[row].indent - rows[zoom].indent,
                                    (size_t)lround(own->next), (size_t)lround(own->end)};
        if (frame.left < frame.right)
            VEC_PUSH(&frames, frame);
        row = frame.left < frame.right ? row + 1 : pane_end_of(p, row);
    }
    free(rooms);
    return frames;
}

static const struct flame_frame *find_frame(const flame_frame_list *frames, size_t row) {
    for (size_t i = 0; i < frames->count; i++)
        if (frames->items[i].row == row)
            return &frames->items[i];
    return NULL;
}

size_t flame_depth(struct explorer *e) {
    flame_frame_list frames = lay_out(e);
    size_t depth = 0;
    for (size_t i = 0; i < frames.count; i++)
        depth = MAX(depth, frames.items[i].level + 1);
    VEC_FREE(&frames);
    return depth;
}

size_t flame_scroll(struct explorer *e, size_t height) {
    struct pane *p = &e->pane;
    flame_frame_list frames = lay_out(e);
    /* A search may have led to a frame that is too thin, or outside the zoom. */
    uint32_t parent = p->rows.items[p->cursor].parent;
    const uint32_t zooms[] = {parent ? parent - 1 : 0, (uint32_t)p->cursor};
    for (size_t i = 0; i < COUNT_OF(zooms) && !find_frame(&frames, p->cursor); i++) {
        e->here.zoom = p->rows.items[zooms[i]].id;
        VEC_FREE(&frames);
        frames = lay_out(e);
    }
    size_t level = find_frame(&frames, p->cursor)->level, below = height / 4;
    p->top = MIN(level + below + 1, flame_depth(e));
    p->top -= MIN(p->top, height);
    VEC_FREE(&frames);
    return level;
}

static enum tone tone_of(const struct explorer *e, const struct pane_row *row) {
    if (e->pane.is_compared) {
        int64_t change = costs_change(row->in).inclusive.value;
        return change > 0 ? TONE_RED : change < 0 ? TONE_GREEN : TONE_DIM;
    }
    return row->function == NO_FUNCTION                                               ? TONE_DIM
           : explorer_function(e, row->function)->is_mine || !e->subject->has_my_code ? TONE_YELLOW
                                                                                      : TONE_CYAN;
}

/* In a narrow frame the start of the bare name says more than dots do. */
static void shorten_label(struct buffer *b, const char *printable, size_t width) {
    enum { TINY = 12, NARROW = 20, STEP = 6, MOST_TRIED = 80 };
    struct buffer name = {0};
    shorten_name(&name, printable, MAX(width, TINY));
    bool is_cut = width < NARROW && (strstr(buffer_text(&name), "...") ||
                                     page_text_width(buffer_text(&name)) > width);
    for (size_t tried = width; is_cut && tried < MOST_TRIED && strstr(buffer_text(&name), "...");) {
        name.count = 0;
        shorten_name(&name, printable, tried += STEP);
    }
    const char *label = buffer_text(&name);
    for (const char *at = label; is_cut && *at && !strchr("(<{", *at); at++)
        label = text_starts_with(at, "::") ? at + 2 : text_starts_with(at, "+0x") ? at + 3 : label;
    buffer_append(b, label, page_text_fit(label, width));
    buffer_free(&name);
}

/* With colour a frame is a block; without, it is in brackets. */
static void put_frame(struct explorer *e, const struct flame_frame *frame,
                      struct styled_line *line) {
    enum { LEAST_FOR_NAME = 3, LEAST_FOR_SHARE = 24 };
    const struct pane_row *row = &e->pane.rows.items[frame->row];
    bool is_current = frame->row == e->pane.cursor, matches = search_matches(e, &e->search, row);
    bool is_block = e->terminal.colour;
    struct style style = {is_current ? TONE_BOLD
                          : is_block ? tone_of(e, row)
                                     : TONE_PLAIN,
                          is_current || is_block, matches};
    size_t width = frame->right - frame->left;
    styled_pad(line, toned(TONE_PLAIN), frame->left);
    styled_put(line, style,
               is_current            ? ">"
               : matches             ? "*"
               : !is_block           ? (width > 1 ? "[" : "|")
               : e->terminal.unicode ? "▏"
                                     : "|");
    size_t end = frame->right - (!is_block && width > 1);
    struct buffer share = {0};
    if (width >= LEAST_FOR_SHARE) {
        buffer_puts(&share, " ");
        figures_append_share(e, row->in[OLD].inclusive, row->in[NEW].inclusive, &share);
    }
    if (end >= line->width + LEAST_FOR_NAME + share.count)
        styled_put_short(line, style, row->text, shorten_label, end - line->width - share.count);
    styled_put(line, style, buffer_text(&share));
    styled_pad(line, style, end);
    styled_put(line, style, end < frame->right ? "]" : "");
    buffer_free(&share);
}

size_t flame_draw_level(struct explorer *e, size_t level, struct styled_line *line) {
    flame_frame_list frames = lay_out(e);
    size_t column = 0;
    for (const struct flame_frame *f = frames.items; f < frames.items + frames.count; f++) {
        if (f->level != level)
            continue;
        put_frame(e, f, line);
        column = f->row == e->pane.cursor ? f->left : column;
    }
    VEC_FREE(&frames);
    return column;
}

static void move_sideways(struct explorer *e, int step) {
    flame_frame_list frames = lay_out(e);
    const struct flame_frame *from = find_frame(&frames, e->pane.cursor);
    for (size_t i = (size_t)(from - frames.items + step); i < frames.count; i += (size_t)step) {
        if (frames.items[i].level == from->level) {
            e->pane.cursor = frames.items[i].row;
            break;
        }
    }
    VEC_FREE(&frames);
}

static void move_up(struct explorer *e) {
    uint32_t parent = pane_current(&e->pane)->parent;
    if (parent && parent - 1 < zoomed_row(e))
        e->here.zoom = e->pane.rows.items[parent - 1].id;
    e->pane.cursor = parent ? parent - 1 : 0;
}

void flame_move(struct explorer *e, int levels) {
    struct pane *p = &e->pane;
    for (; levels < 0 && p->cursor; levels++)
        move_up(e);
    for (; levels > 0 && pane_can_fold(p, (uint32_t)p->cursor); levels--)
        p->cursor++;
}

bool flame_press(struct explorer *e, int key) {
    if (key == PRESS_LEFT || key == 'h')
        move_sideways(e, -1);
    else if (key == PRESS_RIGHT || key == 'l')
        move_sideways(e, 1);
    else
        return key > 0 && key < 0x80 && strchr("+-*EC", key); /* nothing folds */
    return true;
}

/* It opens at `main`, and on the wanted function if that is in sight from there. */
static void fill_flame(struct explorer *e, struct pane *p) {
    tree_fill_frames(e, p);
    p->title = "Flame graph";
    p->subtitle = p->is_compared ? "widths are old and new cost together"
                  : e->terminal.colour && e->subject->has_my_code
                      ? "callees hang below; your code is yellow"
                      : "callees hang below";
    if (pane_find(p, e->here.zoom) != NO_PANE_ROW)
        return;
    const struct tree *tree = explorer_tree(e, false);
    uint32_t zoom = 0;
    /* Other threads do not start in `main`, and must not be hidden. */
    for (uint32_t row = 0; tree->main && !zoom && row < p->rows.count; row++)
        if (p->rows.items[row].function == e->subject->main &&
            tree_row_share(p->rows.items[row].in, p->rows.items->in) > 0.9)
            zoom = row;
    e->here.zoom = p->rows.items[zoom].id;
    flame_frame_list frames = lay_out(e);
    p->start = find_frame(&frames, p->start) ? p->start : zoom;
    VEC_FREE(&frames);
}

static void zoom_in(struct explorer *e, const struct pane_row *row) {
    struct bookmark to = explorer_mark(e);
    to.zoom = row->id;
    if (to.zoom != e->here.zoom)
        explorer_go(e, to);
    else if (row->function != NO_FUNCTION)
        explorer_go(e, explorer_aim(e, SCREEN_SOURCE, row));
}

const struct screen_kind flame_screen = {
    "Flame", "Arrows move  Enter zoom  Backspace back  a source  / search", fill_flame,
    .enter = zoom_in};
