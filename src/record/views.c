/* The timers as the job itself sees them: in memory, since the last reset. */
#include <unistd.h>

#include "record/recorder.h"

typedef struct {
    ss_view_row row;
    ss_histogram *durations;
} entry;

/* Trees added together by path. */
typedef struct {
    SS_VEC(entry) entries;
    ss_map places;
} sum;

static sum retired; /* threads that are gone; the root counts them */

static void sum_free(sum *tree) {
    SS_EACH (item, tree->entries)
        free(item->durations);
    free(tree->entries.at);
    ss_map_free(&tree->places);
    *tree = (sum){0};
}

/* Adds `row` under its parent and returns its place, or SS_NONE if there is no room. */
static uint32_t sum_add(sum *tree, ss_view_row row, const ss_histogram *durations) {
    uint64_t key = ss_pair(row.parent, row.name);
    uint32_t place = ss_map_get(&tree->places, key, row.parallel);
    if (place >= tree->entries.count) {
        place = tree->entries.count;
        entry *added = place < 4 * SS_PATHS_MOST ? SS_PUSH(tree->entries) : NULL;
        if (!added)
            return SS_NONE;
        added->row = (ss_view_row){
            .parent = row.parent, .name = row.name, .timer = row.timer, .parallel = row.parallel};
        ss_map_put(&tree->places, key, row.parallel, place); /* Failing only splits a row. */
    }
    entry *item = &tree->entries.at[place];
    item->row.open |= row.open;
    item->row.count += row.count;
    item->row.total += row.total;
    item->row.finished += row.finished;
    if (durations && row.count && !item->durations)
        item->durations = calloc(1, sizeof *item->durations);
    if (durations && item->durations)
        ss_histogram_merge(item->durations, durations);
    return place;
}

static bool was_used(const ss_timer *timer) {
    return SS_LOAD(timer->view.tally.clock) || SS_LOAD(timer->view.tally.count);
}

static bool has_timers(const ss_stack *stack) {
    SS_EACH (timer, stack->timers)
        if ((*timer)->parent && was_used(*timer))
            return !stack->reset_wanted;
    return false;
}

/* The stack's root is added as `root` says. */
static void add_stack(sum *tree, const ss_stack *stack, ss_view_row root, bool with_durations) {
    uint32_t *places = malloc(stack->timers.count * sizeof *places);
    if (!places)
        return;
    /* A timer can be unused since the reset while a task that it started is not. */
    for (uint32_t i = 0; i < stack->timers.count; i++)
        places[i] = was_used(stack->timers.at[i]) ? 0 : SS_NONE;
    for (uint32_t i = stack->timers.count; i-- > 1;)
        if (places[i] != SS_NONE)
            places[stack->timers.at[i]->parent->index] = 0;
    int64_t now = ss_now();
    for (uint32_t i = 0; i < stack->timers.count; i++) {
        const ss_timer *timer = stack->timers.at[i];
        const ss_tally *tally = &timer->view.tally;
        ss_view_row row = root;
        if (i > 0)
            row = (ss_view_row){.parent = places[timer->parent->index],
                                .name = timer->name,
                                .parallel = timer->parallel,
                                .open = SS_LOAD(tally->clock) & 1,
                                .count = SS_LOAD(tally->count)};
        row.timer = timer;
        row.total = ss_tally_read(tally, now);
        row.finished = ss_tally_read(tally, 0);
        bool left_out = i > 0 && (places[i] == SS_NONE || row.parent == SS_NONE);
        places[i] =
            left_out ? SS_NONE : sum_add(tree, row, with_durations ? &timer->view.durations : NULL);
    }
    free(places);
}

static ss_view_row other_threads(uint32_t parent) {
    return (ss_view_row){
        .parent = parent, .name = SS_NAME_OTHER_THREADS, .parallel = true, .count = 1};
}

