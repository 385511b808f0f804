/* A Chrome trace's events, parsed a block at a time. A batch shares nothing, so threads can each
 * fill one; what its events mean is settled afterwards, in the file's order. */
#ifndef SS_READ_EVENTS_H
#define SS_READ_EVENTS_H

#include "base/json.h"
#include "read/trace/timeline.h"

typedef enum {
    SS_EVENT_SPAN,
    SS_EVENT_EDGE,      /* a begin or an end */
    SS_EVENT_TASK_EDGE, /* the same, of an async task */
    SS_EVENT_FLOW,      /* from a launch to its kernel */
    SS_EVENT_COUNTER,
    SS_EVENT_PROCESS_NAME,
    SS_EVENT_PROCESS_LABEL,
    SS_EVENT_THREAD_NAME,
} ss_event_kind;

typedef struct {
    int64_t start;
    union {
        int64_t end; /* for a task, its id */
        double value;
    };
    uint64_t tag;
    uint32_t name, thread; /* in the batch's own tables */
    uint8_t kind, role;
    bool from_viztracer;
    bool is_global; /* a task whose id means the same in every process */
} ss_event;

typedef struct {
    uint64_t pid_key, tid_key;
    uint32_t pid, tid; /* texts */
    uint32_t lane;     /* for the batch's taker; SS_NONE at first */
} ss_event_thread;

/* For the batch's taker: a name's labels, plus one, in its latest role and as an end. */
typedef struct {
    uint32_t labels[2];
    uint8_t role;
    bool from_viztracer;
} ss_event_name;

typedef enum {
    SS_BATCH_GOES_ON, /* the next block takes up from `stop` */
    SS_BATCH_CLOSED,  /* `stop` is past the array's bracket */
    SS_BATCH_ENDED,   /* the file has no more events, and no bracket */
    SS_BATCH_FAILED,  /* see the cursor */
} ss_batch_end;

/* A zeroed one is ready. Its tables last from block to block. */
typedef struct {
    ss_json json;
    SS_VEC(ss_event) events;
    bool in_array; /* or else events need no commas */
    size_t parsed; /* events of the file, each of which may be any number of those above */
    ss_repairs repairs;
    ss_repairs pending; /* of the event being parsed, which may yet fail */
    ss_batch_end ending;
    const char *stop;
    int64_t latest; /* time of any event */

    ss_strtab texts;
    SS_VEC(ss_event_name) names; /* like the texts, but only as far as the taker has made it */
    SS_VEC(ss_event_thread) threads;
    ss_map thread_index;
    uint32_t recent_threads[64]; /* by hash */
    bool out_of_memory;
} ss_batch;

/* Parses the cursor's block, which starts where an event may. */
void ss_batch_parse(ss_batch *batch);
void ss_batch_free(ss_batch *batch);

/* Parses the value at the cursor and adds what it means to the batch. It may have added something
 * even if the cursor then has a fault. False if it has no phase, and so is no event. */
bool ss_event_parse(ss_batch *batch);
/* For one that has failed: adds it, and gives true, if the fault is in args that follow the rest.
 */
bool ss_event_salvage(ss_batch *batch);

/* Reads an array's events, from after its bracket, and hands each batch to `take`: in order, one at
 * a time, on any thread. `take` gives false when out of memory. If the array is `*closed`, the
 * source is left after it. */
ss_status ss_read_events(ss_source *source, const ss_settings *settings, bool in_array,
                         bool (*take)(void *context, ss_batch *batch), void *context, bool *closed,
                         ss_error *err);

#endif
