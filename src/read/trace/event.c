/* What one event of a Chrome trace means. */
#include <math.h>

#include "base/hash.h"
#include "read/trace/event_fields.h"
#include "read/trace/events.h"

#define LINK_MOST (SS_TAG_MOST >> 1)

static uint32_t intern_text(ss_batch *batch, const char *text, size_t size) {
    uint32_t id = ss_strtab_add(&batch->texts, text, size);
    batch->out_of_memory |= id == SS_NONE;
    return id;
}

static __attribute__((noinline)) uint32_t intern_decoded(ss_batch *batch, ss_json_value value) {
    char text[SS_NAME_MOST];
    return intern_text(batch, text, ss_json_decode(value, text, sizeof text));
}

static uint32_t intern(ss_batch *batch, ss_json_value value) {
    bool as_it_is = value.type <= SS_JSON_PLAIN && value.size < SS_NAME_MOST;
    return as_it_is ? intern_text(batch, value.at, value.size) : intern_decoded(batch, value);
}

/* Short text is its own key. No valid text's eighth byte is 0xff. */
static inline uint64_t key_of(ss_batch *batch, ss_json_value value) {
    if (value.size >= 8 || value.type > SS_JSON_PLAIN)
        return ~(uint64_t)intern(batch, value);
    uint64_t word;
    memcpy(&word, value.at, sizeof word);
    return word & ~(UINT64_MAX << 8 * value.size);
}

static uint32_t thread_of(ss_batch *batch, const ss_event_fields *in) {
    uint64_t pid = key_of(batch, in->pid);
    uint64_t tid = key_of(batch, in->tid);
    uint32_t *recent =
        &batch->recent_threads[ss_hash_word(pid, tid << 1) % SS_COUNT(batch->recent_threads)];
    if (*recent < batch->threads.count && batch->threads.at[*recent].pid_key == pid &&
        batch->threads.at[*recent].tid_key == tid)
        return *recent;
    *recent = ss_map_get(&batch->thread_index, pid, tid);
    if (*recent != SS_NONE)
        return *recent;
    ss_event_thread *added = SS_PUSH(batch->threads);
    if (added)
        *added =
            (ss_event_thread){pid, tid, intern(batch, in->pid), intern(batch, in->tid), SS_NONE};
    batch->out_of_memory |=
        !added || !ss_map_put(&batch->thread_index, pid, tid, batch->threads.count - 1);
    return batch->threads.count - 1;
}

static void add(ss_batch *batch, const ss_event_fields *in, ss_event event) {
    event.thread = thread_of(batch, in);
    if (SS_LIKELY(batch->events.count < batch->events.capacity))
        batch->events.at[batch->events.count++] = event;
    else if (SS_PUSH(batch->events))
        batch->events.at[batch->events.count - 1] = event;
    else
        batch->out_of_memory = true;
}

/* The role that PyTorch's profiler, of any age, means by a category. SS_ROLES for what takes no
 * time of its own: the whole trace, a device's copy of an annotation, a device waiting for another.
 */
static ss_role role_of(ss_json_value category) {
    if (ss_json_is(category, "cpu_op") || ss_json_is(category, "Operator"))
        return SS_ROLE_OP;
    if (ss_json_is(category, "user_annotation"))
        return SS_ROLE_ANNOTATION;
    if (ss_json_is(category, "python_function"))
        return SS_ROLE_PYTHON;
    if (ss_json_is(category, "cuda_runtime") || ss_json_is(category, "cuda_driver") ||
        ss_json_is(category, "Runtime") || ss_json_is(category, "xpu_runtime") ||
        ss_json_is(category, "mtia_runtime"))
        return SS_ROLE_LINKED;
    if (ss_json_is(category, "kernel") || ss_json_is(category, "gpu_memcpy") ||
        ss_json_is(category, "gpu_memset") || ss_json_is(category, "Kernel") ||
        ss_json_is(category, "Memcpy") || ss_json_is(category, "Memset") ||
        ss_json_is(category, "cuda_profiler_range") || ss_json_is(category, "mtia_ccp_events"))
        return SS_ROLE_KERNEL;
    return ss_json_is(category, "gpu_user_annotation") || ss_json_is(category, "cuda_sync")
               ? SS_ROLES
               : SS_ROLE_PLAIN;
}

