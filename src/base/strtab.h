/* Interned strings: equal text, equal index. A zeroed table is empty. */
#ifndef SS_BASE_STRTAB_H
#define SS_BASE_STRTAB_H

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

typedef struct {
    SS_VEC(const char *) texts; /* the text itself never moves */
    ss_map index;
    ss_arena arena;
} ss_strtab;

/* `text` has no zero byte in its first `size`. Both give SS_NONE on failure. */
uint32_t ss_strtab_find(const ss_strtab *table, const char *text, size_t size);
uint32_t ss_strtab_add(ss_strtab *table, const char *text, size_t size);
void ss_strtab_free(ss_strtab *table);

#endif
