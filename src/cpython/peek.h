/* Reading memory that another thread is changing and freeing. Every read goes through the kernel,
 * so a stale pointer gives a failure or garbage, never a crash.
 *
 * A walk usually wants what the last walk of the same thread did. So that is fetched first, in one
 * system call, which is also what makes it nearly a snapshot. One thread at a time may use this. */
#ifndef SS_CPYTHON_PEEK_H
#define SS_CPYTHON_PEEK_H

#include "base/vec.h"

/* What to fetch ahead. A zeroed one is empty; free `at` when done. */
typedef SS_VEC(uintptr_t) peek_plan;

void peek_begin(const peek_plan *plan);
bool peek(void *out, uintptr_t address, size_t size);
/* Says that what is read from here on does not change, so it can be fetched last. Returns whether
 * everything read so far came from the snapshot. */
bool peek_settled(void);
void peek_end(peek_plan *plan);

/* For large things that are read once. */
bool peek_once(void *out, uintptr_t address, size_t size);

#define PEEK_FIELD(out, address, type, field)                                                      \
    peek(&(out), (address) + offsetof(type, field), sizeof(out))

#endif
