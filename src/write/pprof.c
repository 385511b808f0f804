/* pprof: a gzipped Profile message, as in profile.proto of github.com/google/pprof. Its fields may
 * come in any order, so each string, function and location is written when it is first needed. */
#define ZLIB_CONST
#include <zlib.h>

#include "write/convert.h"
#include "write/flame.h"

enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING };
enum { TIME_NANOS = 9, DURATION_NANOS, DEFAULT_SAMPLE_TYPE = 14 };
enum { VARINT_MOST = 10, FIELDS_MOST = 8 };

typedef struct {
    const ss_selection *selection;
    FILE *out;
    z_stream zip;
    ss_flame flame;
    ss_strtab strings;
    ss_map location_index; /* by frame and line */
    uint32_t *locations;   /* by stack */
    bool *described;       /* by frame */
    uint8_t *sample;       /* room for the deepest */
    bool has_counts;
} writer;

/* A message of a few numbers. */
typedef struct {
    uint8_t bytes[FIELDS_MOST * (1 + VARINT_MOST)];
    size_t size;
} message;

static void put(writer *to, const void *bytes, size_t size, int flush) {
    to->zip.next_in = bytes;
    to->zip.avail_in = (uInt)size;
    do {
        uint8_t zipped[4096];
        to->zip.next_out = zipped;
        to->zip.avail_out = sizeof zipped;
        deflate(&to->zip, flush);
        fwrite(zipped, 1, sizeof zipped - to->zip.avail_out, to->out);
    } while (!to->zip.avail_out);
}

/* These three give the number of bytes that they wrote. */
static size_t varint(uint8_t *out, uint64_t value) {
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        out[size++] = (uint8_t)(value | 0x80);
    out[size] = (uint8_t)value;
    return size + 1;
}

static size_t number_field(uint8_t *out, unsigned field, uint64_t value) {
    *out = (uint8_t)(field << 3);
    return 1 + varint(out + 1, value);
}

static size_t start_field(uint8_t *out, unsigned field, size_t size) {
    *out = (uint8_t)(field << 3 | 2);
    return 1 + varint(out + 1, size);
}

static void add_number(message *to, unsigned field, uint64_t value) {
    to->size += number_field(to->bytes + to->size, field, value);
}

static void add_message(message *to, unsigned field, message inner) {
    to->size += start_field(to->bytes + to->size, field, inner.size);
    memcpy(to->bytes + to->size, inner.bytes, inner.size);
    to->size += inner.size;
}

/* ValueType, Label and Line all start with two numbers, and so do the rest. */
static message pair(uint64_t first, uint64_t second) {
    message made = {.size = 0};
    add_number(&made, 1, first);
    add_number(&made, 2, second);
    return made;
}

static void put_field(writer *to, unsigned field, const void *bytes, size_t size) {
    uint8_t start[1 + VARINT_MOST];
    put(to, start, start_field(start, field, size), Z_NO_FLUSH);
    put(to, bytes, size, Z_NO_FLUSH);
}

static uint32_t string_for(writer *to, const char *text) {
    uint32_t count = to->strings.texts.count;
    uint32_t index = ss_strtab_add(&to->strings, text, strlen(text));
    to->selection->report->out_of_memory |= index == SS_NONE;
    if (index == count)
        put_field(to, STRING, text, strlen(text));
    return index;
}

static message two_strings(writer *to, const char *first, const char *second) {
    uint32_t index = string_for(to, first);
    return pair(index, string_for(to, second));
}

/* With no system name, since pprof would take that for C++ and strip "<module>" to nothing. */
static void put_function(writer *to, uint32_t index) {
    enum { FILENAME = 4, START_LINE };
    const ss_frame *frame = &to->selection->profile->frames.at[index];
    message function = pair((uint64_t)index + 1, string_for(to, frame->name));
    add_number(&function, FILENAME, string_for(to, frame->file ? frame->file : ""));
    add_number(&function, START_LINE, frame->line);
    put_field(to, FUNCTION, function.bytes, function.size);
    to->described[index] = true;
}

static uint32_t location_for(writer *to, const ss_stack *stack) {
    enum { LINE = 4 };
    uint32_t id = ss_map_get(&to->location_index, stack->frame, stack->line);
    if (id != SS_NONE)
        return id;
    id = (uint32_t)to->location_index.count + 1;
    to->selection->report->out_of_memory |=
        !ss_map_put(&to->location_index, stack->frame, stack->line, id);
    if (!to->described[stack->frame])
        put_function(to, stack->frame);
    message location = pair(id, 1);
    add_message(&location, LINE, pair((uint64_t)stack->frame + 1, stack->line));
    put_field(to, LOCATION, location.bytes, location.size);
    return id;
}

