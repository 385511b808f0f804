#include "cpython/peek.h"

#include "base/hash.h"
#include "base/os.h"

/* Memory is fetched in aligned blocks, none of which can straddle a page. */
enum { BLOCK = 128, BLOCKS_MOST = SS_GATHER_MOST, SLOTS = 4 * BLOCKS_MOST, UNUSED_KEPT = 48 };
enum { STEADY = 1 }; /* a flag in a planned address */

static struct {
    char bytes[BLOCKS_MOST][BLOCK];
    uintptr_t addresses[BLOCKS_MOST]; /* with the flag */
    bool used[BLOCKS_MOST];
    uint16_t order[BLOCKS_MOST]; /* of first use */
    uint16_t slots[SLOTS];       /* a hash table of block numbers, plus one */
    uint16_t slot_of[BLOCKS_MOST];
    size_t count, used_count;
    bool steady, missed;
} held;

static uint16_t *slot_for(uintptr_t block) {
    for (size_t at = ss_hash_word(0, block) % SLOTS;; at = (at + 1) % SLOTS)
        if (!held.slots[at] || (held.addresses[held.slots[at] - 1] & ~(uintptr_t)STEADY) == block)
            return &held.slots[at];
}

static void admit(uintptr_t address) {
    uint16_t *slot = slot_for(address & ~(uintptr_t)STEADY);
    held.addresses[held.count] = address;
    held.used[held.count] = false;
    held.slot_of[held.count] = (uint16_t)(slot - held.slots);
    *slot = (uint16_t)++held.count;
}

static struct iovec piece_at(uintptr_t address, size_t size) {
    return (struct iovec){(void *)address, size}; // NOLINT(performance-no-int-to-ptr)
}

bool peek_once(void *out, uintptr_t address, size_t size) {
    struct iovec piece = piece_at(address, size);
    return ss_os_gather(out, &piece, 1) == size;
}

void peek_begin(const peek_plan *plan) {
    static struct iovec pieces[BLOCKS_MOST];
    while (held.count)
        held.slots[held.slot_of[--held.count]] = 0;
    held.used_count = 0;
    held.steady = held.missed = false;
    for (uint32_t i = 0; i < plan->count; i++)
        pieces[i] = piece_at(plan->at[i] & ~(uintptr_t)STEADY, BLOCK);
    size_t fetched = plan->count ? ss_os_gather(held.bytes, pieces, plan->count) / BLOCK : 0;
    for (size_t i = 0; i < fetched; i++)
        admit(plan->at[i]);
}

static const char *block_at(uintptr_t block) {
    static char overflow[BLOCK];
    size_t number = *slot_for(block);
    if (!number) {
        held.missed = true;
        char *room = held.count < BLOCKS_MOST ? held.bytes[held.count] : overflow;
        if (!peek_once(room, block, BLOCK))
            return NULL;
        if (room == overflow)
            return overflow;
        admit(block);
        number = held.count;
    }
    if (!held.used[--number]) {
        held.used[number] = true;
        held.addresses[number] = block | held.steady;
        held.order[held.used_count++] = (uint16_t)number;
    }
    return held.bytes[number];
}

bool peek(void *out, uintptr_t address, size_t size) {
    for (char *to = out; size;) {
        size_t offset = address % BLOCK;
        size_t part = SS_MIN(size, BLOCK - offset);
        const char *block = address >= BLOCK ? block_at(address - offset) : NULL;
        if (!block)
            return false;
        memcpy(to, block + offset, part);
        to += part;
        address += part;
        size -= part;
    }
    return true;
}

bool peek_settled(void) {
    held.steady = true;
    return !held.missed;
}

static void plan_block(peek_plan *plan, uintptr_t address) {
    uintptr_t *slot = SS_PUSH(*plan);
    if (slot)
        *slot = address;
}

/* What changes goes first, in the order it was wanted, so the innermost frame is fetched right
 * after the pointer to it. Some blocks that were not wanted stay, for stacks that come and go. */
void peek_end(peek_plan *plan) {
    plan->count = 0;
    for (uintptr_t steady = 0; steady <= STEADY; steady++) {
        for (size_t i = 0; i < held.used_count; i++)
            if ((held.addresses[held.order[i]] & STEADY) == steady)
                plan_block(plan, held.addresses[held.order[i]]);
        for (size_t i = 0, kept = 0; i < held.count && kept < UNUSED_KEPT; i++) {
            if (!held.used[i] && (held.addresses[i] & STEADY) == steady) {
                plan_block(plan, held.addresses[i]);
                kept++;
            }
        }
    }
}
