/* A cursor over Python's marshal format, as far as pstats dumps use it. */
#ifndef SS_READ_MARSHAL_H
#define SS_READ_MARSHAL_H

#include "base/source.h"
#include "model/profile.h"

enum { SS_MARSHAL_KEPT = 0x80 }; /* on a type: a later reference may point to this value */

/* The cursor gives numbers and text. Its user turns containers into the other kinds. */
typedef struct {
    enum {
        SS_MARSHAL_OTHER,
        SS_MARSHAL_NUMBER,
        SS_MARSHAL_TEXT,
        SS_MARSHAL_FUNCTION,
        SS_MARSHAL_FIGURES,
        SS_MARSHAL_CALLERS,
        SS_MARSHAL_SAMPLED,
    } kind;
    uint32_t first, end; /* of the callers, which a function's figures have too */
    union {
        struct {
            int64_t whole; /* -1 if it is no count */
            double real;
        } number;
        const char *text; /* interned */
        uint32_t frame;
        struct {
            int64_t counts[2], self, total;
        } figures;
    };
} ss_marshal_value;

/* A call that gives false has set `status`, `cut` or the profile's `out_of_memory`. */
typedef struct {
    ss_source *source;
    ss_profile *profile;
    ss_error *err;
    ss_status status;
    bool cut;
    const uint8_t *bytes;
    size_t at, size;
    SS_VEC(ss_marshal_value) kept;
    unsigned code_words; /* that a code object starts with; 0 until one is met */
} ss_marshal;

typedef struct {
    char type;
    uint32_t place; /* in `kept`, or SS_NONE */
} ss_marshal_tag;

bool ss_marshal_refuse(ss_marshal *in, size_t at, const char *cause);
/* A little-endian number of `size` bytes. */
bool ss_marshal_word(ss_marshal *in, size_t size, uint64_t *out);
/* Every value is started, read and then, for references to find, ended. */
bool ss_marshal_start(ss_marshal *in, ss_marshal_tag *out);
bool ss_marshal_end(ss_marshal *in, ss_marshal_tag tag, const ss_marshal_value *value);
/* Reads a number, text or reference, and steps over anything else that code can hold. Code itself
 * gives text that names it. */
bool ss_marshal_plain(ss_marshal *in, char type, ss_marshal_value *out);
/* Steps over the end of a dict, if that is next. */
bool ss_marshal_dict_ends(ss_marshal *in);

#endif
