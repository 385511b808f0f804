/* Statuses and errors, shared by record.h and profile.h. */
#ifndef STEPSCOPE_STATUS_H
#define STEPSCOPE_STATUS_H

#include <stddef.h>

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 6 /* noplt saves a jump per call */
#define SS_API __attribute__((visibility("default"), noplt))
#elif defined(__GNUC__)
#define SS_API __attribute__((visibility("default")))
#else
#define SS_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { SS_OK, SS_ERR_IO, SS_ERR_FORMAT, SS_ERR_NOMEM, SS_ERR_USAGE } ss_status;

#define SS_NO_OFFSET ((size_t)-1)

/* Caller-owned and fixed in size, because reporting "out of memory" must not allocate. The message
 * reads like "run/a.ssr: byte 16: the header is cut short". Any ss_error argument may be NULL. */
typedef struct {
    size_t offset; /* SS_NO_OFFSET when the error has no place in a file */
    char message[512];
} ss_error;

/* The library's version, such as "0.1.0". */
SS_API const char *ss_version(void);

#ifdef __cplusplus
}
#endif
#endif
