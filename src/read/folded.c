/* Folded stacks: on each line, frames from the outermost, joined by semicolons, and then a count.
 */
#include "base/decimal.h"
#include "base/lines.h"
#include "base/text.h"
#include "read/frames.h"
#include "read/stacks.h"

typedef struct {
    ss_profile *profile;
    ss_line_reader lines;
    ss_map frames; /* by interned text: its frame, and under key 1 its line */
    uint32_t root;
    int64_t counts; /* in thousandths */
} reading;

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

/* Where the stack of a line ends, if a count follows it; else NULL. */
static const char *split(const char *line, const char *end, ss_decimal *count) {
    while (end > line && is_blank(end[-1]))
        end--;
    const char *at = end;
    while (at > line && !is_blank(at[-1]))
        at--;
    if (at == line || at == end || ss_decimal_read(at, count) != end)
        return NULL;
    while (at > line && is_blank(at[-1]))
        at--;
    return at;
}

/* Any text can end in a number, so most lines must, and one of them must have two frames unless
 * all do. The head's last line may be cut. */
static bool sniff(const ss_source *source) {
    size_t stacks = 0;
    size_t others = 0;
    bool nested = false;
    bool whole = source->head_size < SS_SOURCE_HEAD;
    for (const char *line = source->head; *line; line += strspn(line, "\r\n")) {
        size_t size = strcspn(line, "\r\n");
        ss_decimal count;
        bool is_stack =
            split(line, line + size, &count) || (!whole && !line[size] && memchr(line, ';', size));
        stacks += is_stack;
        others += !is_stack && *line != '#' && size > strspn(line, " \t");
        nested |= is_stack && memchr(line, ';', size);
        line += size;
    }
    return stacks && (nested ? stacks >= others : !others) &&
           strlen(source->head) > source->head_size / 2;
}

static uint32_t enter(reading *in, uint32_t parent, const char *start, size_t size) {
    ss_profile *profile = in->profile;
    const char *text = ss_profile_bytes(profile, start, size);
    uint32_t frame = ss_map_get(&in->frames, (uintptr_t)text, 0);
    if (frame == SS_NONE) {
        /* py-spy names a process by its command line. */
        ss_frame found = ss_frame_from_brackets(
            profile, ss_starts_with(text, "process ") ? ss_profile_command(profile, text) : text);
        frame = ss_profile_frame(profile, (ss_frame){found.name, found.file, 0, found.kind});
        profile->out_of_memory |= frame == SS_NONE ||
                                  !ss_map_put(&in->frames, (uintptr_t)text, 0, frame) ||
                                  !ss_map_put(&in->frames, (uintptr_t)text, 1, found.line);
    }
    return ss_stacks_call(profile, parent, frame, ss_map_get(&in->frames, (uintptr_t)text, 1));
}

static ss_status read_line(reading *in, const char *line, ss_error *err) {
    ss_decimal count;
    int64_t weight;
    const char *end = split(line, line + strlen(line), &count);
    if (!line[strspn(line, " \t")] || (*line == '#' && (!end || is_blank(line[1]))))
        return SS_OK;
    if (!end || count.negative || !ss_decimal_scale(count, 3, &weight)) {
        ss_repair(&in->lines.source->repairs, in->lines.number, "a line is not a stack and a count",
                  "it is left out");
        return SS_OK;
    }
    uint32_t node = in->root;
    unsigned depth = 0;
    for (const char *next; line < end; line = next + 1) {
        next = memchr(line, ';', (size_t)(end - line));
        next = next ? next : end;
        if (next > line)
            node = enter(in, node, line, (size_t)(next - line));
        if (++depth > SS_NESTING_MOST)
            return ss_fail_line(&in->lines, err, SS_STACK_TOO_DEEP);
    }
    ss_stacks_add(in->profile, node, weight);
    in->counts = ss_add(in->counts, weight);
    return in->profile->out_of_memory ? ss_fail_memory(err) : SS_OK;
}

static ss_status read_folded(ss_source *source, ss_profile *profile, ss_error *err) {
    reading in = {.profile = profile, .lines.source = source};
    in.root = ss_stacks_thread(profile, ss_profile_process(profile, "folded stacks", NULL), NULL);
    ss_status status = in.root == SS_NONE ? ss_fail_memory(err) : SS_OK;
    for (char *line;
         status == SS_OK && (status = ss_next_line(&in.lines, &line, err)) == SS_OK && line;)
        status = read_line(&in, line, err);
    ss_line_reader_free(&in.lines);
    ss_map_free(&in.frames);
    if (status != SS_OK)
        return status;
    return ss_stacks_finish(profile, source, in.root,
                            ss_count_unit(profile, source, in.counts / SS_WEIGHT_PARTS), err);
}

const ss_importer ss_importer_folded = {.sniff = sniff, .read = read_folded};
