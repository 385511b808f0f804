#include "base/histogram.h"

void ss_histogram_clear(ss_histogram *histogram) {
    if (histogram->not_min) /* Only the buckets in use: some jobs reset at every step. */
        for (unsigned i = ss_bucket_of(~histogram->not_min); i <= ss_bucket_of(histogram->max); i++)
            SS_STORE(histogram->buckets[i], 0);
    SS_STORE(histogram->not_min, 0);
    SS_STORE(histogram->max, 0);
    SS_STORE(histogram->latest, 0);
}

void ss_histogram_merge(ss_histogram *into, const ss_histogram *from) {
    uint64_t not_min = SS_LOAD(from->not_min);
    uint64_t max = SS_LOAD(from->max);
    into->not_min = SS_MAX(into->not_min, not_min);
    into->max = SS_MAX(into->max, max);
    for (unsigned i = 0; i < SS_BUCKETS; i++)
        into->buckets[i] += ss_histogram_count(from, i);
}

static int64_t middle_of(unsigned bucket) {
    if (bucket < 16)
        return bucket;
    unsigned shift = bucket / 8 - 1;
    return (int64_t)(2 * (8 + bucket % 8) + 1) << (shift - 1);
}

/* By nearest rank: the least duration that `percent` of the durations do not exceed. */
static int64_t percentile(const ss_histogram *histogram, ss_u128 count, unsigned percent,
                          const ss_spread *range) {
    ss_u128 rank = (count * percent + 99) / 100;
    if (rank == count)
        return range->max;
    if (rank == 1)
        return range->min;
    unsigned bucket = 0;
    for (ss_u128 seen = ss_histogram_count(histogram, 0); seen < rank;)
        seen += ss_histogram_count(histogram, ++bucket);
    return SS_MIN(SS_MAX(middle_of(bucket), range->min), range->max);
}

ss_spread ss_histogram_spread(const ss_histogram *histogram) {
    ss_u128 count = 0;
    for (unsigned i = 0; i < SS_BUCKETS; i++)
        count += ss_histogram_count(histogram, i);
    if (!count || histogram->max > INT64_MAX || ~histogram->not_min > histogram->max)
        return (ss_spread){.known = false};
    ss_spread spread = {
        .known = true, .min = (int64_t)~histogram->not_min, .max = (int64_t)histogram->max};
    spread.p50 = percentile(histogram, count, 50, &spread);
    spread.p90 = percentile(histogram, count, 90, &spread);
    spread.p99 = percentile(histogram, count, 99, &spread);
    return spread;
}
