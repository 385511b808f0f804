/* This is where a large trace's time goes, so an event is first tried by a parser that keeps its
 * place in a register and knows only sound, ordinary JSON. At anything else it gives up, and the
 * cursor starts the event again. */
#include "read/trace/event_fields.h"

#define INLINE static inline __attribute__((always_inline))

enum { QUICK_DEPTH_MOST = 16 };

INLINE ss_json_value *field_for(ss_event_fields *in, ss_json_value key) {
    switch (key.size) {
    case 2:
        return ss_json_is(key, "ph")   ? &in->phase
               : ss_json_is(key, "ts") ? &in->start
               : ss_json_is(key, "id") ? &in->id
                                       : NULL;
    case 3:
        if (ss_json_is(key, "pid") || ss_json_is(key, "tid"))
            return *key.at == 'p' ? &in->pid : &in->tid;
        return ss_json_is(key, "cat")   ? &in->category
               : ss_json_is(key, "dur") ? &in->duration
                                        : NULL;
    default:
        return ss_json_is(key, "name") ? &in->name : ss_json_is(key, "scope") ? &in->scope : NULL;
    }
}

INLINE ss_json_value *arg_for(ss_event_fields *in, ss_json_value key) {
    if (*key.at == 'c' && (ss_json_is(key, "correlation") || ss_json_is(key, "correlation_id")))
        return &in->link;
    return *key.at == 's' && ss_json_is(key, "step_num") ? &in->step : NULL;
}

/* The quick functions go from a place in the text to the one past what they took. They give up by
 * giving `end`, where there is a zero, which nothing takes. */
typedef struct {
    const char *text;
    const uint64_t *stops, *solids;
    size_t end;
} block;

INLINE size_t past_space(const block *in, size_t at) {
    if (in->text[at] > ' ')
        return at;
    return in->text[at] == ' ' && in->text[at + 1] > ' ' ? at + 1 : ss_next_mark(in->solids, at);
}

INLINE size_t past_number(const block *in, size_t at) {
    const char *end = ss_json_past_digits(in->text + at);
    return (size_t)((*end == '.' ? ss_json_past_digits(end + 1) : end) - in->text);
}

INLINE size_t past_key(const block *in, size_t at, ss_json_value *key) {
    at = past_space(in, at);
    size_t stop = ss_next_mark(in->stops, at + 1);
    *key = (ss_json_value){in->text + at + 1, (uint32_t)(stop - at - 1), SS_JSON_PLAIN};
    bool sound = in->text[at] == '"' && memcmp(in->text + stop, "\":", 2) == 0;
    return SS_LIKELY(sound) ? past_space(in, stop + 2) : in->end;
}

static size_t past_other(const block *in, size_t at, unsigned depth);

/* Keeps a plain string or number, if asked to, and gives up if it is asked to keep anything else.
 */
INLINE size_t past_value(const block *in, size_t at, unsigned depth, ss_json_value *kept) {
    size_t end;
    if (ss_is_digit(in->text[at])) {
        end = past_number(in, at);
        if (kept)
            *kept = (ss_json_value){in->text + at, (uint32_t)(end - at), SS_JSON_NUMBER};
        return end;
    }
    if (in->text[at] == '"' && in->text[end = ss_next_mark(in->stops, at + 1)] == '"') {
        if (kept)
            *kept = (ss_json_value){in->text + at + 1, (uint32_t)(end - at - 1), SS_JSON_PLAIN};
        return end + 1;
    }
    return kept ? in->end : past_other(in, at, depth);
}

/* Whether a comma is next. Either way, leaves `at` on what is. */
INLINE bool at_comma(const block *in, size_t *at) {
    return in->text[*at] == ',' || in->text[*at = past_space(in, *at)] == ',';
}

