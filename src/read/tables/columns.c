#include "read/tables/columns.h"

#include "base/text.h"

/* In the order in which to try them: a line that one splits may have the later ones in it. */
static const char separators[] = "\t|;, ";

static const struct {
    const char *name;
    ss_column column;
} headings[] = {
    {"filenamelinenofunction", SS_COLUMN_NAME},
    {"name", SS_COLUMN_NAME},
    {"func", SS_COLUMN_NAME},
    {"function", SS_COLUMN_NAME},
    {"funcname", SS_COLUMN_NAME},
    {"functionname", SS_COLUMN_NAME},
    {"file", SS_COLUMN_FILE},
    {"filename", SS_COLUMN_FILE},
    {"line", SS_COLUMN_LINE},
    {"lineno", SS_COLUMN_LINE},
    {"linenumber", SS_COLUMN_LINE},
    {"ncalls", SS_COLUMN_COUNT},
    {"calls", SS_COLUMN_COUNT},
    {"count", SS_COLUMN_COUNT},
    {"nc", SS_COLUMN_COUNT},
    {"pcalls", SS_COLUMN_PRIMITIVE},
    {"ccalls", SS_COLUMN_PRIMITIVE},
    {"primitive", SS_COLUMN_PRIMITIVE},
    {"primitivecalls", SS_COLUMN_PRIMITIVE},
    {"cc", SS_COLUMN_PRIMITIVE},
    {"tottime", SS_COLUMN_SELF},
    {"self", SS_COLUMN_SELF},
    {"tt", SS_COLUMN_SELF},
    {"cumtime", SS_COLUMN_TOTAL},
    {"total", SS_COLUMN_TOTAL},
    {"ct", SS_COLUMN_TOTAL},
    {"percall", SS_COLUMN_PER_CALL},
    {"callers", SS_COLUMN_CALLEES},
};

/* Lower case, without spaces and punctuation: "**Cum_Time (μs)**" gives "cumtimeus". */
static void simplify(char *heading) {
    char *end = heading;
    for (const char *at = heading; *at;) {
        uint32_t c = ss_utf8_next(&at);
        c = c == 0xb5 || c == 0x3bc ? 'u' : c >= 'A' && c <= 'Z' ? c + 'a' - 'A' : c;
        if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '%')
            *end++ = (char)c;
    }
    *end = 0;
}

/* The power of ten that turns the unit into nanoseconds; -1 if it is no unit. */
static int unit_power(const char *unit) {
    static const char *const units[] = {"ns", "us", "ms", "s", "", "sec", "seconds"};
    for (size_t i = 0; i < SS_COUNT(units); i++)
        if (ss_equal(unit, units[i]))
            return 3 * (int)SS_MIN(i, (size_t)3);
    return -1;
}

static bool is_time(unsigned column) {
    return column == SS_COLUMN_SELF || column == SS_COLUMN_TOTAL;
}

static void add_column(ss_layout *layout, const char *heading) {
    ss_column column = SS_COLUMN_OTHER;
    for (size_t i = 0; i < SS_COUNT(headings) && !column; i++) {
        if (*heading != *headings[i].name || !ss_starts_with(heading, headings[i].name))
            continue;
        const char *unit = heading + strlen(headings[i].name);
        if (*unit && (!is_time(headings[i].column) || unit_power(unit) < 0))
            continue;
        column = headings[i].column;
        layout->powers[column] = unit_power(unit);
        layout->located |= i == 0;
    }
    /* Among spaces, the earlier one is a word of a log's prefix. */
    if (column > SS_COLUMN_PER_CALL && layout->has[column] && layout->separator != ' ')
        layout->problem = "two columns have the same meaning; rename or remove one";
    layout->raw |= ss_equal(heading, "ccalls");
    layout->sampled |= ss_equal(heading, "nsamples");
    layout->has[column] = true;
    layout->columns[layout->width++] = (uint8_t)column;
    if (column == SS_COLUMN_NAME || is_time(column))
        layout->needed = layout->width;
}

static void add_words(ss_layout *layout, char *line) {
    for (char *word; layout->width < SS_CELLS_MOST && *(word = ss_next_word(&line));) {
        unsigned before = layout->width ? layout->columns[layout->width - 1] : SS_COLUMN_OTHER;
        bool bracketed = *word == '(';
        simplify(word);
        if (bracketed && is_time(before) && unit_power(word) >= 0)
            layout->powers[before] = unit_power(word);
        else
            add_column(layout, word);
    }
}

static bool copy_line(char copy[SS_HEADER_MOST], const char *line, char separator) {
    size_t size = strnlen(line, SS_HEADER_MOST);
    if (size == SS_HEADER_MOST || !strchr(line, separator))
        return false;
    memcpy(copy, line, size + 1);
    return true;
}

