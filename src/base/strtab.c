#include "base/strtab.h"

#include "base/hash.h"

/* Texts whose hashes collide are told apart by the second word of the key, their `rank`. */
static uint32_t probe(const ss_strtab *table, const char *text, size_t size, uint64_t hash,
                      uint64_t *rank) {
    for (*rank = 0;; ++*rank) {
        uint32_t id = ss_map_get(&table->index, hash, *rank);
        if (id == SS_NONE ||
            (strncmp(table->texts.at[id], text, size) == 0 && !table->texts.at[id][size]))
            return id;
    }
}

uint32_t ss_strtab_find(const ss_strtab *table, const char *text, size_t size) {
    uint64_t rank;
    return probe(table, text, size, ss_hash_bytes(0, text, size), &rank);
}

uint32_t ss_strtab_add(ss_strtab *table, const char *text, size_t size) {
    uint64_t rank;
    uint64_t hash = ss_hash_bytes(0, text, size);
    uint32_t id = probe(table, text, size, hash, &rank);
    if (id != SS_NONE)
        return id;
    const char *copy = ss_arena_text(&table->arena, text, size);
    const char **slot = copy ? SS_PUSH(table->texts) : NULL;
    if (!slot)
        return SS_NONE;
    *slot = copy;
    id = table->texts.count - 1;
    return ss_map_put(&table->index, hash, rank, id) ? id : SS_NONE;
}

void ss_strtab_free(ss_strtab *table) {
    free((void *)table->texts.at);
    ss_map_free(&table->index);
    ss_arena_free(&table->arena);
    *table = (ss_strtab){0};
}
