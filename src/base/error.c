#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { PATH_ROOM = 240 };

ss_status ss_fail(ss_error *err, ss_status status, const char *path, size_t offset,
                  const char *format, ...) {
    if (!err)
        return status;
    err->offset = offset;
    size_t used = 0;
    if (path) { /* A long path gives up its start, so that the cause always fits. */
        size_t skipped = strlen(path) > PATH_ROOM ? strlen(path) - PATH_ROOM : 0;
        used += (size_t)snprintf(err->message, sizeof err->message, "%s%s: ", skipped ? "..." : "",
                                 path + skipped);
    }
    if (offset != SS_NO_OFFSET)
        used +=
            (size_t)snprintf(err->message + used, sizeof err->message - used, "byte %zu: ", offset);
    va_list args;
    va_start(args, format);
    vsnprintf(err->message + used, sizeof err->message - used, format, args);
    va_end(args);
    return status;
}

ss_status ss_fail_errno(ss_error *err, const char *path, const char *action) {
    return ss_fail(err, SS_ERR_IO, path, SS_NO_OFFSET, "cannot %s: %s", action, strerror(errno));
}

const char *ss_version(void) {
    return SS_VERSION;
}
