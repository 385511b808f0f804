#include "base/clock.h"

#include <stdlib.h>
#include <string.h>

#include "base/os.h"

uint64_t ss_clock_scale;

int64_t ss_clock_read(clockid_t clock) {
    struct timespec time;
    return clock_gettime(clock, &time) ? -1 : time.tv_sec * SS_SECOND + time.tv_nsec;
}

#if defined(__x86_64__)

typedef struct {
    uint64_t ticks;
    int64_t ns;
} reading;

/* Keeps the tightest of several tries, since an interrupt can land between the two clocks. */
static reading read_both(void) {
    reading best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < 32; i++) {
        uint64_t before = __builtin_ia32_rdtsc();
        int64_t ns = ss_monotonic();
        uint64_t width = __builtin_ia32_rdtsc() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (reading){before + width / 2, ns};
        }
    }
    return best;
}

void ss_clock_init(void) {
    const char *choice = getenv("STEPSCOPE_CLOCK");
    if ((choice && strcmp(choice, "monotonic") == 0) || !ss_os_trusts_cycle_counter())
        return;
    reading first = read_both();
    while (ss_monotonic() - first.ns < SS_MILLISECOND)
        continue;
    reading last = read_both();
    uint64_t ticks = last.ticks - first.ticks;
    uint64_t ns = (uint64_t)(last.ns - first.ns);
    if (ticks > ns) /* A counter slower than 1 GHz does not fit the fraction. */
        ss_clock_scale = (uint64_t)(((ss_u128)ns << 64) / ticks);
}

#else

void ss_clock_init(void) {}

#endif
