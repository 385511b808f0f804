/* A cursor over JSON, either streamed from a source or in one block of memory. It builds nothing:
 * the reader takes each value or skips it. It mends what it can, as repairs. After a fault every
 * call finds nothing, so loops end. */
#ifndef SS_BASE_JSON_H
#define SS_BASE_JSON_H

#include "base/decimal.h"
#include "base/marks.h"
#include "base/source.h"
#include "base/text.h"

enum { SS_JSON_DEPTH_MOST = 1024 };

typedef enum {
    SS_JSON_SOUND,
    SS_JSON_CUT,     /* the text ended early */
    SS_JSON_BAD,     /* it is not JSON */
    SS_JSON_REFUSED, /* it is past a limit */
    SS_JSON_FAILED,  /* the source or memory did: see `status` */
} ss_json_fault;

typedef enum {
    SS_JSON_OTHER, /* an object or array, which has been skipped, or nothing at all */
    SS_JSON_WORD,  /* true, false, null, NaN or Infinity */
    SS_JSON_NUMBER,
    SS_JSON_PLAIN,   /* a string that is what it looks like */
    SS_JSON_ESCAPED, /* a string to decode */
    SS_JSON_RAW,     /* the same, but its backslashes are its own */
} ss_json_type;

/* Borrowed from the cursor until its next member or item. A string is without its quotes. */
typedef struct {
    const char *at;
    uint32_t size;
    ss_json_type type;
} ss_json_value;

typedef struct {
    const char *at, *end;  /* there is a zero at the end */
    const char *low_water; /* past here, a stream must be read further */
    char *text;
    uint64_t *stops, *solids;
    size_t room;
    size_t offset; /* of `text`, in the source */
    unsigned depth;
    bool fresh;  /* in an object or array, before its first value */
    bool absent; /* what was to be entered was not there */
    bool last;   /* nothing follows `end` */
    ss_repairs *repairs;
    ss_source *source;
    ss_json_fault fault;
    size_t fault_offset;
    const char *cause;
    ss_status status;
    ss_error error;
    bool in_object[SS_JSON_DEPTH_MOST + 1];
} ss_json;

/* For a block: zero the cursor, reserve, fill `text`, and start. Reserving keeps the text. */
bool ss_json_reserve(ss_json *json, size_t size);
void ss_json_start(ss_json *json, size_t size, size_t offset);
/* Goes to a place in the block, outside any object, and forgets any fault. */
void ss_json_restart(ss_json *json, const char *at);

/* For a stream: reads on from where the source is. The cursor is zeroed, or has been paused. */
void ss_json_stream(ss_json *json, ss_source *source);
/* Gives what it has not taken back to the source. */
void ss_json_pause(ss_json *json);
void ss_json_free(ss_json *json);

/* The first fault stands. `cause` is a literal. */
void ss_json_fail(ss_json *json, const char *at, ss_json_fault fault, const char *cause);
/* The fault as an error, which may be none. */
ss_status ss_json_outcome(const ss_json *json, const char *path, ss_error *err);

/* Writes valid, terminated UTF-8 with no zero in it, cut to fit, and gives its length. */
size_t ss_json_decode(ss_json_value value, char *out, size_t size);
/* Also reads a number in quotes. */
bool ss_json_decimal(ss_json_value value, ss_decimal *out);
/* The number times 10^power; see ss_decimal_scale. */
bool ss_json_scaled(ss_json_value value, int power, int64_t *out);
/* NaN if it is no number. */
double ss_json_real(ss_json_value value);

/* The first character of what is next; zero at the end. */
char ss_json_peek(ss_json *json);
/* Takes the next value. */
ss_json_value ss_json_take(ss_json *json);
/* Takes a string, or a key and its colon. */
ss_json_value ss_json_string(ss_json *json, bool is_key);
/* Enters an object or array, by its first character. Anything else is skipped, and then seems
 * to be empty. */
void ss_json_enter(ss_json *json, char opener);
/* Whether the array has another value, which must then be taken. If not, leaves the array. */
bool ss_json_item(ss_json *json);
/* The same for an object. */
bool ss_json_member(ss_json *json, ss_json_value *key);

static inline size_t ss_json_place(const ss_json *json, const char *at) {
    return json->offset + (size_t)(at - json->text);
}

static inline const char *ss_json_past_space(const ss_json *json, const char *at) {
    if (*at > ' ')
        return at;
    if (*at == ' ' && at[1] > ' ')
        return at + 1;
    return json->text + ss_next_mark(json->solids, (size_t)(at - json->text));
}

static inline const char *ss_json_next_stop(const ss_json *json, const char *at) {
    return json->text + ss_next_mark(json->stops, (size_t)(at - json->text));
}

static inline bool ss_json_is(ss_json_value value, const char *text) {
    return value.size == strlen(text) && memcmp(value.at, text, strlen(text)) == 0;
}

static inline bool ss_json_is_string(ss_json_value value) {
    return value.type >= SS_JSON_PLAIN;
}

static inline const char *ss_json_past_digits(const char *at) {
    for (;; at += 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word ^= UINT64_C(0x3030303030303030);
        uint64_t others =
            (word | (word + UINT64_C(0x7676767676767676))) & UINT64_C(0x8080808080808080);
        if (others)
            return at + __builtin_ctzll(others) / 8;
    }
}

/* Loops over the next value, or skips it if it is not of this kind. */
#define SS_JSON_ITEMS(json) for (ss_json_enter(json, '['); ss_json_item(json);)
#define SS_JSON_MEMBERS(json, key) for (ss_json_enter(json, '{'); ss_json_member(json, key);)

#endif
