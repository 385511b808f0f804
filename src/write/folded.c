/* Folded stacks: "outer;inner nanoseconds", a line for each stack with time of its own. */
#include "base/text.h"
#include "write/convert.h"
#include "write/flame.h"

/* The format has no escapes. Says whether the text had to change. */
static bool put_text(FILE *out, const char *text, bool starts_line) {
    /* Readers trim lines, and skip those that start with '#'. */
    bool changed = !*text || (starts_line && (*text == '#' || *text == ' '));
    if (changed)
        fputc('_', out);
    while (*text) {
        const char *plain = text;
        while (*text >= ' ' && *text <= '~' && *text != ';')
            text++;
        fwrite(plain, 1, (size_t)(text - plain), out);
        if (!*text)
            break;
        uint32_t character = ss_utf8_next(&text);
        uint32_t harmless = character == ';' ? ',' : ss_printable(character);
        char bytes[4];
        fwrite(bytes, 1, ss_utf8_put(bytes, harmless), out);
        changed |= harmless != character;
    }
    return changed;
}

static bool put_frame(FILE *out, const ss_frame *frame, uint32_t line, bool starts_line) {
    bool changed = put_text(out, frame->name, starts_line);
    if (!frame->file || !*frame->file)
        return changed;
    fputs(" (", out);
    changed |= put_text(out, frame->file, false);
    if (line || frame->line) {
        fputc(':', out);
        ss_put_whole(out, line ? line : frame->line);
    }
    fputc(')', out);
    return changed;
}

static bool put_lane(FILE *out, const ss_profile *profile, const ss_flame *flame,
                     const ss_flame_lane *lane) {
    bool named = flame->lanes.count > 1;
    bool changed = false;
    for (uint32_t at = lane->root; at != SS_NONE && !ferror(out); at = ss_stack_after(flame, at)) {
        const ss_stack *stack = &flame->stacks.at[at];
        if (!stack->self || (!named && !stack->depth))
            continue;
        if (named)
            changed |= put_text(out, lane->name, true);
        for (uint32_t depth = 1; depth <= stack->depth; depth++) {
            const ss_stack *each = &flame->stacks.at[flame->trail[depth]];
            bool starts_line = !named && depth == 1;
            if (!starts_line)
                fputc(';', out);
            changed |= put_frame(out, &profile->frames.at[each->frame], each->line, starts_line);
        }
        fputc(' ', out);
        ss_put_whole(out, (uint64_t)stack->self);
        fputc('\n', out);
    }
    return changed;
}

void ss_write_folded_stacks(const ss_selection *selection, FILE *out) {
    ss_report *report = selection->report;
    ss_flame flame = ss_flame_of(selection, true);
    bool changed = false;
    SS_EACH (lane, flame.lanes)
        changed |= put_lane(out, selection->profile, &flame, lane);
    if (changed)
        ss_report_warn(report, "some names are changed to fit a line of folded stacks: ';' to ',', "
                               "control characters to '?', and '_' before a leading '#' or space");
    if (flame.lanes.count == 1)
        ss_warn_of_frameless(selection, flame.stacks.at[flame.lanes.at[0].root].self);
    ss_warn_of_trees(selection);
    ss_warn_of_parallel(selection, &flame);
    ss_flame_free(&flame);
}
