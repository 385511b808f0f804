/* Any JSON file: see dialect.h. */
#include "read/dialect.h"

static const ss_dialect *const dialects[] = {&ss_dialect_chrome, &ss_dialect_speedscope,
                                             &ss_dialect_timers};

enum { DIALECTS = SS_COUNT(dialects), CHROME = 0 };

static const char *past_space(const char *text) {
    return text + strspn(text, " \t\r\n");
}

/* JSON that was pasted from a page may have a code fence or a comment above it. */
static const char *past_preamble(const char *text) {
    text = past_space(text);
    while (ss_starts_with(text, "```") || ss_starts_with(text, "//") || *text == '#')
        text = past_space(text + strcspn(text, "\r\n"));
    return text;
}

/* Whether the text is a job's log, with an object on each line. */
static bool is_log(const char *first) {
    static const char *const ours[] = {"\"ph\"", "\"traceEvents\"", "\"children\"", "\"profiles\"",
                                       "\"self\""};
    size_t size = strcspn(first, "\r\n");
    for (size_t i = 0; i < SS_COUNT(ours); i++)
        if (memmem(first, size, ours[i], strlen(ours[i])))
            return false;
    const char *next = past_space(first + size);
    return *first == '{' && first[size - 1] == '}' && *next && *next != ',' && *next != '}';
}

/* A line of folded stacks may start with a bracket too. */
static bool sniff(const ss_source *source) {
    const char *first = past_preamble(source->head);
    if (is_log(first))
        return false;
    if (*first != '{' && *first != '[')
        return first == source->head + SS_SOURCE_HEAD;
    const char *second = past_space(first + 1);
    return second == source->head + source->head_size ||
           (*second && strchr(*first == '{' ? "\"}" : "{]", *second));
}

const char *ss_document_text(const ss_document *document) {
    ss_json_value value = ss_json_take(document->json);
    char text[SS_NAME_MOST];
    ss_json_decode(value, text, sizeof text);
    bool unknown =
        value.type == SS_JSON_OTHER || (value.type == SS_JSON_WORD && ss_json_is(value, "null"));
    return unknown ? NULL : ss_profile_text(document->profile, text);
}

/* Some tools write one event to a line, with nothing around them. */
static bool is_bare_event(const ss_json *json) {
    ss_json ahead = *json; /* It stays within the text that is there. */
    ss_repairs ignored = {0};
    ahead.source = NULL;
    ahead.low_water = ahead.end;
    ahead.repairs = &ignored;
    ss_json_value key;
    SS_JSON_MEMBERS (&ahead, &key) {
        if (ss_json_is(key, "ph") || ss_json_is(key, "traceEvents") || ss_json_is(key, "profiles"))
            return ss_json_is(key, "ph");
        ss_json_take(&ahead);
    }
    return false;
}

static void read_members(ss_json *json, ss_document **documents) {
    ss_json_value key;
    while (!documents[CHROME]->ended && ss_json_member(json, &key)) {
        size_t taker = 0;
        while (taker < DIALECTS && !dialects[taker]->member(documents[taker], key))
            taker++;
        if (taker == DIALECTS)
            ss_json_take(json);
    }
}

/* PyTorch writes what users give it into the trace's header as it comes. */
static bool skip_to_events(ss_json *json) {
    static const char key[] = "\"traceEvents\"";
    const char *at = memmem(json->text, (size_t)(json->end - json->text), key, sizeof key - 1);
    if (!at)
        return false;
    ss_repair(json->repairs, json->fault_offset, "what precedes the events is not JSON",
              "it is skipped");
    ss_json_restart(json, at);
    json->in_object[json->depth = 1] = json->fresh = true;
    return true;
}

static void read_document(ss_json *json, ss_document **documents) {
    json->at = past_preamble(json->at);
    if (*json->at == '[' || is_bare_event(json)) {
        ss_chrome_events(documents[CHROME]);
    } else if (*json->at != '{') {
        ss_json_fail(json, json->at, SS_JSON_BAD, "expected a JSON object or array");
    } else {
        ss_json_enter(json, '{');
        read_members(json, documents);
        if (json->fault == SS_JSON_BAD && !documents[CHROME]->found && skip_to_events(json))
            read_members(json, documents);
    }
    if (!documents[CHROME]->ended && ss_json_peek(json) && !ss_starts_with(json->at, "```"))
        ss_repair(json->repairs, ss_json_place(json, json->at), "text follows the end of the JSON",
                  "all the rest of the file is ignored");
}

static ss_status finish(ss_json *json, ss_document **documents, ss_error *err) {
    size_t which = 0;
    while (which < DIALECTS && !documents[which]->found)
        which++;
    if (which < DIALECTS && json->fault == SS_JSON_CUT)
        ss_repair(json->repairs, json->fault_offset, "the file is cut short",
                  "what precedes the cut is read");
    else if (which == CHROME && json->fault == SS_JSON_BAD)
        ss_repair(json->repairs, json->fault_offset, "what follows the events is not JSON",
                  "it is ignored");
    else if (which == CHROME && json->fault == SS_JSON_REFUSED)
        ss_repair(json->repairs, json->fault_offset,
                  "what follows the events is too long or too deep", "it is ignored");
    else if (json->fault)
        return ss_json_outcome(json, json->source->path, err);
    if (which == DIALECTS)
        return ss_fail_unknown(json->source,
                               "this JSON is no trace (traceEvents), speedscope profile (profiles) "
                               "or tree of timers (children)",
                               err);
    return dialects[which]->finish(documents[which], err);
}

static ss_status read_json(ss_source *source, ss_profile *profile, ss_error *err) {
    ss_json json = {0};
    ss_document *documents[DIALECTS];
    bool ready = true;
    for (size_t i = 0; i < DIALECTS; i++) {
        documents[i] = calloc(1, dialects[i]->size);
        ready = ready && documents[i];
        if (documents[i])
            *documents[i] = (ss_document){.json = &json, .profile = profile};
    }
    if (ready) {
        ss_json_stream(&json, source);
        read_document(&json, documents);
    }
    ss_json_free(&json);
    ss_status status =
        ready && !profile->out_of_memory ? finish(&json, documents, err) : ss_fail_memory(err);
    for (size_t i = 0; i < DIALECTS; i++) {
        if (documents[i])
            dialects[i]->free(documents[i]);
        free(documents[i]);
    }
    return status;
}

const ss_importer ss_importer_json = {.sniff = sniff, .read = read_json};
