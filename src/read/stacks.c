#include "read/stacks.h"

#include "base/decimal.h"

enum { SAMPLES_MOST = 10000000 }; /* More counts than a day of samples are more likely times. */

uint32_t ss_stacks_thread(ss_profile *profile, uint32_t process, const char *label) {
    return process == SS_NONE
               ? SS_NONE
               : ss_profile_track(profile, (ss_track_info){.process = process, .label = label});
}

uint32_t ss_stacks_call(ss_profile *profile, uint32_t parent, uint32_t frame, uint32_t line) {
    return ss_profile_child(profile, (ss_node){.parent = parent,
                                               .frame = frame,
                                               .line = line,
                                               .kind = SS_NODE_TIMER,
                                               .uncounted = true,
                                               .estimated = true});
}

int64_t ss_count_unit(ss_profile *profile, const ss_source *source, int64_t counts) {
    if (profile->settings.unit)
        return profile->settings.unit;
    bool are_samples = counts <= SAMPLES_MOST;
    ss_profile_warn(profile,
                    "%s: the file's counts have no unit, so each is taken as %s; shares are right "
                    "whatever it is, and --unit sets it",
                    source->path, are_samples ? "10 ms, a sample at 100 Hz" : "1 ns");
    return are_samples ? 10 * SS_MILLISECOND : 1;
}

static bool is_main_thread(const ss_track_info *track) {
    return track->label && strstr(track->label, "MainThread");
}

ss_status ss_stacks_finish(ss_profile *profile, const ss_source *source, uint32_t first,
                           int64_t unit, ss_error *err) {
    if (profile->out_of_memory)
        return ss_fail_memory(err);
    for (uint32_t i = first; unit && i < profile->nodes.count; i++) {
        ss_u128 time = (ss_u128)profile->nodes.at[i].measured * (ss_u128)unit / SS_WEIGHT_PARTS;
        profile->nodes.at[i].measured = (int64_t)SS_MIN(time, (ss_u128)INT64_MAX);
    }
    ss_profile_sum_nodes(profile, first);
    ss_track_info *main = NULL;
    for (uint32_t i = first; i < profile->nodes.count; i++) {
        ss_node *node = &profile->nodes.at[i];
        if (node->measured > SS_TIME_MOST)
            return ss_fail(err, SS_ERR_FORMAT, source->path, SS_NO_OFFSET,
                           "its weights come to more than 146 years, which is the limit");
        if (node->kind != SS_NODE_TRACK)
            continue;
        node->count = 1;
        ss_track_info *track = &profile->tracks.at[node->track];
        int lead = main ? is_main_thread(track) - is_main_thread(main) : 1;
        if (lead > 0 || (!lead && node->measured > profile->nodes.at[main->root].measured))
            main = track;
    }
    if (!main)
        return ss_fail(err, SS_ERR_FORMAT, source->path, SS_NO_OFFSET,
                       "the profile has no samples");
    main->main = true;
    profile->processes.at[main->process].wall = profile->nodes.at[main->root].measured;
    return SS_OK;
}
