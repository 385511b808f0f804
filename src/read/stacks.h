/* What the formats of weighted stacks share. Their nodes hold self time until ss_stacks_finish. */
#ifndef SS_READ_STACKS_H
#define SS_READ_STACKS_H

#include "read/importer.h"

enum { SS_WEIGHT_PARTS = 1000 }; /* A count with no unit may have a fraction. */

/* Both give SS_NONE when out of memory, or if `process` or `parent` is. */
uint32_t ss_stacks_thread(ss_profile *profile, uint32_t process, const char *label);
/* `line` is where the function was, or 0. */
uint32_t ss_stacks_call(ss_profile *profile, uint32_t parent, uint32_t frame, uint32_t line);

static inline void ss_stacks_add(ss_profile *profile, uint32_t node, int64_t weight) {
    if (node != SS_NONE)
        profile->nodes.at[node].measured = ss_add(profile->nodes.at[node].measured, weight);
}

/* The nanoseconds in one of a file's `counts`, which have no unit. Warns unless it was told. */
int64_t ss_count_unit(ss_profile *profile, const ss_source *source, int64_t counts);

/* Ends the latest process, whose nodes start at `first`: adds them up and picks the main thread.
 * With a `unit`, weights are thousandths of it; with 0, nanoseconds. */
ss_status ss_stacks_finish(ss_profile *profile, const ss_source *source, uint32_t first,
                           int64_t unit, ss_error *err);

/* The refusal of a stack that is too deep. */
#define SS_STACK_TOO_DEEP "a stack is more than 10000 frames deep, which is the limit"

#endif
