/* JSON strings, even those that were written with no escapes where they needed them. */
#include <ctype.h>
#include <stdlib.h>

#include "base/json.h"

typedef enum { BARE_QUOTE, BARE_BACKSLASH, CONTROL, NOT_UTF8, FLAWS } flaw;

static const struct {
    const char *fault, *remedy;
} flaws[FLAWS] = {
    [BARE_QUOTE] = {"a string has a quote with no backslash", "it is kept as text"},
    [BARE_BACKSLASH] = {"a string has a backslash that escapes nothing",
                        "its backslashes are kept as text"},
    [CONTROL] = {"a string has a raw control character", "it is kept as text"},
    [NOT_UTF8] = {"a string is not UTF-8", "its odd bytes are replaced"},
};

/* 0 if the backslash at `at` starts no escape. */
static size_t escape_size(const char *at) {
    if (at[1] != 'u')
        return at[1] && strchr("\"\\/bfnrt", at[1]) ? 2 : 0;
    for (size_t i = 2; i < 6; i++)
        if (!isxdigit((unsigned char)at[i]))
            return 0;
    return 6;
}

static bool starts_key(const ss_json *json, const char *at) {
    if (*at != '"')
        return false;
    for (at++; (at = ss_json_next_stop(json, at)) < json->end && *at != '"';)
        at += *at == '\\' && at[1] ? 2 : 1;
    at = at < json->end ? ss_json_past_space(json, at + 1) : at;
    return at == json->end || *at == ':';
}

/* The end of the text, with its zero, may be anything. */
static bool starts_item(const char *at) {
    return ss_is_digit(*at) || strchr("\"{}[]-tfnNIiTF", *at);
}

/* Whether a value could end just before `after`, by what follows. In JSON, every value can. */
static bool could_end(const ss_json *json, const char *after) {
    bool in_object = json->in_object[json->depth];
    const char *at = ss_json_past_space(json, after);
    if (at == json->end)
        return true;
    const char *next = ss_json_past_space(json, at + 1);
    if (*at == (in_object ? '}' : ']'))
        return *next == ',' ? starts_item(ss_json_past_space(json, next + 1))
                            : strchr("]}{", *next) || (json->source && json->depth == 1);
    if (*at != ',') /* A missing comma is a fault, but no part of this string. */
        return in_object && at > after && starts_key(json, at);
    return in_object ? next == json->end || *next == '}' || starts_key(json, next)
                     : starts_item(next);
}

/* Gives the closing quote, or NULL. Notes where each flaw first shows. */
static const char *find_end(const ss_json *json, bool is_key, const char **found, bool *escaped) {
    const char *at = ss_json_next_stop(json, json->at + 1);
    while (at < json->end) {
        size_t size = 0;
        flaw kind = CONTROL;
        if (*at == '"') {
            if (is_key || could_end(json, at + 1))
                return at;
            kind = BARE_QUOTE;
        } else if (*at == '\\') {
            bool ends_path = found[BARE_BACKSLASH] && at[1] == '"' && could_end(json, at + 2);
            size = ends_path ? 0 : escape_size(at);
            kind = BARE_BACKSLASH;
            *escaped = true;
        } else if (*at & 0x80) {
            size = ss_utf8_valid(at);
            kind = NOT_UTF8;
        }
        found[kind] = size || found[kind] ? found[kind] : at;
        if (*at == '\n' && found[BARE_QUOTE])
            return NULL;
        at = ss_json_next_stop(json, at + SS_MAX(size, (size_t)1));
    }
    return at;
}

ss_json_value ss_json_string(ss_json *json, bool is_key) {
    const char *start = json->at;
    const char *found[FLAWS] = {0};
    bool escaped = false;
    const char *end = *start == '"' ? find_end(json, is_key, found, &escaped) : NULL;
    if (*start != '"')
        ss_json_fail(json, start, SS_JSON_BAD, "expected a key in double quotes");
    else if (!end)
        ss_json_fail(json, found[BARE_QUOTE] ? found[BARE_QUOTE] : start, SS_JSON_BAD,
                     "a string does not end as JSON's must");
    else if (end == json->end)
        ss_json_fail(json, end, SS_JSON_CUT, NULL);
    else
        json->at = end + 1;
    if (is_key && ss_json_peek(json) != ':')
        ss_json_fail(json, json->at, SS_JSON_BAD, "expected a colon after this key");
    if (json->fault || !end)
        return (ss_json_value){json->at, 0, SS_JSON_OTHER};
    json->at += is_key;
    for (size_t i = 0; i < FLAWS; i++)
        if (found[i])
            ss_repair(json->repairs, ss_json_place(json, found[i]), flaws[i].fault,
                      flaws[i].remedy);
    ss_json_type type =
        escaped || found[CONTROL] || found[NOT_UTF8] ? SS_JSON_ESCAPED : SS_JSON_PLAIN;
    return (ss_json_value){start + 1, (uint32_t)(end - start - 1),
                           found[BARE_BACKSLASH] ? SS_JSON_RAW : type};
}

static uint32_t code_unit(const char *escape) {
    char digits[5] = "";
    memcpy(digits, escape + 2, 4);
    return (uint32_t)strtoul(digits, NULL, 16);
}

static uint32_t unescape(const char **text) {
    static const char letters[] = "bfnrt";
    const char *at = *text;
    *text += escape_size(at);
    const char *letter = strchr(letters, at[1]);
    if (at[1] != 'u')
        return (uint32_t)(letter ? "\b\f\n\r\t"[letter - letters] : at[1]);
    uint32_t first = code_unit(at);
    if (first >> 11 != 0x1b)
        return first;
    if (first >> 10 != 0x36 || at[6] != '\\' || escape_size(at + 6) != 6 ||
        code_unit(at + 6) >> 10 != 0x37)
        return SS_REPLACEMENT;
    *text += 6;
    return 0x10000 + ((first & 0x3ff) << 10 | (code_unit(at + 6) & 0x3ff));
}

size_t ss_json_decode(ss_json_value value, char *out, size_t size) {
    size_t used = 0;
    for (const char *at = value.at; at < value.at + value.size && used + 5 <= size;) {
        uint32_t character =
            *at == '\\' && value.type == SS_JSON_ESCAPED ? unescape(&at) : ss_utf8_next(&at);
        used += ss_utf8_put(out + used, character ? character : SS_REPLACEMENT);
    }
    out[used] = 0;
    return used;
}
