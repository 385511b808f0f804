/* Hashing, for tables and for noticing damage. Recordings store these values: see docs/format.md
 * before changing anything here. */
#ifndef SS_BASE_HASH_H
#define SS_BASE_HASH_H

#include <string.h>

#include "base/base.h"

/* For a fixed state this is one-to-one in `word`, so a changed word always changes the state. */
static inline uint64_t ss_hash_word(uint64_t state, uint64_t word) {
    state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return state ^ (state >> 32);
}

static inline uint64_t ss_hash_bytes(uint64_t state, const void *data, size_t size) {
    const char *at = data;
    state = ss_hash_word(state, size);
    for (; size >= 8; at += 8, size -= 8) {
        uint64_t word;
        memcpy(&word, at, 8);
        state = ss_hash_word(state, word);
    }
    uint64_t rest = 0;
    if (size)
        memcpy(&rest, at, size);
    return ss_hash_word(state, rest);
}

#endif
