/* The bytes of a file or of standard input, unzipped if they are gzipped. zlib's gzread would do,
 * but cannot say how much of a pipe it has taken, which the limit on expansion needs. */
#ifndef SS_BASE_UNZIP_H
#define SS_BASE_UNZIP_H

#include "base/error.h"

enum { SS_EXPANSION_MOST = 500, SS_EXPANSION_FREE = 32 << 20 };

typedef struct {
    const char *path;
    int fd;
    size_t size;         /* 0 if unknown */
    size_t taken, given; /* bytes from the file, and to the caller */
    bool zipped, ended;
    bool cut; /* the gzip stream stopped before its end */
    struct ss_inflater *inflater;
} ss_unzip;

/* "-" is standard input. Close it even on failure. */
ss_status ss_unzip_open(ss_unzip *file, const char *path, ss_error *err);
/* Gives fewer than `size` bytes only at the end. */
ss_status ss_unzip_read(ss_unzip *file, char *out, size_t size, size_t *got, ss_error *err);
void ss_unzip_close(ss_unzip *file);

#endif
