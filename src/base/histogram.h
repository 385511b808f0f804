/* Durations in logarithmic buckets, eight to an octave, so that merging is exact and a percentile
 * is within 1/16 of the truth. Recordings store this struct: see docs/format.md. */
#ifndef SS_BASE_HISTOGRAM_H
#define SS_BASE_HISTOGRAM_H

#include <string.h>

#include "base/base.h"

enum { SS_BUCKETS = 384 }; /* The last starts at 12 days and has no end. */

/* A zeroed histogram is empty: that is why the minimum is kept inverted. */
typedef struct {
    uint64_t not_min, max;
    uint64_t latest; /* the latest duration's bucket, plus one; `buckets` does not count it yet */
    uint64_t buckets[SS_BUCKETS];
} ss_histogram;

typedef struct {
    bool known;
    int64_t min, p50, p90, p99, max;
} ss_spread;

/* From 8 up, the bucket is a double's exponent and the top three bits of its fraction. */
static inline unsigned ss_bucket_of(uint64_t ns) {
    double real = (double)(int64_t)ns;
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    unsigned bucket = (unsigned)(bits >> 49) - (1023 + 2) * 8;
    if (SS_LIKELY(bucket - 8 < SS_BUCKETS - 8))
        return bucket;
    return ns < 8 ? (unsigned)ns : SS_BUCKETS - 1;
}

/* For the histogram's one writer. Others may be reading.
 *
 * Each duration is counted when the next arrives. Counting it at once would be a store whose
 * address depends on the clock just read. Where later loads may not overtake such a store, that
 * wait is several times the rest of a scope's bookkeeping. */
static inline void ss_histogram_add(ss_histogram *histogram, uint64_t ns, unsigned bucket) {
    if (SS_UNLIKELY(~ns > histogram->not_min))
        SS_STORE(histogram->not_min, ~ns);
    if (SS_UNLIKELY(ns > histogram->max))
        SS_STORE(histogram->max, ns);
    uint64_t earlier = histogram->latest - 1;
    if (SS_LIKELY(earlier < SS_BUCKETS))
        SS_STORE(histogram->buckets[earlier], histogram->buckets[earlier] + 1);
    SS_STORE(histogram->latest, bucket + 1);
}

static inline uint64_t ss_histogram_count(const ss_histogram *histogram, unsigned bucket) {
    return SS_LOAD(histogram->buckets[bucket]) + (SS_LOAD(histogram->latest) == bucket + 1);
}

void ss_histogram_clear(ss_histogram *histogram);
void ss_histogram_merge(ss_histogram *into, const ss_histogram *from);
ss_spread ss_histogram_spread(const ss_histogram *histogram);

#endif
