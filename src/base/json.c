/* The cursor's memory, its faults, and the values that are not plain strings or numbers. */
#include "base/json.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum { WINDOW_LEAST = 4096, WINDOW_MOST = SS_PIECE_MOST + SS_PIECE_MOST / 2 };

bool ss_json_reserve(ss_json *json, size_t size) {
    if (json->text && size <= json->room)
        return true;
    size_t strides = size / SS_MARK_STRIDE + 2;
    char *text = realloc(json->text, strides * SS_MARK_STRIDE);
    json->text = text ? text : json->text;
    uint64_t *marks = text ? malloc(2 * strides * sizeof *marks) : NULL;
    if (!marks)
        return false;
    free(json->stops);
    json->stops = marks;
    json->solids = marks + strides;
    json->room = size;
    return true;
}

static void mark(ss_json *json, size_t size, size_t offset) {
    size_t strides = size / SS_MARK_STRIDE + 2;
    memset(json->text + size, 0, strides * SS_MARK_STRIDE - size);
    ss_marker_choose()(json->text, strides, json->stops, json->solids);
    json->offset = offset;
    json->at = json->text;
    json->end = json->low_water = json->text + size;
}

void ss_json_start(ss_json *json, size_t size, size_t offset) {
    mark(json, size, offset);
    ss_json_restart(json, json->text);
}

void ss_json_restart(ss_json *json, const char *at) {
    json->at = at;
    json->depth = 0;
    json->fresh = false;
    json->fault = SS_JSON_SOUND;
}

/* Leaves the cursor on no text, whatever has become of its own. */
static void lose(ss_json *json, ss_status status) {
    ss_json_free(json);
    json->fault = SS_JSON_FAILED;
    json->status = status;
}

/* Keeps a whole piece ahead of the cursor, so that no value is ever split. */
void ss_json_refill(ss_json *json) {
    size_t size = (size_t)(json->end - json->at);
    size_t offset = json->source->offset - size;
    if (size)
        memmove(json->text, json->at, size);
    for (json->last = false; !json->last && size < WINDOW_MOST;) {
        size_t room = SS_MIN(SS_MAX(4 * size, (size_t)WINDOW_LEAST), (size_t)WINDOW_MOST);
        size_t got = 0;
        ss_status status =
            ss_json_reserve(json, room)
                ? ss_source_read(json->source, json->text + size, room - size, &got, &json->error)
                : ss_fail_memory(&json->error);
        if (status != SS_OK) {
            lose(json, status);
            return;
        }
        size += got;
        json->last = size < room;
    }
    mark(json, size, offset);
    json->low_water -= json->last ? 0 : SS_PIECE_MOST;
}

void ss_json_stream(ss_json *json, ss_source *source) {
    if (json->fault)
        return;
    json->source = source;
    json->repairs = &source->repairs;
    json->forgiving = true;
    json->text = NULL;
    json->stops = NULL;
    ss_json_refill(json);
}

void ss_json_pause(ss_json *json) {
    ss_status status =
        ss_source_unread(json->source, json->at, (size_t)(json->end - json->at), &json->error);
    ss_json_free(json);
    if (status != SS_OK)
        lose(json, status);
}

void ss_json_free(ss_json *json) {
    static char nothing[8];
    static uint64_t all_marked[2] = {UINT64_MAX, UINT64_MAX};
    if (json->text != nothing) {
        free(json->text);
        free(json->stops);
    }
    json->at = json->end = json->low_water = json->text = nothing;
    json->stops = json->solids = all_marked;
    json->room = 0;
}

void ss_json_fail(ss_json *json, const char *at, ss_json_fault fault, const char *cause) {
    if (json->fault)
        return;
    const char *rest = at;
    while (isalnum((unsigned char)*rest) || (*rest && strchr("+-.", *rest)))
        rest++;
    if (fault == SS_JSON_BAD && rest == json->end)
        fault = SS_JSON_CUT;
    if (fault == SS_JSON_CUT) {
        bool too_long = json->source && !json->last;
        fault = too_long ? SS_JSON_REFUSED : fault;
        cause =
            too_long
                ? "a string or a stretch of white space is longer than 8 MiB, which is the limit"
                : "the JSON is cut short";
        at = too_long ? json->at : json->end;
    }
    json->fault = fault;
    json->cause = cause;
    json->fault_offset = ss_json_place(json, at);
    json->at = json->low_water = json->end;
}

