#include "record/history.h"

enum {
    CELLS_FIRST = 256,
    CELLS_USUAL = 16384, /* Past this, growing is only to keep a few buckets for a large tree. */
    CELLS_MOST = 131072,
    BUCKETS_LEAST = 16,
};

static bool holds(uint64_t first, uint64_t span, uint64_t step) {
    return step - first < span;
}

/* The widest aligned run of steps, within the history's level, that swallows no kept step. */
static uint64_t widen(const ss_history *history, const ss_cell *cell, uint64_t current) {
    if (history->level == SS_LEVEL_ALL)
        return ss_steps_of(0, SS_LEVEL_ALL);
    uint64_t first = ss_cell_first(cell);
    unsigned level = ss_cell_level(cell);
    for (; level < history->level; level++) {
        uint64_t span = UINT64_C(2) << level;
        uint64_t start = first & ~(span - 1);
        bool blocked = start == 0 || start + span >= current;
        for (int i = 0; i < SS_SLOWEST_STEPS; i++)
            blocked |= holds(start, span, history->slowest[i]);
        if (blocked)
            break;
        first = start;
    }
    return ss_steps_of(first, level);
}

/* Widens and merges `cells` in place, and returns how many remain. */
static uint32_t merge(const ss_history *history, ss_cell *cells, uint32_t count, uint64_t current) {
    ss_map places = {0};
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        ss_cell cell = cells[i];
        cell.steps = widen(history, &cell, current);
        uint32_t place = ss_map_get(&places, ss_pair(cell.node, cell.phase), cell.steps);
        if (place == SS_NONE) { /* Out of memory here only means fewer merges. */
            ss_map_put(&places, ss_pair(cell.node, cell.phase), cell.steps, kept);
            cells[kept++] = cell;
        } else {
            cells[place].a = ss_add(cells[place].a, cell.a);
            cells[place].b = ss_add(cells[place].b, cell.b);
        }
    }
    ss_map_free(&places);
    return kept;
}

static bool switch_to(ss_history *history, ss_ledger *ledger, const ss_cell *cells, uint32_t count,
                      uint32_t capacity) {
    bool same_size = capacity == history->capacity;
    ss_ref next = same_size ? history->spare : 0;
    if (!next)
        next = ss_ledger_append(ledger, SS_HISTORY, NULL, 0, 0,
                                sizeof(ss_history_body) + capacity * sizeof(ss_cell));
    if (!next)
        return false;
    ss_history_body *body = ss_ledger_body(ledger, next);
    if (count)
        memcpy(body->cells, cells, count * sizeof *cells);
    body->count = count;
    history->spare = same_size ? ledger->header->history : 0;
    history->capacity = capacity;
    SS_RELEASE(ledger->header->history, next);
    return true;
}

static bool make_room(ss_history *history, ss_ledger *ledger) {
    if (!history->capacity)
        return switch_to(history, ledger, NULL, 0, CELLS_FIRST);
    const ss_history_body *body = ss_ledger_body(ledger, ledger->header->history);
    uint64_t current = ledger->header->step;
    uint32_t capacity = history->capacity;
    ss_cell *cells = malloc(capacity * sizeof *cells);
    if (!cells)
        return false;
    memcpy(cells, body->cells, capacity * sizeof *cells);
    uint32_t count = merge(history, cells, capacity, current);
    while (count > capacity / 4 * 3) {
        bool few_buckets = current >> history->level <= BUCKETS_LEAST;
        if (capacity < (few_buckets ? CELLS_MOST : CELLS_USUAL)) {
            capacity *= 2;
        } else if (history->level < SS_LEVEL_ALL) {
            history->level = current >> history->level ? history->level + 1 : SS_LEVEL_ALL;
            count = merge(history, cells, count, current);
        } else {
            break;
        }
    }
    bool ok = count <= capacity / 4 * 3 && switch_to(history, ledger, cells, count, capacity);
    free(cells);
    return ok;
}

void ss_history_add(ss_history *history, ss_ledger *ledger, ss_cell cell) {
    if (ledger->header->problems & SS_PROBLEM_HISTORY)
        return;
    ss_history_body *body = ss_ledger_body(ledger, ledger->header->history);
    if (!history->capacity || body->count == history->capacity) {
        if (!make_room(history, ledger)) {
            ss_ledger_problem(ledger, SS_PROBLEM_HISTORY);
            return;
        }
        body = ss_ledger_body(ledger, ledger->header->history);
    }
    body->cells[body->count] = cell;
    SS_RELEASE(body->count, body->count + 1);
}