void ss_view_retire(const ss_stack *stack) {
    if (has_timers(stack))
        add_stack(&retired, stack, other_threads(SS_NONE), true);
}

static void add_retired(sum *tree) {
    uint32_t *places = malloc((retired.entries.count + 1) * sizeof *places);
    for (uint32_t i = 0; places && i < retired.entries.count; i++) {
        ss_view_row row = retired.entries.at[i].row;
        row.parent = row.parent == SS_NONE ? 0 : places[row.parent];
        row.timer = NULL;
        places[i] =
            row.parent == SS_NONE ? SS_NONE : sum_add(tree, row, retired.entries.at[i].durations);
    }
    free(places);
}

static bool is_main(const ss_stack *stack) {
    return stack->thread == (uint32_t)getpid();
}

/* Reading is no reason to disturb another thread's stack; one's own may have a reset waiting. */
static ss_stack *lock_stack(ss_stack *stack) {
    stack = ss_stack_or_own(stack);
    ss_lock();
    if (stack && stack->reset_wanted && (stack == ss_thread_stack || stack->ended))
        ss_view_clear(stack, stack->reset_wanted);
    return stack;
}

ss_view_row *ss_view_timers(ss_stack *stack, bool whole, size_t *count) {
    sum tree = {0};
    stack = lock_stack(stack);
    if (stack)
        add_stack(&tree, stack, (ss_view_row){.parent = SS_NONE, .count = 1}, whole);
    if (tree.entries.count && whole && is_main(stack)) {
        for (const ss_stack *other = ss_recorder.stacks; other; other = other->next)
            if (other != stack && other->thread && has_timers(other))
                add_stack(&tree, other, other_threads(0), true);
        add_retired(&tree);
    }
    ss_unlock();
    *count = tree.entries.count;
    ss_view_row *rows = *count ? calloc(*count, sizeof *rows) : NULL;
    for (size_t i = *count; rows && i-- > 0;) { /* Children first; `self` gathers their totals. */
        int64_t children = rows[i].self;
        rows[i] = tree.entries.at[i].row;
        rows[i].total = SS_MAX(rows[i].total, children);
        rows[i].self = rows[i].total - children;
        if (tree.entries.at[i].durations)
            rows[i].spread = ss_histogram_spread(tree.entries.at[i].durations);
        if (i > 0 && !rows[i].parallel)
            rows[rows[i].parent].self += rows[i].total;
    }
    sum_free(&tree);
    return rows;
}

void ss_view_clear(ss_stack *stack, int64_t now) {
    SS_EACH (timer, stack->timers) {
        ss_timer_body *view = &(*timer)->view;
        bool open = view->tally.clock & 1;
        int64_t since = SS_MAX(now, view->tally.since);
        SS_STORE(view->tally.clock, 0);
        SS_STORE(view->tally.count, 0);
        if (open)
            ss_tally_open(&view->tally, since);
        ss_histogram_clear(&view->durations);
    }
    stack->reset_wanted = 0;
    stack->resets++;
}

static void reset(ss_stack *stack, int64_t now) {
    if (stack == ss_thread_stack || stack->ended || !stack->thread) {
        ss_view_clear(stack, now);
    } else {
        stack->reset_wanted = now;
        ss_stack_nudge(stack);
    }
}

void ss_view_reset(ss_stack *stack, bool whole) {
    stack = lock_stack(stack);
    int64_t now = ss_now();
    if (stack)
        reset(stack, now);
    if (stack && whole && is_main(stack)) {
        for (ss_stack *other = ss_recorder.stacks; other; other = other->next)
            if (other != stack && other->thread)
                reset(other, now);
        ss_views_forget();
    }
    ss_unlock();
}

uint64_t ss_view_resets(ss_stack *stack) {
    stack = lock_stack(stack);
    uint64_t resets = stack ? stack->resets : 0;
    ss_unlock();
    return resets;
}

void ss_views_forget(void) {
    sum_free(&retired);
    ss_gauges_reset();
}