ss_status ss_json_outcome(const ss_json *json, const char *path, ss_error *err) {
    if (json->fault != SS_JSON_FAILED)
        return json->fault
                   ? ss_fail(err, SS_ERR_FORMAT, path, json->fault_offset, "%s", json->cause)
                   : SS_OK;
    return ss_fail_like(err, json->status, &json->error);
}

bool ss_json_odd_end(ss_json *json, char closer) {
    if (*json->at != closer || !json->forgiving) {
        ss_json_fail(json, json->at, SS_JSON_BAD,
                     closer == '}' ? "expected a comma or } in this JSON object"
                                   : "expected a comma or ] in this JSON array");
        return false;
    }
    ss_repair(json->repairs, ss_json_place(json, json->at), "a comma precedes a closing bracket",
              "it is ignored");
    json->at++;
    json->depth--;
    return false;
}

/* The depth of recursion is that of the JSON, which is limited. */
static void skip_inside(ss_json *json, char opener) {
    ss_json_value key;
    if (!ss_json_enter(json, opener))
        return;
    if (opener == '[')
        while (ss_json_item(json))
            ss_json_take(json);
    else
        while (ss_json_member(json, &key))
            ss_json_take(json);
}

/* Python's json module writes NaN and Infinity; C and Python's repr write the others. */
static const char *past_word(ss_json *json) {
    static const char *const words[] = {"true",      "false", "null", "NaN", "Infinity",
                                        "-Infinity", "nan",   "-nan", "inf", "-inf",
                                        "True",      "False", "None"};
    enum { USUAL = 6 };
    for (size_t i = 0; i < (json->forgiving ? SS_COUNT(words) : USUAL); i++) {
        if (*json->at != *words[i] || !ss_starts_with(json->at, words[i]))
            continue;
        if (i >= USUAL)
            ss_repair(json->repairs, ss_json_place(json, json->at),
                      "a value is not spelled as in JSON", "it is read as it was meant");
        return json->at + strlen(words[i]);
    }
    return NULL;
}

ss_json_value ss_json_odd_value(ss_json *json) {
    const char *at = json->at;
    if (*at == '{' || *at == '[') {
        skip_inside(json, *at);
        return (ss_json_value){json->at, 0, SS_JSON_OTHER};
    }
    ss_decimal number;
    const char *end = ss_decimal_read(at, &number);
    ss_json_type type = end ? SS_JSON_NUMBER : SS_JSON_WORD;
    end = end ? end : past_word(json);
    if (!end || end == json->end) { /* A number at the very end may have lost digits. */
        ss_json_fail(json, at, SS_JSON_BAD, "expected a JSON value");
        return (ss_json_value){json->at, 0, SS_JSON_OTHER};
    }
    json->at = end;
    return (ss_json_value){at, (uint32_t)(end - at), type};
}

bool ss_json_decimal(ss_json_value value, ss_decimal *out) {
    return value.size && ss_decimal_read(value.at, out) == value.at + value.size;
}

/* Of `count` digits, from 1 to 8. */
static uint64_t value_of(const char *digits, size_t count) {
    uint64_t word;
    memcpy(&word, digits, sizeof word);
    word = (word << (64 - 8 * count)) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
    return (word * 10000 + (word >> 32)) & UINT32_MAX;
}

bool ss_json_scaled(ss_json_value value, int power, int64_t *out) {
    /* Quickly for the usual: a whole number, or microseconds with three decimals. */
    size_t whole = (size_t)(ss_json_past_digits(value.at) - value.at);
    bool decimals = power == 3 && value.type == SS_JSON_NUMBER && value.size == whole + 4 &&
                    value.at[whole] == '.' &&
                    ss_json_past_digits(value.at + whole + 1) == value.at + value.size;
    if (whole - 1 < 15 && (decimals || (value.size == whole && (power == 0 || power == 3)))) {
        uint64_t number = whole <= 8 ? value_of(value.at, whole)
                                     : value_of(value.at, whole - 8) * 100000000 +
                                           value_of(value.at + whole - 8, 8);
        *out = (int64_t)(number * (power ? 1000 : 1) +
                         (decimals ? value_of(value.at + whole + 1, 3) : 0));
        return true;
    }
    ss_decimal number;
    return ss_json_decimal(value, &number) && ss_decimal_scale(number, power, out);
}

double ss_json_real(ss_json_value value) {
    ss_decimal number;
    if (ss_json_decimal(value, &number))
        return ss_decimal_real(number);
    bool negative = value.size && *value.at == '-';
    if (value.size >= 3U + negative && strncasecmp(value.at + negative, "inf", 3) == 0)
        return negative ? -__builtin_inf() : __builtin_inf();
    return __builtin_nan("");
}
