/* The clock that timers read: the cycle counter where the kernel trusts it, else the system's
 * monotonic clock. Either way it counts nanoseconds, from an origin of its own. */
#ifndef SS_BASE_CLOCK_H
#define SS_BASE_CLOCK_H

#include <time.h>

#include "base/base.h"

/* Nanoseconds per tick, as a fraction of 2^64; 0 when the cycle counter is not in use. */
extern __attribute__((visibility("hidden"))) uint64_t ss_clock_scale;

/* Chooses and calibrates the clock, in about a millisecond. Call it once, before ss_now. */
void ss_clock_init(void);
int64_t ss_clock_read(clockid_t clock);

static inline int64_t ss_monotonic(void) {
    return ss_clock_read(CLOCK_MONOTONIC);
}

/* Only when ss_clock_scale is not 0. */
static inline int64_t ss_counter_now(void) {
#if defined(__x86_64__)
    return (int64_t)(((ss_u128)__builtin_ia32_rdtsc() * ss_clock_scale) >> 64);
#else
    return 0;
#endif
}

static inline int64_t ss_now(void) {
    return SS_LIKELY(ss_clock_scale) ? ss_counter_now() : ss_monotonic();
}

#endif