static size_t past_array(const block *in, size_t at, unsigned depth) {
    if (in->text[at + 1] == ']')
        return at + 2;
    do
        at = past_value(in, past_space(in, at + 1), depth, NULL);
    while (at_comma(in, &at));
    return in->text[at] == ']' ? at + 1 : in->end;
}

INLINE size_t past_object(const block *in, size_t at, unsigned depth, ss_event_fields *args) {
    size_t first = past_space(in, at + 1);
    if (in->text[first] == '}')
        return first + 1;
    at = first - 1;
    do {
        ss_json_value key;
        at = past_key(in, at + 1, &key);
        at = past_value(in, at, depth, args ? arg_for(args, key) : NULL);
    } while (at_comma(in, &at));
    return in->text[at] == '}' ? at + 1 : in->end;
}

static size_t past_other(const block *in, size_t at, unsigned depth) {
    const char *text = in->text + at;
    if (*text == '[' && depth < QUICK_DEPTH_MOST)
        return past_array(in, at, depth + 1);
    if (*text == '{' && depth < QUICK_DEPTH_MOST)
        return past_object(in, at, depth + 1, NULL);
    if (*text == '-' && ss_is_digit(text[1]))
        return past_number(in, at + 1);
    if (memcmp(text, "true", 4) == 0 || memcmp(text, "null", 4) == 0 ||
        memcmp(text, "false", 5) == 0)
        return at + (*text == 'f' ? 5 : 4);
    if (*text != '"')
        return in->end;
    for (at = ss_next_mark(in->stops, at + 1); in->text[at] == '\\';
         at = ss_next_mark(in->stops, at + 2))
        if (!in->text[at + 1] || !strchr("\"\\/nt", in->text[at + 1]))
            return in->end;
    return in->text[at] == '"' ? at + 1 : in->end;
}

static bool take_quickly(ss_json *json, ss_event_fields *out) {
    const block in = {json->text, json->stops, json->solids, (size_t)(json->end - json->text)};
    size_t at = (size_t)(json->at - json->text);
    if (in.text[at] != '{')
        return false;
    do {
        ss_json_value key;
        at = past_key(&in, at + 1, &key);
        ss_json_value *field = field_for(out, key);
        if (field || !ss_json_is(key, "args")) {
            at = !field && ss_json_is(key, "id2") ? in.end : past_value(&in, at, 0, field);
        } else {
            out->args = in.text + at;
            at = in.text[at] == '{' ? past_object(&in, at, 0, out) : in.end;
        }
    } while (at_comma(&in, &at));
    if (in.text[at] != '}' ||
        (in.text[at + 1] != ',' && !strchr(",]{", in.text[past_space(&in, at + 1)])))
        return false;
    json->at = in.text + at + 1;
    return true;
}

static void take_into(ss_json *json, ss_json_value *field) {
    ss_json_value value = ss_json_take(json);
    if (field)
        *field = value;
}

static void take_with_care(ss_json *json, ss_event_fields *out) {
    ss_json_value key;
    SS_JSON_MEMBERS (json, &key) {
        if (ss_json_is(key, "args")) {
            out->args = json->at;
            SS_JSON_MEMBERS (json, &key)
                take_into(json, arg_for(out, key));
        } else if (ss_json_is(key, "id2")) {
            SS_JSON_MEMBERS (json, &key) {
                out->is_global = ss_json_is(key, "global");
                take_into(json, &out->id);
            }
        } else {
            take_into(json, field_for(out, key));
        }
    }
}

void ss_take_fields(ss_json *json, ss_event_fields *out) {
    static const char nothing[8];
    const ss_json_value none = {nothing, 0, SS_JSON_OTHER};
    const ss_event_fields empty = {none, none, none,  none, none, none, none,
                                   none, none, false, none, none, NULL, 0};
    size_t offset = ss_json_place(json, json->at);
    *out = empty;
    if (!take_quickly(json, out)) {
        *out = empty;
        take_with_care(json, out);
    }
    out->offset = offset;
}
