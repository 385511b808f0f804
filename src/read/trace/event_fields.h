/* The fields of one event of a Chrome trace, as they stand in its text. */
#ifndef SS_READ_EVENT_FIELDS_H
#define SS_READ_EVENT_FIELDS_H

#include "base/json.h"

/* Any that the event lacks is empty. */
typedef struct {
    ss_json_value phase, name, category, pid, tid, start, duration, id, scope;
    bool is_global;           /* its id is */
    ss_json_value link, step; /* from its args */
    const char *args;         /* NULL if it has none */
    size_t offset;
} ss_event_fields;

/* Takes the value at the cursor, which is on a block. */
void ss_take_fields(ss_json *json, ss_event_fields *out);

#endif
