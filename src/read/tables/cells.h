/* The cells of a line of a table, and the numbers in them, as people and spreadsheets write. */
#ifndef SS_READ_CELLS_H
#define SS_READ_CELLS_H

#include "base/base.h"

enum { SS_CELLS_MOST = 128 };
enum { SS_DECIMAL_POINT = 1, SS_DECIMAL_COMMA = 2 };

typedef struct {
    char *at[SS_CELLS_MOST];
    unsigned count;
} ss_cells;

/* Takes out colours, code fences and trailing spaces, and makes no-break spaces plain. */
void ss_tidy_line(char *line);
char *ss_skip_blanks(char *text);
/* Ends the word at `*rest` and steps to the next. The last is followed by empty ones. */
char *ss_next_word(char **rest);
/* Splits a line in place, and trims and unquotes its cells. With '|', outer pipes and Markdown
 * are dropped, and cell number `most` takes the rest of the line. */
void ss_split_cells(char *line, char separator, unsigned most, ss_cells *out);
/* Whether a quoted cell is open at the end of the line, given whether one was at its start. */
bool ss_ends_in_quotes(const char *line, char separator, bool quoted);

typedef struct {
    int64_t value;
    char doubt;    /* The mark in "1,234", read as a thousands separator, if it may be decimal. */
    uint8_t marks; /* which decimal mark the spelling proves, if any */
} ss_cell_number;

/* Reads all of `text`, times 10^power. */
bool ss_read_cell_number(const char *text, int power, ss_cell_number *out);
/* The same for a whole number that is not negative. */
bool ss_read_cell_count(const char *text, ss_cell_number *out);

#endif
