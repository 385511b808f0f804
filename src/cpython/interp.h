/* The interpreter's threads, frames and code, read without the GIL through peek.h. Whatever is read
 * may be torn or stale. Each function fails when it can tell. */
#ifndef SS_CPYTHON_INTERP_H
#define SS_CPYTHON_INTERP_H

#include <patchlevel.h>
#include <pyconfig.h>

#include "base/base.h"

/* Without this, nothing below is defined. Free-threaded builds give each thread its own copy of the
 * bytecode, which we cannot follow. */
#if !defined(PYPY_VERSION) && !defined(Py_GIL_DISABLED) && PY_VERSION_HEX < 0x03100000 &&          \
    __has_include(<internal/pycore_pystate.h>)
#define PY_INTERP_KNOWN 1
#endif

typedef struct {
    uintptr_t next;
    uintptr_t handle; /* a pthread_t */
    uint64_t id;      /* tells apart two threads that had one address */
} py_thread;

typedef struct {
    uintptr_t caller, code;
    uintptr_t position;
    bool is_entry; /* the interpreter's own bookkeeping, with no code */
    bool packed;   /* it lies right after its caller in memory, barring a new chunk */
} py_frame;

typedef struct {
    uintptr_t name, file, lines; /* objects */
    uintptr_t frame_size;        /* for packed frames */
    int64_t size, first_offset;  /* of its instructions, and of the first that is its own */
    int first_line;
    bool resumable; /* a generator or coroutine */
} py_code;

void py_interp_init(void); /* with the GIL */
bool py_read_first_thread(uintptr_t *thread);
bool py_read_thread(uintptr_t address, py_thread *out);
bool py_read_position(uintptr_t thread, uintptr_t *frame, uintptr_t *context);
bool py_read_frame(uintptr_t address, py_frame *out);
bool py_read_code(uintptr_t address, py_code *out);
/* As terminated UTF-8, cut to fit. */
bool py_read_text(uintptr_t address, char *out, size_t size);
/* The caller frees the copy. */
uint8_t *py_read_bytes(uintptr_t address, size_t *size);

/* The byte offset of the frame's instruction; negative before its first. */
int64_t py_offset_of(const py_frame *frame);
uint32_t py_line_at(const uint8_t *table, size_t size, int first_line, int64_t offset);

#endif
