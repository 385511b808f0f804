/* Named values beside the timers: gauges, notes and the process's label. */
#include <math.h>

#include "base/text.h"
#include "record/recorder.h"

enum { NOTE_CHANGES_MOST = 256 };

static SS_VEC(ss_gauge_row) view;
static ss_map view_places;

static void update(ss_gauge_values *values, double value, int64_t real) {
    values->min = values->count && values->min < value ? values->min : value;
    values->max = values->count && values->max > value ? values->max : value;
    values->value = value;
    values->real = real;
    SS_RELEASE(values->count, values->count + 1);
}

static ss_gauge_values *viewed(ss_name name) {
    uint32_t place = ss_map_get(&view_places, name, 0);
    if (place != SS_NONE)
        return &view.at[place].values;
    ss_gauge_row *row = ss_map_put(&view_places, name, 0, view.count) ? SS_PUSH(view) : NULL;
    if (!row) {
        ss_gauges_reset(); /* Out of memory: the map may now point past the rows. */
        return NULL;
    }
    row->name = name;
    return &row->values;
}

/* The section of this type that starts with the process and this name, added if need be. */
static void *named_section(ss_session *session, ss_map *known, ss_name name, unsigned type,
                           size_t size) {
    ss_ref ref = ss_map_get(known, name, 0);
    if (ref == SS_NONE) {
        ss_ref key[] = {session->process, ss_ledger_text(&session->ledger, ss_name_text(name))};
        ref = key[1] ? ss_ledger_append(&session->ledger, type, key, sizeof key, sizeof key, size)
                     : 0;
        if (!ref || !ss_map_put(known, name, 0, ref))
            return NULL;
    }
    return ss_ledger_body(&session->ledger, ref);
}

void ss_gauge(const char *name, double value) {
    if (!name || isnan(value))
        return;
    int64_t real = ss_clock_read(CLOCK_REALTIME);
    ss_session *session = ss_lock_session();
    ss_name id = ss_name_intern(name);
    ss_gauge_values *values = viewed(id);
    if (values)
        update(values, value, real);
    ss_gauge_body *body =
        session ? named_section(session, &session->gauges, id, SS_GAUGE_VALUES, sizeof *body)
                : NULL;
    if (body)
        update(&body->values, value, real);
    ss_unlock();
}

ss_gauge_row *ss_view_gauges(size_t *count) {
    ss_lock();
    ss_gauge_row *rows = calloc(view.count + 1, sizeof *rows);
    *count = rows ? view.count : 0;
    if (*count)
        memcpy(rows, view.at, *count * sizeof *rows);
    ss_unlock();
    return rows;
}

void ss_gauges_reset(void) {
    view.count = 0;
    ss_map_free(&view_places);
}

void ss_note(ss_name key, const char *value) {
    ss_session *session = ss_lock_session();
    if (session && session->note_changes < NOTE_CHANGES_MOST) {
        ss_note_body *note = named_section(session, &session->notes, key, SS_NOTE, sizeof *note);
        ss_ref text = note ? ss_ledger_text(&session->ledger, value) : 0;
        if (text && text != note->value) {
            session->note_changes++;
            SS_RELEASE(note->value, text);
        }
    }
    ss_unlock();
}

void ss_label_process(const char *label) {
    ss_session *session = ss_lock_session();
    ss_copy_text(ss_recorder.label, sizeof ss_recorder.label, label ? label : "");
    if (session && label && *label)
        SS_RELEASE(ss_session_process(session)->label,
                   ss_ledger_text(&session->ledger, ss_recorder.label));
    ss_unlock();
}
