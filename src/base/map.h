/* A hash table from a pair of 64-bit words to an index. A zeroed one is empty. */
#ifndef SS_BASE_MAP_H
#define SS_BASE_MAP_H

#include "base/base.h"

typedef struct {
    struct ss_map_slot *slots;
    size_t count, capacity;
} ss_map;

static inline uint64_t ss_pair(uint32_t high, uint32_t low) {
    return (uint64_t)high << 32 | low;
}

/* SS_NONE when the key is absent. */
uint32_t ss_map_get(const ss_map *map, uint64_t a, uint64_t b);
/* Adds or replaces. `value` is not SS_NONE. False when out of memory. */
bool ss_map_put(ss_map *map, uint64_t a, uint64_t b, uint32_t value);
/* Leaves the map empty and usable. */
void ss_map_free(ss_map *map);

#endif
