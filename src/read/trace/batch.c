/* A block of a trace's events: the commas between them, and finding the next after a broken one. */
#include "read/trace/events.h"

enum { NEAR_TRIES = 8 };

/* Takes an event and sees what follows it. If it cannot, nothing has been added. */
static bool try_event(ss_batch *batch, const char *start, bool must_be_event) {
    ss_json *json = &batch->json;
    uint32_t events = batch->events.count;
    int64_t latest = batch->latest;
    batch->pending.count = 0;
    ss_json_restart(json, start);
    bool is_event = ss_event_parse(batch);
    char next = ss_json_peek(json);
    bool ends = next == ',' || next == ']' || next == '{' || (json->last && !next);
    if (!ends || (must_be_event && !is_event))
        ss_json_fail(json, json->at, SS_JSON_BAD, "expected a comma or ] after this event");
    if (json->fault) {
        batch->events.count = events;
        batch->latest = latest;
    } else if (batch->pending.count) {
        ss_repairs_merge(&batch->repairs, &batch->pending);
    }
    batch->parsed += is_event && !json->fault;
    return !json->fault;
}

static bool is_refused(const ss_batch *batch) {
    return batch->json.fault == SS_JSON_REFUSED;
}

/* Takes the next sound event after a broken one, whose own objects must not pass for it. Once
 * several tries have failed, each starts where the last did fail, so that time stays linear. */
static bool find_event(ss_batch *batch, const char *broken) {
    ss_json *json = &batch->json;
    const char *at = broken + 1;
    for (unsigned tries = 0; (at = memchr(at, '{', (size_t)(json->end - at))); tries++) {
        if (try_event(batch, at, true))
            return true;
        if (is_refused(batch) || (json->fault == SS_JSON_CUT && !json->last))
            return false;
        const char *failed = json->text + (json->fault_offset - json->offset);
        at = tries < NEAR_TRIES ? at + 1 : SS_MAX(at + 1, failed);
    }
    return false;
}

/* For an event that could not be taken. False if the batch ends here. */
static bool mend(ss_batch *batch, const char *start) {
    ss_json *json = &batch->json;
    bool cut = json->fault == SS_JSON_CUT;
    size_t place = json->fault_offset;
    bool found = !is_refused(batch) && (json->last || !cut) && find_event(batch, start);
    if (found) {
        const char *after = json->at;
        ss_json_restart(json, start);
        bool kept = ss_event_salvage(batch);
        ss_json_restart(json, after);
        ss_repair(&batch->repairs, cut ? ss_json_place(json, start) : place,
                  kept ? "an event's args are not JSON" : "an event is not JSON",
                  kept ? "the rest of it is read" : "it is left out");
        return true;
    }
    batch->stop = start;
    batch->ending = is_refused(batch) ? SS_BATCH_FAILED
                    : json->last      ? SS_BATCH_ENDED
                                      : SS_BATCH_GOES_ON;
    if (batch->ending == SS_BATCH_ENDED &&
        (cut || !memchr(start, '}', (size_t)(json->end - start))))
        ss_repair(&batch->repairs, ss_json_place(json, start),
                  "the file is cut short in this event", "those before it are read");
    else if (batch->ending == SS_BATCH_ENDED)
        ss_repair(&batch->repairs, place, "an event is not JSON, and no sound one follows",
                  "those before it are read");
    return false;
}

/* Where more events start, if a bracket that seems to end them is followed by some; else NULL. */
static const char *past_stray_bracket(const ss_json *json, const char *bracket) {
    const char *at = ss_json_past_space(json, bracket + 1);
    if (*at == ',' || *at == '[')
        at = ss_json_past_space(json, at + 1);
    return *at == '{' ? at : NULL;
}

void ss_batch_parse(ss_batch *batch) {
    ss_json *json = &batch->json;
    batch->events.count = 0;
    batch->repairs.count = batch->parsed = 0;
    batch->latest = -SS_TIME_MOST;
    json->repairs = &batch->pending;
    for (bool after_comma = true; !batch->out_of_memory;) {
        char next = ss_json_peek(json);
        const char *at = json->at;
        if (next == ']' && past_stray_bracket(json, at)) {
            ss_repair(&batch->repairs, ss_json_place(json, at),
                      "events go on after their closing bracket", "they are read too");
            json->at = past_stray_bracket(json, at);
            after_comma = true;
            continue;
        }
        if (at == json->end || next == ']') {
            if (next && after_comma)
                ss_repair(&batch->repairs, ss_json_place(json, at),
                          "a comma precedes a closing bracket", "it is ignored");
            batch->stop = at + (next == ']');
            batch->ending = next ? SS_BATCH_CLOSED : json->last ? SS_BATCH_ENDED : SS_BATCH_GOES_ON;
            return;
        }
        if (next == ',' ? after_comma : next == '{' && !after_comma && batch->in_array)
            ss_repair(&batch->repairs, ss_json_place(json, at),
                      "events do not have one comma between them", "they are read as if they did");
        after_comma = next == ',';
        if (after_comma)
            json->at++;
        else if (!try_event(batch, at, false) && !mend(batch, at))
            return;
    }
}

void ss_batch_free(ss_batch *batch) {
    ss_json_free(&batch->json);
    ss_strtab_free(&batch->texts);
    ss_map_free(&batch->thread_index);
    free(batch->events.at);
    free(batch->names.at);
    free(batch->threads.at);
}
