#ifndef SS_BASE_ERROR_H
#define SS_BASE_ERROR_H

#include <stepscope/status.h>

#include "base/base.h"

/* Words the error as "path: byte N: cause" and returns `status`. `path` may be NULL, and `offset`
 * SS_NO_OFFSET. */
ss_status ss_fail(ss_error *err, ss_status status, const char *path, size_t offset,
                  const char *format, ...) SS_PRINTF(5, 6);
/* "path: cannot <action>: <what errno says>" */
ss_status ss_fail_errno(ss_error *err, const char *path, const char *action);

/* Passes on an error that was caught elsewhere. */
static inline ss_status ss_fail_like(ss_error *err, ss_status status, const ss_error *caught) {
    if (err)
        *err = *caught;
    return status;
}

static inline ss_status ss_fail_memory(ss_error *err) {
    ss_fail(err, SS_ERR_NOMEM, NULL, SS_NO_OFFSET, "out of memory");
    return SS_ERR_NOMEM;
}

#endif
