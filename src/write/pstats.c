/* What cProfile dumps, in Python's marshal format:
 *
 *     {(file, line, name): (primitive, calls, self, total, {caller: (calls, primitive, ...)})}
 *
 * The functions' figures are `top`'s. The callers' are the profile's own, or else the tree's. */
#include "analyse/analyses.h"
#include "base/text.h"
#include "write/convert.h"
#include "write/flame.h"

/* A function, or its calls from one caller. */
typedef struct {
    ss_frame frame;
    int64_t count, primitive, self, total;
    bool primitive_given;
    uint32_t caller;
    uint32_t next;      /* the function's next caller; 0 for none, as a function comes first */
    uint32_t outermost; /* the stack at which it was last entered from outside itself */
} entry;

typedef struct {
    const ss_selection *selection;
    FILE *out;
    SS_VEC(entry) entries; /* the functions, then their callers */
    ss_map names, functions, edges;
} writer;

/* SS_NONE if there is none and `add` is false, or when out of memory. */
static uint32_t entry_for(writer *to, ss_map *index, uint64_t a, uint64_t b, bool add) {
    uint32_t known = ss_map_get(index, a, b);
    if (known != SS_NONE || !add)
        return known;
    if (SS_PUSH(to->entries) && ss_map_put(index, a, b, to->entries.count - 1))
        return to->entries.count - 1;
    to->selection->report->out_of_memory = true;
    return SS_NONE;
}

/* Frames that differ only in their kind are one function here. */
static uint32_t function_for(writer *to, ss_frame frame, bool add) {
    uintptr_t file = frame.file && !ss_equal(frame.file, "~") ? (uintptr_t)frame.file : 0;
    uint32_t name = ss_map_get(&to->names, (uintptr_t)frame.name, file);
    if (name == SS_NONE && add) {
        name = (uint32_t)to->names.count;
        to->selection->report->out_of_memory |=
            !ss_map_put(&to->names, (uintptr_t)frame.name, file, name);
    }
    return entry_for(to, &to->functions, name, frame.line, add);
}

static entry *function_of(writer *to, uint32_t frame) {
    uint32_t index = function_for(to, to->selection->profile->frames.at[frame], false);
    return index < to->entries.count ? &to->entries.at[index] : NULL;
}

/* NULL unless both frames have rows, since snakeviz looks up every caller. */
static entry *edge_of(writer *to, uint32_t caller_frame, uint32_t frame) {
    const ss_frame *frames = to->selection->profile->frames.at;
    uint32_t caller = function_for(to, frames[caller_frame], false);
    uint32_t callee = function_for(to, frames[frame], false);
    uint32_t count = to->entries.count;
    if (caller >= count || callee >= count)
        return NULL;
    uint32_t index = entry_for(to, &to->edges, caller, callee, true);
    if (index == count) {
        to->entries.at[index] = (entry){.caller = caller, .next = to->entries.at[callee].next};
        to->entries.at[callee].next = index;
    }
    return index == SS_NONE ? NULL : &to->entries.at[index];
}

static void add_figures(entry *to, int64_t count, int64_t primitive, int64_t self, int64_t total) {
    to->count = ss_add(to->count, SS_MAX(count, 0));
    to->primitive = ss_add(to->primitive, SS_MAX(primitive, 0));
    to->self = ss_add(to->self, self);
    to->total = ss_add(to->total, total);
}

static void add_functions(writer *to, const ss_table *top) {
    for (size_t row = 0; row < ss_table_rows(top); row++) {
        ss_frame frame = {.name = ss_table_get(top, row, "name").text,
                          .file = ss_table_get(top, row, "file").text,
                          .line = (uint32_t)ss_table_get(top, row, "line").whole};
        uint32_t index = function_for(to, frame, true);
        if (index >= to->entries.count)
            return;
        entry *function = &to->entries.at[index];
        ss_value primitive = ss_table_get(top, row, "primitive");
        function->frame = frame;
        function->primitive_given |= primitive.type != SS_UNKNOWN;
        add_figures(function, ss_table_get(top, row, "count").whole, primitive.whole,
                    ss_table_get(top, row, "self").whole, ss_table_get(top, row, "total").whole);
    }
}

static bool edges_hold(const ss_selection *selection, const ss_track_info *track) {
    return ss_rows_hold(selection, track) && !selection->query->patterns[SS_HIDE];
}

static void add_given_edges(writer *to) {
    const ss_selection *selection = to->selection;
    SS_EACH (row, selection->profile->calls) {
        const ss_track_info *track = &selection->profile->tracks.at[row->track];
        if (row->caller == SS_NONE || !edges_hold(selection, track) ||
            !selection->nodes[track->root].kept || !ss_cut_covers(selection, row->phase, row->step))
            continue;
        entry *edge = edge_of(to, row->caller, row->frame);
        if (edge)
            add_figures(edge, row->count, row->primitive < 0 ? row->count : row->primitive,
                        row->self, row->total);
    }
}

