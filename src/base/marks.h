/* The pass over JSON text that vector instructions speed up: a bit for each byte that matters. */
#ifndef SS_BASE_MARKS_H
#define SS_BASE_MARKS_H

#include <string.h>

#include "base/base.h"

enum { SS_MARK_STRIDE = 64 };

/* Marks `strides` times 64 bytes. In `stops` go the bytes that a string cannot simply hold: quotes,
 * backslashes, control characters and all but ASCII. In `solids` goes all that is not white space.
 */
typedef void ss_marker(const char *text, size_t strides, uint64_t *stops, uint64_t *solids);

/* The fastest that this processor can run, or no more than STEPSCOPE_SIMD names: "avx2", "sse2" or
 * "none". All give the same marks. */
ss_marker *ss_marker_choose(void);

/* The first mark at or after `from`. There must be one, and a word of marks after it. */
static inline size_t ss_next_mark(const uint64_t *marks, size_t from) {
    for (;; from += 56) {
        uint64_t word;
        memcpy(&word, (const char *)marks + from / 8, sizeof word);
        word >>= from % 8;
        if (SS_LIKELY(word))
            return from + (size_t)__builtin_ctzll(word);
    }
}

#endif