static uint64_t link_of(ss_json_value value) {
    int64_t link;
    if (!value.size || value.type == SS_JSON_WORD)
        return 0;
    if (!ss_json_scaled(value, 0, &link))
        link = (int64_t)ss_hash_bytes(0, value.at, value.size);
    return link == -1 ? 0 : ((uint64_t)link & LINK_MOST) + 1;
}

/* PyTorch numbers a step in its name, and JAX in its args. */
static void find_step(ss_event_fields *in, ss_event *event) {
    static const char prefix[] = "ProfilerStep#";
    static const char merged[] = "ProfilerStep*";
    uint32_t size = sizeof prefix - 1;
    bool named = in->name.size > size && memcmp(in->name.at, prefix, size) == 0;
    ss_json_value text =
        named ? (ss_json_value){in->name.at + size, in->name.size - size, SS_JSON_PLAIN} : in->step;
    int64_t number;
    if (!text.size || !ss_json_scaled(text, 0, &number) || number < 0 || number > INT32_MAX)
        return;
    if (named)
        in->name = (ss_json_value){merged, size, SS_JSON_PLAIN};
    event->role = SS_ROLE_STEP;
    event->tag = (uint64_t)number;
}

/* For a span, or the begin or end of one. */
static void add_timed(ss_batch *batch, ss_event_fields *in, ss_event event) {
    ss_role role = role_of(in->category);
    if (role == SS_ROLES || (ss_json_is(in->category, "Trace") && ss_json_is_string(in->pid) &&
                             (ss_json_is(in->pid, "Spans") || ss_json_is(in->pid, "Traces"))))
        return;
    event.from_viztracer = ss_json_is(in->category, "fee") || ss_json_is(in->category, "FEE");
    if (role == SS_ROLE_PLAIN &&
        (event.from_viztracer || (!in->category.size && *in->name.at == '$')))
        role = SS_ROLE_PYTHON; /* JAX's start with a dollar. */
    event.tag = in->offset;
    if (event.role != SS_ROLE_END) {
        event.role = (uint8_t)(in->link.size && role == SS_ROLE_PLAIN ? SS_ROLE_LINKED : role);
        if (event.role >= SS_ROLE_LINKED)
            event.tag = link_of(in->link);
        else
            find_step(in, &event);
    }
    if (in->name.type == SS_JSON_WORD) /* null */
        in->name.size = 0;
    event.name = intern(batch, in->name);
    add(batch, in, event);
}

static void add_span(ss_batch *batch, ss_event_fields *in, ss_event event) {
    int64_t duration = 0;
    bool given = in->duration.size && in->duration.type != SS_JSON_WORD;
    bool sound = given && ss_json_scaled(in->duration, 3, &duration);
    if (!given || duration == -SS_MICROSECOND) { /* Both are how Chrome says unfinished. */
        event.end = SS_UNENDED;
    } else if (sound && duration >= 0 && event.start + duration <= SS_TIME_MOST) {
        event.end = event.start + duration;
    } else {
        ss_repair(&batch->pending, in->offset, "an event's dur is negative, too large or no number",
                  "it is left out");
        return;
    }
    add_timed(batch, in, event);
}

/* Goes back over the args. Their faults have been counted already. */
static void add_from_args(ss_batch *batch, const ss_event_fields *in, ss_event event,
                          void (*use)(ss_batch *, const ss_event_fields *, ss_event, ss_json_value,
                                      ss_json_value)) {
    ss_json *json = &batch->json;
    if (!in->args)
        return;
    const char *after = json->at;
    ss_repairs again = {0};
    json->repairs = &again;
    json->in_object[json->depth = 1] = true;
    json->at = in->args;
    ss_json_value key;
    SS_JSON_MEMBERS (json, &key)
        use(batch, in, event, key, ss_json_take(json));
    json->repairs = &batch->pending;
    ss_json_restart(json, after);
}

