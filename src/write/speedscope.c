/* speedscope's own JSON. A track whose spans nest is an evented profile. Every other lane is a
 * sampled one, with a sample for each stack that weighs its self time. */
#include "write/convert.h"
#include "write/flame.h"

typedef struct {
    const ss_selection *selection;
    FILE *out;
    ss_flame flame;
    int64_t base;
    uint32_t *numbers;    /* by frame, its place among those written, plus one */
    SS_VEC(ss_span) open; /* outermost first */
    const char *comma;    /* for before the next event */
    size_t profiles;
} writer;

static bool keeps(const writer *to, const ss_track_info *track, ss_span *span) {
    return to->selection->nodes[span->node].kept && ss_select_span(to->selection, track, span);
}

static void put_frames(writer *to) {
    const ss_profile *profile = to->selection->profile;
    uint32_t count = 0;
    for (uint32_t i = 0; i < profile->nodes.count; i++) {
        const ss_selected *node = &to->selection->nodes[i];
        if (!node->kept || node->hidden || node->frame == SS_NONE || to->numbers[node->frame])
            continue;
        const ss_frame *frame = &profile->frames.at[node->frame];
        fputs(count ? ",\n{\"name\":" : "\n{\"name\":", to->out);
        to->numbers[node->frame] = ++count;
        ss_json_text(to->out, frame->name);
        if (frame->file) {
            fputs(",\"file\":", to->out);
            ss_json_text(to->out, frame->file);
        }
        if (frame->line)
            fprintf(to->out, ",\"line\":%u", frame->line);
        fputc('}', to->out);
    }
}

static void start_profile(writer *to, const char *type, const ss_flame_lane *lane, int64_t start,
                          int64_t end) {
    fprintf(to->out, "%s\n{\"type\":\"%s\",\"name\":", to->profiles++ ? "," : "", type);
    ss_json_text(to->out, lane->name);
    fprintf(to->out, ",\"unit\":\"nanoseconds\",\"startValue\":%lld,\"endValue\":%lld,",
            (long long)start, (long long)end);
}

static void put_event(writer *to, const char *start, const ss_span *span, int64_t at) {
    fputs(to->comma, to->out);
    fputs(start, to->out);
    ss_put_whole(to->out, to->numbers[to->selection->nodes[span->node].frame] - 1);
    fputs(",\"at\":", to->out);
    ss_put_whole(to->out, (uint64_t)(at - to->base));
    fputc('}', to->out);
    to->comma = ",\n";
}

/* The innermost open span, closed, if it cannot hold `next`; else NULL. NULL closes them all. Where
 * they only touch, time cannot tell, so the tree does. */
static const ss_span *close_one(writer *to, const ss_span *next) {
    const ss_span *last = to->open.count ? &to->open.at[to->open.count - 1] : NULL;
    if (!last)
        return NULL;
    if (next && next->end <= last->end &&
        (next->start < last->end ||
         to->selection->profile->nodes.at[next->node].parent == last->node))
        return NULL;
    to->open.count--;
    return last;
}

static bool open_one(writer *to, ss_span span) {
    ss_span *added = SS_PUSH(to->open);
    if (added)
        *added = span;
    to->selection->report->out_of_memory |= !added;
    return added;
}

/* Whether the track has spans to write and they nest. If so, gives the time that they cover. */
static bool nests(writer *to, const ss_track_info *track, ss_span *cover) {
    *cover = (ss_span){.start = INT64_MAX, .end = INT64_MIN};
    to->open.count = 0;
    for (size_t i = 0; !track->async && i < track->span_count; i++) {
        ss_span span = track->spans[i];
        if (!keeps(to, track, &span))
            continue;
        for (const ss_span *closed; (closed = close_one(to, &span));)
            if (closed->end > span.start)
                return false;
        if ((to->open.count && span.start < to->open.at[to->open.count - 1].start) ||
            !open_one(to, span))
            return false;
        cover->start = SS_MIN(cover->start, span.start);
        cover->end = SS_MAX(cover->end, span.end);
    }
    return cover->start <= cover->end;
}

