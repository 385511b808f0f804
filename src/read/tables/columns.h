/* The columns of a table of functions in text, and the ways in which its cells name a function. */
#ifndef SS_READ_COLUMNS_H
#define SS_READ_COLUMNS_H

#include "read/tables/cells.h"
#include "read/tables/functions.h"

enum { SS_HEADER_MOST = 4096 }; /* bytes of a header, or of a row that has none above it */

typedef enum {
    SS_COLUMN_OTHER,
    SS_COLUMN_PER_CALL,
    SS_COLUMN_NAME,
    SS_COLUMN_FILE,
    SS_COLUMN_LINE,
    SS_COLUMN_COUNT,
    SS_COLUMN_PRIMITIVE,
    SS_COLUMN_SELF,
    SS_COLUMN_TOTAL,
    SS_COLUMN_CALLEES,
    SS_COLUMN_KINDS,
} ss_column;

typedef struct {
    char separator; /* ' ' for print_stats' runs of spaces; 0 for no table */
    unsigned width, needed;
    uint8_t columns[SS_CELLS_MOST];
    uint16_t ends[SS_CELLS_MOST]; /* of the headings among spaces, in characters */
    int powers[SS_COLUMN_KINDS];  /* of ten, from a column's unit to nanoseconds */
    bool has[SS_COLUMN_KINDS];
    bool located;        /* its names say where the function is */
    bool aligned;        /* its cells end where their headings do, as pandas prints them */
    bool indexed;        /* its functions are in pandas' index, which has no heading */
    bool raw;            /* its columns may be getstats()'s, under tbp.monty's names for them */
    bool sampled;        /* it is from profiling.sampling */
    const char *problem; /* why the table cannot be read */
} ss_layout;

#define SS_NO_FUNCTIONS "the table has no column of functions, such as name or func"

/* A row's cells by column; NULL for those that it lacks. */
typedef struct {
    char *of[SS_COLUMN_KINDS];
    unsigned count;
    bool spills; /* it has text beyond the last column */
} ss_row_cells;

/* Whether the line is a header. */
bool ss_read_header(const char *line, ss_layout *out);
/* Whether the line can only be a row of print_stats' or snakeviz's six columns. */
bool ss_guess_layout(const char *line, ss_layout *out);
void ss_split_row(const ss_layout *layout, char *line, ss_row_cells *out);

/* A function's name and place: `name_size` and `file_size` bytes of a cell. */
typedef struct {
    const char *name, *file;
    size_t name_size, file_size;
    int64_t line;
} ss_place;

/* Reads "f.py:3(name)", "{built-in ...}", "<built-in ...>", a code object or a key of pstats, as
 * Python prints them. Changes the text only if it is one of those. */
bool ss_read_place(char *text, ss_place *out);
/* Ends the text after "f.py:3(name)" or "{built-in ...}", if a remark follows that. */
void ss_drop_remark(char *text);
/* The frame that a cell names, with or without a place. */
uint32_t ss_place_frame(ss_profile *profile, ss_place place);
/* Reads the next of a printed list of cProfile's subentries, and steps over it. `*rest` becomes
 * NULL if the list is damaged. */
bool ss_read_callee(ss_profile *profile, char **rest, ss_call_row *out);

#endif
