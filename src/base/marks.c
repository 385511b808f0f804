#include "base/marks.h"

#include <stdlib.h>

#include "base/text.h"

#define EVERY_BYTE UINT64_C(0x0101010101010101)

/* The top bit of each byte of `low` that is `byte`. No byte of `low` has its own top bit set. */
static uint64_t equals(uint64_t low, char byte) {
    return ~((low ^ EVERY_BYTE * (uint64_t)byte) + EVERY_BYTE * 0x7f);
}

static uint64_t top_bits(uint64_t word) {
    return (word & EVERY_BYTE * 0x80) * UINT64_C(0x0002040810204081) >> 56;
}

static void mark_portably(const char *text, size_t strides, uint64_t *stops, uint64_t *solids) {
    for (size_t i = 0; i < strides; i++) {
        stops[i] = solids[i] = 0;
        for (unsigned at = 0; at < SS_MARK_STRIDE; at += 8, text += 8) {
            uint64_t word;
            memcpy(&word, text, sizeof word);
            uint64_t low = word & EVERY_BYTE * 0x7f;
            uint64_t control = ~(low + EVERY_BYTE * 0x60);
            uint64_t space =
                equals(low, ' ') | equals(low, '\n') | equals(low, '\r') | equals(low, '\t');
            stops[i] |= top_bits(word | control | equals(low, '"') | equals(low, '\\')) << at;
            solids[i] |= top_bits(word | ~space) << at;
        }
    }
}

#ifdef __x86_64__
#include <immintrin.h>

/* As signed bytes, those past ASCII are less than a space too. */
#define MARK_WITH(name, isa, vector, mm, si)                                                       \
    __attribute__((target(isa))) static void name(const char *text, size_t strides,                \
                                                  uint64_t *stops, uint64_t *solids) {             \
        for (size_t i = 0; i < strides; i++) {                                                     \
            uint64_t stop = 0;                                                                     \
            uint64_t space = 0;                                                                    \
            for (size_t at = 0; at < SS_MARK_STRIDE;                                               \
                 at += sizeof(vector), text += sizeof(vector)) {                                   \
                vector bytes = mm##_loadu_##si((const vector *)text);                              \
                vector odd =                                                                       \
                    mm##_cmpgt_epi8(mm##_set1_epi8(' '), bytes) | IS(mm, '"') | IS(mm, '\\');      \
                vector blank = IS(mm, ' ') | IS(mm, '\n') | IS(mm, '\r') | IS(mm, '\t');           \
                stop |= (uint64_t)(uint32_t)mm##_movemask_epi8(odd) << at;                         \
                space |= (uint64_t)(uint32_t)mm##_movemask_epi8(blank) << at;                      \
            }                                                                                      \
            stops[i] = stop;                                                                       \
            solids[i] = ~space;                                                                    \
        }                                                                                          \
    }
#define IS(mm, byte) mm##_cmpeq_epi8(bytes, mm##_set1_epi8(byte))

/* NOLINTBEGIN(portability-simd-intrinsics, bugprone-macro-parentheses) */
MARK_WITH(mark_with_sse2, "sse2", __m128i, _mm, si128)
MARK_WITH(mark_with_avx2, "avx2", __m256i, _mm256, si256)
/* NOLINTEND(portability-simd-intrinsics, bugprone-macro-parentheses) */
#endif

ss_marker *ss_marker_choose(void) {
#ifdef __x86_64__
    const char *most = getenv("STEPSCOPE_SIMD");
    most = most ? most : "";
    if (!ss_equal(most, "none"))
        return !ss_equal(most, "sse2") && __builtin_cpu_supports("avx2") ? mark_with_avx2
                                                                         : mark_with_sse2;
#endif
    return mark_portably;
}
