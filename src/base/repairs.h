/* What a reader had to mend in one file: how often, of each kind, and where first. */
#ifndef SS_BASE_REPAIRS_H
#define SS_BASE_REPAIRS_H

#include "base/base.h"

enum { SS_REPAIR_KINDS_MOST = 24 };

/* Both texts are literals, as in "a string has a bare quote" and "it is kept as text". */
typedef struct {
    const char *fault, *remedy;
    size_t first, count;
} ss_repair_kind;

/* A zeroed one is empty. */
typedef struct {
    ss_repair_kind kinds[SS_REPAIR_KINDS_MOST];
    size_t count;
    bool by_line; /* places are line numbers, not byte offsets */
} ss_repairs;

/* `place` may be SS_NO_OFFSET. */
void ss_repair(ss_repairs *repairs, size_t place, const char *fault, const char *remedy);
void ss_repairs_merge(ss_repairs *into, const ss_repairs *from);

#endif
