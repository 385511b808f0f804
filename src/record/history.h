/* A ledger's history: which step and phase each bit of time belongs to. When it fills, neighbouring
 * steps merge in pairs. Phases never merge. */
#ifndef SS_RECORD_HISTORY_H
#define SS_RECORD_HISTORY_H

#include "record/ledger.h"

/* A zeroed one is empty. */
typedef struct {
    ss_ref spare; /* merging writes here and then switches, so that a kill leaves one whole copy */
    uint32_t capacity;
    unsigned level;                     /* cells may span up to 2^level steps */
    uint64_t slowest[SS_SLOWEST_STEPS]; /* kept whole, as are the first step and the latest */
} ss_history;

void ss_history_add(ss_history *history, ss_ledger *ledger, ss_cell cell);

#endif
