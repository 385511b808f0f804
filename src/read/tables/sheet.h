/* The rows under one header. They are held until the table ends, because what a cell means can
 * depend on the others. */
#ifndef SS_READ_SHEET_H
#define SS_READ_SHEET_H

#include "base/lines.h"
#include "read/tables/columns.h"

enum { SS_SHEET_FIGURES = 4 };

typedef struct {
    ss_call_row row;
    size_t line;
    char doubts[SS_SHEET_FIGURES]; /* of the count, primitive count, self and total time */
} ss_sheet_row;

typedef struct {
    ss_profile *profile;
    ss_line_reader *lines;
    ss_layout layout;
    SS_VEC(ss_sheet_row) rows;
    size_t latest; /* the line of the header, or of the last row */
    size_t inverted,
        first_inverted; /* the file's rows with self above total, and the first's line */
    uint8_t marks;      /* the decimal marks that its numbers prove */
    bool whole_counts;  /* Some count has no decimals, so none was written with them. */
} ss_sheet;

typedef enum {
    SS_LINE_TEXT, /* something else, around or among the rows */
    SS_LINE_BROKEN,
    SS_LINE_ROW,
} ss_line_kind;

/* Splits the line in place, and adds it if it is a row. `cut` says that the file ends in it,
 * where a row could be. */
ss_status ss_sheet_add(ss_sheet *sheet, const ss_layout *layout, char *line, bool cut,
                       ss_line_kind *kind, ss_error *err);
/* Settles the rows' figures. */
ss_status ss_sheet_finish(ss_sheet *sheet, ss_error *err);

#endif
