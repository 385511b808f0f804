#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 16 * 1024 };

struct ss_arena_block {
    struct ss_arena_block *next;
    size_t used, size;
    char bytes[];
};

void *ss_arena_alloc(ss_arena *arena, size_t count, size_t item_size) {
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 2)
        return NULL;
    size = (size + 7) & ~(size_t)7;
    struct ss_arena_block *block = arena->block;
    if (!block || block->size - block->used < size) {
        size_t room = SS_MAX(size, (size_t)BLOCK_SIZE);
        block = calloc(1, sizeof *block + room);
        if (!block)
            return NULL;
        block->next = arena->block;
        block->size = room;
        arena->block = block;
    }
    block->used += size;
    return block->bytes + block->used - size;
}

char *ss_arena_text(ss_arena *arena, const char *text, size_t size) {
    char *copy = ss_arena_alloc(arena, size + 1, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

void ss_arena_free(ss_arena *arena) {
    while (arena->block) {
        struct ss_arena_block *next = arena->block->next;
        free(arena->block);
        arena->block = next;
    }
}