static void put_evented(writer *to, const ss_flame_lane *lane, ss_span cover) {
    static const char opens[] = "{\"type\":\"O\",\"frame\":";
    static const char closes[] = "{\"type\":\"C\",\"frame\":";
    const ss_track_info *track = lane->track;
    if (!to->selection->is_cut)
        cover = (ss_span){.start = SS_MIN(cover.start, track->start),
                          .end = SS_MAX(cover.end, track->end)};
    start_profile(to, "evented", lane, cover.start - to->base, cover.end - to->base);
    fputs("\"events\":[", to->out);
    to->comma = "\n";
    to->open.count = 0;
    for (size_t i = 0; i < track->span_count && !ferror(to->out); i++) {
        ss_span span = track->spans[i];
        if (!keeps(to, track, &span))
            continue;
        for (const ss_span *closed; (closed = close_one(to, &span));)
            put_event(to, closes, closed, closed->end);
        if (open_one(to, span))
            put_event(to, opens, &span, span.start);
    }
    for (const ss_span *closed; (closed = close_one(to, NULL));)
        put_event(to, closes, closed, closed->end);
    fputs("]}", to->out);
}

static void put_sampled(writer *to, const ss_flame_lane *lane) {
    const ss_flame *flame = &to->flame;
    start_profile(to, "sampled", lane, 0, flame->stacks.at[lane->root].total);
    fputs("\"samples\":[", to->out);
    size_t count = 0;
    for (uint32_t at = lane->root; at != SS_NONE && !ferror(to->out);
         at = ss_stack_after(flame, at)) {
        if (!flame->stacks.at[at].self)
            continue;
        fputs(count++ ? ",\n[" : "\n[", to->out);
        for (uint32_t depth = 1; depth <= flame->stacks.at[at].depth; depth++) {
            if (depth > 1)
                fputc(',', to->out);
            ss_put_whole(to->out, to->numbers[flame->stacks.at[flame->trail[depth]].frame] - 1);
        }
        fputc(']', to->out);
    }
    fputs("],\n\"weights\":[", to->out);
    count = 0;
    for (uint32_t at = lane->root; at != SS_NONE; at = ss_stack_after(flame, at))
        if (flame->stacks.at[at].self)
            fprintf(to->out, "%s%lld", count++ ? "," : "", (long long)flame->stacks.at[at].self);
    fputs("]}", to->out);
}

/* Gives the place of the primary track's, for speedscope to show first. */
static size_t put_profiles(writer *to, bool *evented) {
    size_t primary = 0;
    bool overlaps = false;
    bool has_counts = false;
    SS_EACH (lane, to->flame.lanes) {
        bool *done = &evented[lane->track - to->selection->profile->tracks.at];
        if (*done) /* Its parallel work was among its spans. */
            continue;
        if (lane->track->primary && !lane->parallel)
            primary = to->profiles;
        ss_span cover;
        *done = nests(to, lane->track, &cover);
        if (*done) {
            put_evented(to, lane, cover);
            continue;
        }
        put_sampled(to, lane);
        overlaps |= lane->track->span_count && (lane->track->async || cover.start <= cover.end);
        for (uint32_t at = lane->root; at != SS_NONE; at = ss_stack_after(&to->flame, at))
            has_counts |= to->flame.stacks.at[at].counted;
    }
    if (overlaps)
        ss_report_warn(to->selection->report,
                       "speedscope cannot hold spans that overlap, so their tracks are written as "
                       "totals, without their timelines or call counts");
    else if (has_counts)
        ss_report_warn(to->selection->report,
                       "speedscope holds call counts only as a timeline, so they are left out");
    return primary;
}

void ss_write_speedscope(const ss_selection *selection, FILE *out) {
    const ss_profile *profile = selection->profile;
    ss_report *report = selection->report;
    writer to = {.selection = selection,
                 .out = out,
                 .flame = ss_flame_of(selection, false),
                 .base = ss_timeline_start(profile),
                 .numbers = ss_report_array(report, profile->frames.count, sizeof(uint32_t))};
    bool *evented = ss_report_array(report, profile->tracks.count, sizeof *evented);
    if (to.numbers && evented) {
        fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
              "\"exporter\":\"stepscope@" SS_VERSION "\",\n\"shared\":{\"frames\":[",
              out);
        put_frames(&to);
        fputs("]},\n\"profiles\":[", out);
        size_t primary = put_profiles(&to, evented);
        fprintf(out, "],\n\"activeProfileIndex\":%zu}\n", primary);
    }
    free(to.open.at);
    ss_warn_of_trees(selection);
    ss_warn_of_parallel(selection, &to.flame);
    ss_flame_free(&to.flame);
}
