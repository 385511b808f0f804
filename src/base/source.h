/* A stream of bytes from a file or standard input, unzipped on the way if it is gzipped. */
#ifndef SS_BASE_SOURCE_H
#define SS_BASE_SOURCE_H

#include "base/error.h"

enum { SS_SOURCE_HEAD = 4096 };

typedef struct {
    const char *path;                   /* borrowed; for messages */
    unsigned char head[SS_SOURCE_HEAD]; /* the first bytes, to tell the format by */
    size_t head_size;
    size_t offset; /* of the next byte that ss_source_read gives */
    void *stream;
} ss_source;

/* "-" is standard input. Close the source even on failure. */
ss_status ss_source_open(ss_source *source, const char *path, ss_error *err);
/* Gives fewer than `size` bytes only at the end. A gzip stream that is cut short simply ends. */
ss_status ss_source_read(ss_source *source, void *out, size_t size, size_t *got, ss_error *err);
void ss_source_close(ss_source *source);

#endif
