/* A table of functions, as pstats keeps one: figures for each function, and perhaps for each of
 * its callers, but no stacks. */
#ifndef SS_READ_FUNCTIONS_H
#define SS_READ_FUNCTIONS_H

#include "read/importer.h"

/* A zeroed one is empty. Like the profile's, these functions note a failure to allocate in it. */
typedef struct {
    SS_VEC(ss_call_row) rows; /* one for each frame and caller */
    ss_map index;
    int64_t total;     /* the time that it covers, if that is more than its self times */
    bool sampled;      /* its times are from samples */
    const char *phase; /* NULL if it is the whole run */
    uint64_t step;     /* only with a phase */
} ss_functions;

/* Takes interned text. pstats' stand-ins for no file, "~" and "", become NULL. */
uint32_t ss_function_frame(ss_profile *profile, const char *file, int64_t line, const char *name);
/* Adds to the row with the same frame and caller, if there is one. */
void ss_functions_add(ss_profile *profile, ss_functions *table, ss_call_row row);
ss_call_row *ss_functions_find(const ss_functions *table, uint32_t frame, uint32_t caller);
int64_t ss_functions_time(const ss_functions *table);
void ss_functions_free(ss_functions *table);

/* Adds a process with one track, named after `path`, and gives the track's root. */
uint32_t ss_functions_track(ss_profile *profile, const char *format, const char *path);
/* Adds the table to that track: its rows, its tree and, if it has a phase, their slices. */
void ss_functions_store(ss_profile *profile, uint32_t root, const ss_functions *table);
/* The tree and slices alone. */
void ss_estimate_tree(ss_profile *profile, uint32_t root, const ss_functions *table);

/* Fills an empty table from text: print_stats' output, a pasted table or CSV. */
ss_status ss_read_function_table(ss_source *source, ss_profile *profile, ss_functions *table,
                                 ss_error *err);
/* Stores a file's table as a process, in the phase or episode that the file's name gives. */
void ss_store_lone_table(ss_profile *profile, const char *path, ss_functions *table);

#endif