/* Whether this is not a recursive call. Stack 0 is a root, so 0 can mean that none came before. */
static bool enter(entry *called, const ss_flame *flame, uint32_t at) {
    uint32_t depth = flame->stacks.at[called->outermost].depth;
    if (depth && depth < flame->stacks.at[at].depth && flame->trail[depth] == called->outermost)
        return false;
    called->outermost = at;
    return true;
}

/* As in cProfile, a call from a caller is recursive if that caller has one open to it already. */
static void add_lane(writer *to, const ss_flame *flame, const ss_flame_lane *lane) {
    bool edges_given = edges_hold(to->selection, lane->track);
    for (uint32_t at = lane->root; (at = ss_stack_after(flame, at)) != SS_NONE;) {
        const ss_stack *stack = &flame->stacks.at[at];
        entry *function = function_of(to, stack->frame);
        if (function && enter(function, flame, at) && !function->primitive_given)
            function->primitive = ss_add(function->primitive, stack->count);
        if (edges_given || stack->depth == 1)
            continue;
        entry *edge = edge_of(to, flame->stacks.at[stack->parent].frame, stack->frame);
        if (!edge)
            continue;
        bool outermost = enter(edge, flame, at);
        add_figures(edge, stack->count, outermost ? stack->count : 0, stack->self,
                    outermost ? stack->total : 0);
    }
}

static void put_bytes(FILE *out, uint64_t value, unsigned count) {
    for (unsigned i = 0; i < count; i++)
        fputc((uint8_t)(value >> 8 * i), out);
}

static void put_whole(FILE *out, int64_t whole) {
    enum { DIGIT_BITS = 15 };
    if (whole <= INT32_MAX) {
        fputc('i', out);
        put_bytes(out, (uint64_t)whole, 4);
        return;
    }
    unsigned digits = 0;
    for (int64_t rest = whole; rest; rest >>= DIGIT_BITS)
        digits++;
    fputc('l', out);
    put_bytes(out, digits, 4);
    for (; whole; whole >>= DIGIT_BITS)
        put_bytes(out, (uint64_t)whole % (1 << DIGIT_BITS), 2);
}

static void put_times(FILE *out, const entry *each) {
    const double times[] = {ss_seconds(each->self), ss_seconds(each->total)};
    for (size_t i = 0; i < SS_COUNT(times); i++) {
        uint64_t bits;
        memcpy(&bits, &times[i], sizeof bits);
        fputc('g', out);
        put_bytes(out, bits, 8);
    }
}

static void put_text(FILE *out, const char *text) {
    fputc('u', out);
    put_bytes(out, strlen(text), 4);
    fputs(text, out);
}

static void put_key(FILE *out, const ss_frame *frame) {
    fputs(")\3", out);
    put_text(out, frame->file ? frame->file : "~");
    put_whole(out, frame->line);
    put_text(out, frame->name);
}

static void put_functions(const writer *to) {
    enum { MAY_BE_REFERRED_TO = 0x80 }; /* As cProfile has it; a bare '{' would look like JSON. */
    FILE *out = to->out;
    const entry *entries = to->entries.at;
    fputc('{' | MAY_BE_REFERRED_TO, out);
    for (size_t i = 0; entries && i < to->functions.count; i++) {
        put_key(out, &entries[i].frame);
        fputs(")\5", out);
        put_whole(out, entries[i].primitive);
        put_whole(out, entries[i].count);
        put_times(out, &entries[i]);
        fputc('{', out);
        for (uint32_t edge = entries[i].next; edge; edge = entries[edge].next) {
            put_key(out, &entries[entries[edge].caller].frame);
            fputs(")\4", out);
            put_whole(out, entries[edge].count);
            put_whole(out, entries[edge].primitive);
            put_times(out, &entries[edge]);
        }
        fputc('0', out);
    }
    fputc('0', out);
}

void ss_write_pstats(const ss_selection *selection, FILE *out) {
    ss_report *report = selection->report;
    writer to = {.selection = selection, .out = out};
    ss_top(selection);
    if (!report->out_of_memory)
        add_functions(&to, &report->tables[0]);
    add_given_edges(&to);
    ss_flame flame = ss_flame_of(selection, false);
    SS_EACH (lane, flame.lanes)
        add_lane(&to, &flame, lane);
    if (!report->out_of_memory)
        put_functions(&to);
    ss_warn_of_uncounted(selection);
    ss_warn_of_parallel(selection, &flame);
    ss_warn_of_frameless(selection, ss_report_get(report, "unattributed").whole);
    if (!to.entries.count)
        ss_report_warn(report, "there are no functions to write, and pstats refuses an empty dump");
    ss_flame_free(&flame);
    free(to.entries.at);
    ss_map_free(&to.names);
    ss_map_free(&to.functions);
    ss_map_free(&to.edges);
}
