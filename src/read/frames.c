#include "read/frames.h"

#include "base/text.h"

/* Where `opener` and a line number start, if they end at `end`; else NULL. */
static const char *line_before(const char *text, const char *end, char opener, uint32_t *line) {
    const char *at = end;
    while (at > text && end - at < 9 && ss_is_digit(at[-1]))
        at--;
    if (at == end || at == text || at[-1] != opener)
        return NULL;
    *line = (uint32_t)strtoul(at, NULL, 10);
    return at - 1;
}

static const char *part(ss_profile *profile, const char *start, const char *end) {
    return ss_profile_bytes(profile, start, (size_t)(end - start));
}

ss_frame ss_frame_from_brackets(ss_profile *profile, const char *text) {
    ss_frame frame = {.name = text, .kind = SS_KIND_FUNCTION};
    if (!ss_ends_with(text, ")"))
        return frame;
    const char *close = text + strlen(text) - 1;
    const char *open = close;
    for (int depth = 1; depth && open > text;) /* A path may have brackets of its own. */
        depth += *--open == ')' ? 1 : -(*open == '(');
    if (open < text + 2 || *open != '(' || open[-1] != ' ')
        return frame;
    const char *file_end = line_before(open, close, ':', &frame.line);
    if (!file_end && !ss_ends_with(text, ".py)") && !(open[1] == '<' && close[-1] == '>'))
        return frame;
    frame.name = part(profile, text, open - 1);
    frame.file = part(profile, open + 1, file_end ? file_end : close);
    return frame;
}

ss_frame ss_frame_from_pytorch(ss_profile *profile, const char *text) {
    ss_frame frame = {.name = text, .kind = SS_KIND_FUNCTION};
    const char *close = strstr(text, "): ");
    const char *open = close ? line_before(text, close, '(', &frame.line) : NULL;
    /* A built-in method has its object's address, which would make a row for each object. */
    const char *address = ss_starts_with(text, "<built-in ") ? strstr(text, " at 0x") : NULL;
    if (open) {
        frame.name = ss_profile_text(profile, close + 3);
        frame.file = part(profile, text, open);
    } else if (address) {
        frame.name = ss_profile_format(profile, "%.*s>", (int)(address - text), text);
    }
    return frame;
}

ss_frame ss_frame_from_jax(ss_profile *profile, const char *text) {
    uint32_t line;
    const char *space = strrchr(text, ' ');
    const char *colon = space ? line_before(text + 1, space, ':', &line) : NULL;
    if (colon && space[1])
        return (ss_frame){ss_profile_text(profile, space + 1), part(profile, text + 1, colon), line,
                          SS_KIND_FUNCTION};
    if (space && space[1]) /* A built-in, after its module. */
        return (ss_frame){.name = ss_profile_format(profile, "%.*s.%s", (int)(space - text - 1),
                                                    text + 1, space + 1),
                          .kind = SS_KIND_FUNCTION};
    return (ss_frame){.name = text, .kind = SS_KIND_TIMER};
}

ss_frame ss_frame_from_austin(ss_profile *profile, const char *text) {
    ss_frame frame = {.name = text, .kind = SS_KIND_FUNCTION};
    uint32_t line;
    const char *second = line_before(text, text + strlen(text), ':', &line);
    const char *first = second ? memrchr(text, ':', (size_t)(second - text)) : NULL;
    return first ? (ss_frame){part(profile, first + 1, second),
                              first > text ? part(profile, text, first) : NULL, line, frame.kind}
                 : frame;
}