static void put_sample(writer *to, const ss_stack *stack, const message *labels) {
    enum { LOCATION_IDS = 1, VALUE };
    size_t size = 0;
    for (uint32_t depth = stack->depth; depth; depth--)
        size +=
            number_field(to->sample + size, LOCATION_IDS, to->locations[to->flame.trail[depth]]);
    if (to->has_counts)
        size += number_field(to->sample + size, VALUE, (uint64_t)stack->count);
    size += number_field(to->sample + size, VALUE, (uint64_t)stack->self);
    memcpy(to->sample + size, labels->bytes, labels->size);
    put_field(to, SAMPLE, to->sample, size + labels->size);
}

static void put_lane(writer *to, const ss_flame_lane *lane) {
    enum { LABEL = 3 };
    const ss_process *process = &to->selection->profile->processes.at[lane->track->process];
    const char *thread = to->selection->profile->processes.count > 1 ? lane->name : lane->thread;
    message labels = {.size = 0};
    add_message(&labels, LABEL, two_strings(to, "process", process->name));
    add_message(&labels, LABEL, two_strings(to, "thread", thread));
    for (uint32_t at = lane->root; at != SS_NONE && !ferror(to->out);
         at = ss_stack_after(&to->flame, at)) {
        const ss_stack *stack = &to->flame.stacks.at[at];
        if (stack->depth)
            to->locations[at] = location_for(to, stack);
        if (stack->self || stack->count)
            put_sample(to, stack, &labels);
    }
}

static void put_header(writer *to) {
    enum { HAS_FUNCTIONS = 7, HAS_FILENAMES, HAS_LINE_NUMBERS };
    const ss_profile *profile = to->selection->profile;
    string_for(to, "");
    if (to->has_counts) {
        message calls = two_strings(to, "calls", "count");
        put_field(to, SAMPLE_TYPE, calls.bytes, calls.size);
    }
    message wall = two_strings(to, "wall", "nanoseconds");
    put_field(to, SAMPLE_TYPE, wall.bytes, wall.size);
    message mapping = pair(1, 0); /* so that pprof does not look for a binary with symbols */
    for (unsigned field = HAS_FUNCTIONS; field <= HAS_LINE_NUMBERS; field++)
        add_number(&mapping, field, 1);
    put_field(to, MAPPING, mapping.bytes, mapping.size);
    message rest = {.size = 0};
    if (profile->processes.count && profile->processes.at[0].started > 0)
        add_number(&rest, TIME_NANOS, (uint64_t)profile->processes.at[0].started);
    add_number(&rest, DURATION_NANOS, (uint64_t)to->selection->total);
    add_number(&rest, DEFAULT_SAMPLE_TYPE, string_for(to, "wall"));
    put(to, rest.bytes, rest.size, Z_NO_FLUSH);
}

void ss_write_pprof(const ss_selection *selection, FILE *out) {
    enum { GZIP_WINDOW = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };
    ss_report *report = selection->report;
    writer to = {.selection = selection, .out = out, .flame = ss_flame_of(selection, true)};
    size_t deepest = 0;
    SS_EACH (stack, to.flame.stacks) {
        to.has_counts |= stack->counted;
        deepest = SS_MAX(deepest, stack->depth);
    }
    to.locations = ss_report_array(report, to.flame.stacks.count, sizeof *to.locations);
    to.described = ss_report_array(report, selection->profile->frames.count, sizeof(bool));
    to.sample = ss_report_array(report, deepest + 2 + FIELDS_MOST, 1 + VARINT_MOST);
    report->out_of_memory |= deflateInit2(&to.zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
                                          MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK;
    if (!report->out_of_memory) {
        put_header(&to);
        SS_EACH (lane, to.flame.lanes)
            put_lane(&to, lane);
        put(&to, "", 0, Z_FINISH);
    }
    if (to.has_counts)
        ss_warn_of_uncounted(selection);
    deflateEnd(&to.zip);
    ss_map_free(&to.location_index);
    ss_strtab_free(&to.strings);
    ss_warn_of_trees(selection);
    ss_warn_of_parallel(selection, &to.flame);
    ss_flame_free(&to.flame);
}