/* A series is called "name", "name id", "name.key" or "name id.key". */
static void add_counter(ss_batch *batch, const ss_event_fields *in, ss_event event,
                        ss_json_value key, ss_json_value value) {
    enum { PART_MOST = 1024 };
    event.value = ss_json_real(value);
    if (isnan(event.value))
        return;
    char name[3 * PART_MOST];
    size_t size = ss_json_decode(in->name, name, PART_MOST);
    if (in->id.size) {
        name[size++] = ' ';
        size += ss_json_decode(in->id, name + size, PART_MOST);
    }
    bool repeats = key.size == in->name.size && memcmp(key.at, in->name.at, key.size) == 0;
    if (key.size && !repeats && !ss_json_is(key, "value")) {
        name[size] = '.';
        size += size > 0;
        size += ss_json_decode(key, name + size, PART_MOST);
    }
    event.name = intern_text(batch, name, size);
    add(batch, in, event);
}

static void add_name(ss_batch *batch, const ss_event_fields *in, ss_event event, ss_json_value key,
                     ss_json_value value) {
    if (!value.size || !ss_json_is(key, event.kind == SS_EVENT_PROCESS_LABEL ? "labels" : "name"))
        return;
    event.name = intern(batch, value);
    add(batch, in, event);
}

static void add_metadata(ss_batch *batch, const ss_event_fields *in) {
    static const char *const names[] = {"process_name", "process_labels", "thread_name"};
    for (size_t i = 0; i < SS_COUNT(names); i++)
        if (ss_json_is(in->name, names[i]))
            add_from_args(batch, in, (ss_event){.kind = (uint8_t)(SS_EVENT_PROCESS_NAME + i)},
                          add_name);
}

static void add_event(ss_batch *batch, ss_event_fields *in, char phase) {
    ss_event event = {.role = phase == 'E' || phase == 'e' || phase == 'F' ? SS_ROLE_END
                                                                           : SS_ROLE_PLAIN};
    bool timed = ss_json_scaled(in->start, 3, &event.start);
    if (timed)
        batch->latest = SS_MAX(batch->latest, event.start);
    if (phase == 's' || phase == 'f') { /* Only an event with no link of its own needs these. */
        event.kind = SS_EVENT_FLOW;
        event.tag = ss_json_is(in->category, "ac2g") || ss_json_is(in->category, "async_gpu")
                        ? link_of(in->id)
                        : 0;
        if (timed && event.tag)
            add(batch, in, event);
    } else if (phase != 'X' && !strchr("BEbeSFC", phase)) {
        return; /* Instants, samples and objects take no time. */
    } else if (!timed) {
        ss_repair(&batch->pending, in->offset,
                  "an event's ts is missing, no number, or too large for microseconds",
                  "it is left out");
    } else if (phase == 'X') {
        add_span(batch, in, event);
    } else if (phase == 'C') {
        event.kind = SS_EVENT_COUNTER;
        add_from_args(batch, in, event, add_counter);
    } else if (phase == 'B' || phase == 'E') {
        event.kind = SS_EVENT_EDGE;
        add_timed(batch, in, event);
    } else {
        event.kind = SS_EVENT_TASK_EDGE;
        uint64_t task = ss_hash_bytes(in->is_global, in->category.at, in->category.size);
        task = ss_hash_bytes(task, in->scope.at, in->scope.size);
        event.end = (int64_t)ss_hash_bytes(task, in->id.at, in->id.size);
        event.is_global = in->is_global;
        add_timed(batch, in, event);
    }
}

bool ss_event_parse(ss_batch *batch) {
    ss_json *json = &batch->json;
    ss_event_fields in;
    ss_take_fields(json, &in);
    if (json->fault || in.phase.size != 1 || in.phase.type != SS_JSON_PLAIN) {
        if (!json->fault &&
            (in.name.size || in.start.size || json->text[in.offset - json->offset] != '{'))
            ss_repair(&batch->pending, in.offset, "an event has no phase (ph)", "it is left out");
        return false;
    }
    if (*in.phase.at == 'M')
        add_metadata(batch, &in);
    else
        add_event(batch, &in, *in.phase.at);
    return true;
}

bool ss_event_salvage(ss_batch *batch) {
    ss_event_fields in;
    ss_take_fields(&batch->json, &in);
    bool whole = ss_json_is(in.phase, "X") && in.args && batch->json.fault == SS_JSON_BAD;
    const ss_json_value needed[] = {in.name, in.pid, in.tid, in.start, in.duration};
    for (size_t i = 0; i < SS_COUNT(needed); i++)
        whole = whole && needed[i].size && needed[i].at < in.args;
    if (whole)
        add_event(batch, &in, 'X');
    return whole;
}