static bool read_header(const char *line, char separator, ss_layout *out) {
    char copy[SS_HEADER_MOST];
    if (!copy_line(copy, line, separator))
        return false;
    *out = (ss_layout){.separator = separator};
    if (separator == ' ') {
        if (!strcasestr(line, "lineno"))
            return false;
        add_words(out, copy);
        return out->located && out->columns[out->width - 1] == SS_COLUMN_NAME &&
               out->has[SS_COLUMN_SELF] && out->has[SS_COLUMN_TOTAL];
    }
    ss_cells cells;
    ss_split_cells(copy, separator, 0, &cells);
    bool pstats = false; /* It has a heading that no other kind of file would. */
    for (unsigned i = 0; i < cells.count; i++) {
        simplify(cells.at[i]);
        add_column(out, cells.at[i]);
        pstats |= ss_equal(cells.at[i], "tottime") || ss_equal(cells.at[i], "cumtime");
    }
    if (out->has[SS_COLUMN_NAME] && out->has[SS_COLUMN_SELF] && out->has[SS_COLUMN_TOTAL])
        return true;
    out->problem = !out->has[SS_COLUMN_NAME]
                       ? "the table has no column of functions, such as name or func"
                   : out->has[SS_COLUMN_SELF] ? "the table has no cumtime or total column"
                                              : "the table has no tottime or self column";
    return pstats &&
           out->has[SS_COLUMN_NAME] + out->has[SS_COLUMN_SELF] + out->has[SS_COLUMN_TOTAL] == 2;
}

/* A quick test that most lines of a long log fail: a header has a heading for a time. */
static bool may_be_header(const char *line) {
    static const char *const starts[] = {"tot", "cum", "self", "tt"};
    for (const char *at = line; (at = strpbrk(at, "tcsTCS")); at++) {
        if (at > line && (at[-1] | ' ') >= 'a' && (at[-1] | ' ') <= 'z')
            continue;
        for (size_t i = 0; i < SS_COUNT(starts); i++)
            if ((*at | ' ') == *starts[i] && !strncasecmp(at, starts[i], strlen(starts[i])))
                return true;
    }
    return false;
}

bool ss_read_header(const char *line, ss_layout *out) {
    if (!may_be_header(line))
        return false;
    for (const char *separator = separators; *separator; separator++)
        if (read_header(line, *separator, out))
            return true;
    return false;
}

static bool is_number(const char *text) {
    ss_cell_number number;
    return text && ss_read_cell_number(text, 0, &number);
}

/* print_stats leaves a time per call blank if there were no calls to divide by. */
static void split_words(const ss_layout *layout, char *line, ss_row_cells *out) {
    for (line = ss_skip_blanks(line); *line && out->count < layout->width; out->count++) {
        unsigned column = layout->columns[out->count];
        const char *calls = out->of[SS_COLUMN_COUNT];
        size_t size = strspn(line, "0123456789.,eE+-");
        bool blank = ss_skip_blanks(line + size) == line + size ||
                     (calls && *calls == '0' && !out->of[SS_COLUMN_TOTAL]);
        if (out->count == layout->width - 1)
            out->of[column] = line;
        else if (column != SS_COLUMN_PER_CALL || !blank)
            out->of[column] = ss_next_word(&line);
    }
}

void ss_split_row(const ss_layout *layout, char *line, ss_row_cells *out) {
    *out = (ss_row_cells){0};
    if (layout->separator == ' ') {
        split_words(layout, line, out);
        return;
    }
    ss_cells cells;
    ss_split_cells(line, layout->separator, layout->width, &cells);
    out->count = cells.count;
    for (unsigned i = 0; i < cells.count; i++) {
        if (i < layout->width)
            out->of[layout->columns[i]] = cells.at[i];
        else
            out->spills |= *cells.at[i] != 0;
    }
}

bool ss_guess_layout(const char *line, ss_layout *out) {
    static const char *const usual[] = {"ncalls",  "tottime", "percall",
                                        "cumtime", "percall", "filenamelinenofunction"};
    if (!strpbrk(line, ")}") || !ss_is_digit(line[strspn(line, " \t|\"")]))
        return false;
    *out = (ss_layout){0};
    for (size_t i = 0; i < SS_COUNT(usual); i++)
        add_column(out, usual[i]);
    for (const char *separator = separators; *separator; separator++) {
        char copy[SS_HEADER_MOST];
        if (!copy_line(copy, line, *separator))
            continue;
        ss_row_cells row;
        ss_place place;
        out->separator = *separator;
        ss_split_row(out, copy, &row);
        /* The row must have a time per call, or it could be from print_callers. */
        char *name = row.of[SS_COLUMN_NAME];
        if (name && !row.spills && is_number(row.of[SS_COLUMN_SELF]) &&
            is_number(row.of[SS_COLUMN_TOTAL]) && is_number(row.of[SS_COLUMN_PER_CALL]) &&
            ss_read_place(name, &place))
            return true;
    }
    return false;
}
