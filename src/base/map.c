#include "base/map.h"

#include <stdlib.h>

#include "base/hash.h"

struct ss_map_slot {
    uint64_t a, b;
    uint32_t stored; /* the value plus one: an empty slot is then zero, and reads as SS_NONE */
};

static struct ss_map_slot *find(const ss_map *map, uint64_t a, uint64_t b) {
    size_t mask = map->capacity - 1;
    for (size_t at = ss_hash_word(ss_hash_word(1, a), b) & mask;; at = (at + 1) & mask) {
        struct ss_map_slot *slot = &map->slots[at];
        if (!slot->stored || (slot->a == a && slot->b == b))
            return slot;
    }
}

static bool grow(ss_map *map) {
    ss_map bigger = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16};
    bigger.slots = calloc(bigger.capacity, sizeof *bigger.slots);
    if (!bigger.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].stored)
            *find(&bigger, map->slots[i].a, map->slots[i].b) = map->slots[i];
    free(map->slots);
    *map = bigger;
    return true;
}

uint32_t ss_map_get(const ss_map *map, uint64_t a, uint64_t b) {
    return map->capacity ? find(map, a, b)->stored - 1 : SS_NONE;
}

bool ss_map_put(ss_map *map, uint64_t a, uint64_t b, uint32_t value) {
    if (map->count * 4 >= map->capacity * 3 && !grow(map))
        return false;
    struct ss_map_slot *slot = find(map, a, b);
    map->count += !slot->stored;
    *slot = (struct ss_map_slot){a, b, value + 1};
    return true;
}

void ss_map_free(ss_map *map) {
    free(map->slots);
    *map = (ss_map){0};
}
