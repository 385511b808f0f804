/* The profile: what every reader fills and every analysis reads. Times are nanoseconds. Tables
 * refer to each other by index, and all text is valid UTF-8, interned, so equal text is one
 * pointer. NULL text is unknown. */
#ifndef SS_MODEL_PROFILE_H
#define SS_MODEL_PROFILE_H

#include <stepscope/profile.h>

#include "base/error.h"
#include "base/histogram.h"
#include "base/strtab.h"

typedef enum { SS_KIND_TIMER, SS_KIND_FUNCTION, SS_KIND_MARKER } ss_frame_kind;

typedef struct {
    const char *name, *file;
    uint32_t line; /* 0 if unknown */
    ss_frame_kind kind;
} ss_frame;

/* A histogram without the empty buckets at its ends. */
typedef struct {
    uint64_t not_min, max;
    uint32_t first, count;
    uint64_t buckets[];
} ss_durations;

typedef enum {
    SS_STATE_FINISHED,
    SS_STATE_RUNNING,
    SS_STATE_KILLED,
    SS_STATE_UNFINISHED, /* running or killed, on a machine that we cannot see */
} ss_state;

typedef struct {
    const char *label; /* what the job called it */
    const char *role;  /* the label, program or rank */
    const char *name;  /* the role, made unique in its input */
    const char *host, *command, *runtime;
    uint32_t input, pid, parent_pid, rate;
    int32_t rank; /* -1 if none */
    uint64_t birth;
    ss_state state;
    bool has_parent;
    bool folded;          /* it stands for `members` exited processes */
    bool history_partial; /* its slices stop short of its end */
    int64_t members, started /* real time */, wall, samples, dropped, steps;
    const ss_durations *step_times;
} ss_process;

typedef struct {
    uint32_t process, root, thread;
    const char *label;
    bool main;    /* the first thread of its process */
    bool primary; /* its time is the profile's wall time; the other tracks are parallel to it */
} ss_track_info;

typedef enum { SS_NODE_TRACK, SS_NODE_TIMER, SS_NODE_SAMPLE } ss_node_kind;

/* Measured and sampled time are kept apart. Tracks and timers have a count and a measured total;
 * samples, which hang below them, have running and waiting self time. A parent precedes its
 * children. */
typedef struct {
    uint32_t parent, track, frame; /* a track's root has no parent or frame */
    uint32_t line;
    ss_node_kind kind;
    bool parallel; /* its time does not add into its parent's */
    bool outer;    /* a frame that was already running when its timer opened */
    bool open;
    int64_t count, measured, open_for;
    int64_t running, waiting;
    const ss_durations *durations;
} ss_node;

/* The part of a node that fell in one phase and in steps first to first + 2^level. */
typedef struct {
    uint32_t node, level;
    const char *phase;
    uint64_t first;
    int64_t a, b; /* count and measured, or running and waiting */
} ss_slice;

typedef struct {
    const char *name;
    int64_t count, set_at /* real time */;
    double value, min, max;
} ss_gauge_info;

typedef struct {
    const char *key, *value;
} ss_note_info;

typedef struct {
    const char *file, *text;
    uint32_t line;
} ss_source_line;

typedef struct {
    int64_t span; /* from its first process's start to its last one's end */
} ss_input;

typedef SS_VEC(const char *) ss_texts;

struct ss_profile {
    ss_strtab texts;
    ss_arena arena;
    SS_VEC(ss_input) inputs;
    SS_VEC(ss_process) processes;
    SS_VEC(ss_track_info) tracks;
    SS_VEC(ss_frame) frames;
    SS_VEC(ss_node) nodes;
    SS_VEC(ss_slice) slices;
    SS_VEC(ss_gauge_info) gauges;
    SS_VEC(ss_note_info) notes;
    SS_VEC(ss_source_line) sources;
    ss_texts warnings;
    ss_texts absorbed; /* names of files whose contents another file includes */
    ss_map frame_index, gauge_index, note_index, source_index;
    bool out_of_memory; /* Once set, additions may have been lost: check it when reading ends. */
};

ss_profile *ss_profile_new(void);

/* Like SS_PUSH, but remembers a failure. */
#define SS_PROFILE_PUSH(profile, table)                                                            \
    ((__typeof__((profile)->table.at))ss_profile_checked(profile, SS_PUSH((profile)->table)))
void *ss_profile_checked(ss_profile *profile, void *allocated);

const char *ss_profile_text(ss_profile *profile, const char *text);
const char *ss_profile_format(ss_profile *profile, const char *format, ...) SS_PRINTF(2, 3);
void ss_profile_warn(ss_profile *profile, const char *format, ...) SS_PRINTF(2, 3);

/* These take interned text. Those that give an index give SS_NONE when out of memory. */
uint32_t ss_profile_frame(ss_profile *profile, ss_frame frame);
uint32_t ss_profile_node(ss_profile *profile, ss_node node);
/* Adds the track and its root node, and gives the root. */
uint32_t ss_profile_track(ss_profile *profile, ss_track_info track);
void ss_profile_gauge(ss_profile *profile, ss_gauge_info gauge); /* merges by name */
void ss_profile_note(ss_profile *profile, ss_note_info note);    /* the first of a key stands */
void ss_profile_add_source(ss_profile *profile, ss_source_line source);
const char *ss_profile_source(const ss_profile *profile, const char *file, uint32_t line);

/* NULL if the histogram is empty. */
const ss_durations *ss_profile_durations(ss_profile *profile, const ss_histogram *histogram);
void ss_durations_add(ss_histogram *into, const ss_durations *durations);

/* Ends an input whose processes start at `first`: names them and picks the primary tracks. */
void ss_profile_end_input(ss_profile *profile, uint32_t first);

#endif
