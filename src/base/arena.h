/* Memory for things that die together. A zeroed arena is empty. */
#ifndef SS_BASE_ARENA_H
#define SS_BASE_ARENA_H

#include "base/base.h"

typedef struct {
    struct ss_arena_block *block;
} ss_arena;

/* Zeroed and aligned to 8 bytes; NULL when out of memory. */
void *ss_arena_alloc(ss_arena *arena, size_t count, size_t item_size);
/* A terminated copy of `size` bytes. */
char *ss_arena_text(ss_arena *arena, const char *text, size_t size);
void ss_arena_free(ss_arena *arena);

#endif
