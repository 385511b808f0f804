/* Rows through the Arrow C stream interface. Exported for the extension alone. */
#ifndef SS_WRITE_ARROW_H
#define SS_WRITE_ARROW_H

#include "analyse/rows.h"

/* The interface fixes these three layouts. */
struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

/* The stream reads `rows` until it is released, on whatever thread, and then calls `let_go`. Its
 * schemas and batches own all their memory. False when out of memory. */
SS_API bool ss_arrow_stream(const ss_rows *rows, void (*let_go)(void *owner), void *owner,
                            struct ArrowArrayStream *out);

#endif
