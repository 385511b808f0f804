/* The formats that are JSON. Which one a file is in shows only as its top object is read, so each
 * is offered every member, and the first that found itself there adds the profile. */
#ifndef SS_READ_DIALECT_H
#define SS_READ_DIALECT_H

#include "base/json.h"
#include "read/importer.h"

/* The start of each dialect's state. */
typedef struct {
    ss_json *json;
    ss_profile *profile;
    bool found;
    bool ended; /* the text has no more to read, and the dialect has said so */
} ss_document;

typedef struct {
    size_t size; /* of its state, which starts zeroed */
    /* Takes the value, and gives true, if the key is one of its own. */
    bool (*member)(ss_document *document, ss_json_value key);
    ss_status (*finish)(ss_document *document, ss_error *err);
    void (*free)(ss_document *document);
} ss_dialect;

extern const ss_dialect ss_dialect_chrome, ss_dialect_speedscope, ss_dialect_timers;

/* For a trace with no object around its events. The cursor is at the first, or at their bracket. */
void ss_chrome_events(ss_document *document);

/* Takes the next value as the profile's text. NULL if it is null, an object or an array. */
const char *ss_document_text(const ss_document *document);

#endif
