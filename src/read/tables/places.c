/* Functions, as Python and its profilers print them. */
#include "base/decimal.h"
#include "base/text.h"
#include "read/tables/columns.h"

/* Steps over `literal` and the number after it. NULL if they are not there, or `at` is NULL. */
static char *number_after(char *at, const char *literal, int power, int64_t *out) {
    ss_decimal number;
    const char *end =
        at && ss_starts_with(at, literal) ? ss_decimal_read(at + strlen(literal), &number) : NULL;
    return end && ss_decimal_scale(number, power, out) ? at + (end - at) : NULL;
}

/* Gives what follows the Python string at `text`; NULL if there is none. */
static char *skip_string(char *text) {
    if (*text != '\'' && *text != '"')
        return NULL;
    char *at = text + 1;
    for (; *at && *at != *text; at++)
        at += at[0] == '\\' && at[1];
    return *at ? at + 1 : NULL;
}

/* Undoes the escapes of the string from `text` to `end`, which then starts at `text`. */
static size_t unescape(char *text, const char *end) {
    size_t size = 0;
    for (const char *at = text + 1; at < end - 1; at++) {
        at += at[0] == '\\' && strchr("\\'\"", at[1]);
        text[size++] = *at;
    }
    return size;
}

/* <code object NAME at 0x7f5a26dcb870, file "FILE", line 2> */
static char *read_code(char *text, ss_place *out) {
    if (!ss_starts_with(text, "<code object "))
        return NULL;
    char *name = text + strlen("<code object ");
    char *address = strstr(name, " at 0x");
    char *file = address ? strstr(address, ", file \"") : NULL;
    char *line = file ? strstr(file += strlen(", file \""), "\", line ") : NULL;
    char *end = number_after(line, "\", line ", 0, &out->line);
    if (!end || *end != '>')
        return NULL;
    *out = (ss_place){name, file, (size_t)(address - name), (size_t)(line - file), out->line};
    return end + 1;
}

/* ('FILE', 2, 'NAME') */
static bool read_key(char *text, ss_place *out) {
    char *after_file = *text == '(' ? skip_string(text + 1) : NULL;
    char *name = number_after(after_file, ", ", 0, &out->line);
    char *end = name && ss_starts_with(name, ", ") ? skip_string(name += 2) : NULL;
    if (!end || !ss_equal(end, ")"))
        return false;
    *out =
        (ss_place){name, text + 1, unescape(name, end), unescape(text + 1, after_file), out->line};
    return true;
}

/* The colon of FILE:2(NAME). The profile module's names can be whole statements, so the first such
 * line wins. */
static char *find_line(char *text, int64_t *line) {
    for (char *colon = text; (colon = strchr(colon, ':')); colon++) {
        const char *open = number_after(colon, ":", 0, line);
        if (open && *open == '(')
            return colon;
    }
    return NULL;
}

static bool read_standard(char *text, size_t size, ss_place *out) {
    const char *colon = text[size - 1] == ')' ? find_line(text, &out->line) : NULL;
    const char *open = colon ? strchr(colon, '(') : NULL;
    if (open)
        *out = (ss_place){open + 1, text, (size_t)(text + size - open - 2), (size_t)(colon - text),
                          out->line};
    return open != NULL;
}

void ss_drop_remark(char *text) {
    int64_t line;
    const char *brackets = *text == '{' ? "{}" : "()";
    char *at = *text == '{' ? text : find_line(text, &line);
    for (int depth = 0; at && (at = strpbrk(at, brackets));) {
        depth += *at++ == brackets[0] ? 1 : -1;
        /* A figure would be the start of another row. */
        if (!depth && ss_skip_blanks(at) > at && !ss_is_digit(*ss_skip_blanks(at)))
            *at = 0;
    }
}

bool ss_read_place(char *text, ss_place *out) {
    text = ss_skip_blanks(text); /* Quotes keep a cell's padding. */
    size_t size = strlen(text);
    while (size && text[size - 1] == ' ')
        size--;
    *out = (ss_place){0};
    if (size < 2)
        return false;
    if (read_code(text, out) || read_key(text, out) || read_standard(text, size, out))
        return true;
    *out = (ss_place){.name = text, .name_size = size};
    if (text[0] == '{' && text[size - 1] == '}') {
        text[0] = '<';
        text[size - 1] = '>';
    }
    return text[0] == '<' && text[size - 1] == '>';
}

uint32_t ss_place_frame(ss_profile *profile, ss_place place) {
    const char *file = place.file ? ss_profile_bytes(profile, place.file, place.file_size) : NULL;
    return ss_function_frame(profile, file, place.line,
                             ss_profile_bytes(profile, place.name, place.name_size));
}

bool ss_read_callee(ss_profile *profile, char **rest, ss_call_row *out) {
    char *code = strstr(*rest, "subentry(code=");
    if (!code) {
        if (**rest == ')' && !ss_equal(*rest, ")]"))
            *rest = NULL;
        return false;
    }
    code += strlen("subentry(code=");
    ss_place place = {.name = code};
    char *at = skip_string(code);
    if (at)
        place.name_size = unescape(code, at);
    else
        at = read_code(code, &place);
    int64_t recursive = 0;
    at = number_after(at, ", callcount=", 0, &out->count);
    at = number_after(at, ", reccallcount=", 0, &recursive);
    at = number_after(at, ", totaltime=", 9, &out->total);
    at = number_after(at, ", inlinetime=", 9, &out->self);
    *rest = at && *at == ')' && recursive >= 0 && out->count >= recursive ? at : NULL;
    if (!*rest)
        return false;
    out->frame = ss_place_frame(profile, place);
    out->primitive = out->count - recursive;
    out->self = SS_MAX(out->self, 0);
    out->total = SS_MAX(out->total, 0);
    return true;
}
