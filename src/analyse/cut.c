/* Cutting a profile to a phase or a range of steps. */
#include "analyse/selection.h"
#include "base/text.h"

static bool in_phase(const ss_selection *selection, const char *phase) {
    return !selection->phase || (phase && ss_equal(phase, selection->phase));
}

bool ss_cut_covers(const ss_selection *selection, const char *phase, uint64_t step) {
    return !selection->is_cut || (in_phase(selection, phase) && step >= selection->first_step &&
                                  step < selection->end_step);
}

static uint64_t end_of(const ss_slice *slice) {
    return slice->first + (UINT64_C(1) << slice->level);
}

static ss_status refuse_phase(const ss_selection *selection, ss_error *err) {
    const char *seen[6];
    size_t count = 0;
    const char *list = "";
    SS_EACH (slice, selection->profile->slices) {
        bool is_new = slice->phase && count < SS_COUNT(seen);
        for (size_t i = 0; is_new && i < count; i++)
            is_new = seen[i] != slice->phase;
        if (is_new) {
            list = ss_report_format(selection->report, "%s%s%.40s", list, count ? ", " : "",
                                    slice->phase);
            seen[count++] = slice->phase;
        }
    }
    return ss_fail(err, SS_ERR_USAGE, NULL, SS_NO_OFFSET, "--phase '%.100s': %s%s%s",
                   selection->query->phase,
                   count ? "no such phase; there are " : "the profile has no phases", list,
                   count == SS_COUNT(seen) ? ", ..." : "");
}

/* Steps that were merged cannot be told apart again, so the range grows to take whole runs. Runs
 * are aligned powers of two, so any two nest or are apart, and one pass is enough. */
static void widen(const ss_selection *selection, uint64_t *first, uint64_t *end) {
    const ss_query *query = selection->query;
    SS_EACH (slice, selection->profile->slices) {
        if (in_phase(selection, slice->phase) &&
            slice->first < SS_MIN(query->end_step, SS_NO_STEP) &&
            end_of(slice) > query->first_step) {
            *first = SS_MIN(*first, slice->first);
            *end = SS_MAX(*end, end_of(slice));
        }
    }
}

/* A timeline's steps keep the numbers that it gives them, which need not start at 0. */
static ss_status choose_windows(const ss_selection *selection, uint64_t *first, uint64_t *end,
                                ss_error *err) {
    uint32_t least = UINT32_MAX;
    uint32_t most = 0;
    bool any = false;
    SS_EACH (step, selection->profile->steps) {
        least = SS_MIN(least, step->number);
        most = SS_MAX(most, step->number);
        any |= step->number >= *first && step->number < *end;
    }
    if (!any)
        return ss_fail(err, SS_ERR_USAGE, NULL, SS_NO_OFFSET,
                       "--steps: the trace has none of these; its steps lie in %u:%u", least,
                       most + 1);
    *first = SS_MAX(*first, least);
    *end = SS_MIN(*end, most + 1);
    return SS_OK;
}

static ss_status choose_steps(const ss_selection *selection, uint64_t *first, uint64_t *end,
                              ss_error *err) {
    if (selection->profile->steps.count && !selection->profile->slices.count)
        return choose_windows(selection, first, end, err);
    uint64_t steps = 0;
    SS_EACH (step, selection->profile->steps)
        steps = SS_MAX(steps, step->number);
    SS_EACH (slice, selection->profile->slices)
        steps = SS_MAX(steps, slice->first % SS_NO_STEP);
    SS_EACH (episode, selection->profile->episodes)
        steps = SS_MAX(steps, episode->step + 1);
    SS_EACH (process, selection->profile->processes)
        steps = SS_MAX(steps, (uint64_t)process->steps);
    if (!steps)
        return ss_fail(err, SS_ERR_USAGE, NULL, SS_NO_OFFSET,
                       "--steps: the profile has no steps; call stepscope.step() to mark them");
    if (*first > steps)
        return ss_fail(err, SS_ERR_USAGE, NULL, SS_NO_OFFSET,
                       "--steps: the profile has only %llu steps", (unsigned long long)steps);
    uint64_t asked_first = *first;
    uint64_t asked_end = SS_MIN(*end, steps + 1); /* What follows the last step() is a step too. */
    widen(selection, first, end);
    *end = SS_MIN(*end, steps + 1);
    if (*first != asked_first || *end != asked_end)
        ss_report_warn(selection->report,
                       ss_report_format(selection->report,
                                        "steps were merged to bound the recording, so this "
                                        "covers steps %llu:%llu",
                                        (unsigned long long)*first, (unsigned long long)*end));
    return SS_OK;
}

/* --phase may name an episode, which is one step of a phase. */
static void choose_episode(ss_selection *selection) {
    SS_EACH (episode, selection->profile->episodes) {
        if (selection->query->phase && ss_equal(episode->name, selection->query->phase)) {
            selection->phase = episode->phase;
            selection->first_step = SS_MAX(selection->first_step, episode->step);
            selection->end_step = SS_MIN(selection->end_step, episode->step + 1);
            return;
        }
    }
}

ss_status ss_cut(ss_selection *selection, ss_error *err) {
    const ss_profile *profile = selection->profile;
    const ss_query *query = selection->query;
    uint64_t first = query->first_step;
    uint64_t end = query->has_steps ? query->end_step : UINT64_MAX;
    selection->phase = query->phase;
    ss_status status = query->has_steps ? choose_steps(selection, &first, &end, err) : SS_OK;
    if (status != SS_OK)
        return status;
    selection->first_step = first;
    selection->end_step = end;
    choose_episode(selection);
    ss_cut_timelines(selection);
    bool has_phase = false;
    SS_EACH (slice, profile->slices) {
        has_phase |= in_phase(selection, slice->phase);
        if (!ss_cut_covers(selection, slice->phase, slice->first))
            continue;
        ss_selected *node = &selection->nodes[slice->node];
        bool sampled = profile->nodes.at[slice->node].kind == SS_NODE_SAMPLE;
        int64_t *a = sampled ? &node->self.running : &node->count;
        int64_t *b = sampled ? &node->self.waiting : &node->total.time;
        *a = ss_add(*a, slice->a);
        *b = ss_add(*b, slice->b);
    }
    if (query->phase && !has_phase)
        return refuse_phase(selection, err);
    if (query->has_steps) {
        ss_report_fact(selection->report, "first_step", ss_whole((int64_t)first));
        ss_report_fact(selection->report, "end_step", ss_whole((int64_t)end));
    }
    SS_EACH (process, profile->processes)
        if (process->history_partial)
            ss_report_warn(selection->report,
                           ss_report_format(selection->report,
                                            "part of the step and phase history of %s is missing, "
                                            "so its figures here may be too low",
                                            process->name));
    return SS_OK;
}
