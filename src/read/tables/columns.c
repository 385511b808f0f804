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
    {"selftime", SS_COLUMN_SELF},
    {"tt", SS_COLUMN_SELF},
    {"cumtime", SS_COLUMN_TOTAL},
    {"total", SS_COLUMN_TOTAL},
    {"totaltime", SS_COLUMN_TOTAL},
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
    unsigned end = 0;
    while (layout->width < SS_CELLS_MOST && *ss_skip_blanks(line)) {
        const char *from = line;
        char *word = ss_next_word(&line);
        end += (unsigned)(word - from);
        unsigned gap = (unsigned)(line - strchr(word, 0));
        for (const char *at = word; *at; end++)
            ss_utf8_next(&at);
        unsigned before = layout->width ? layout->columns[layout->width - 1] : SS_COLUMN_OTHER;
        bool bracketed = *word == '(';
        simplify(word);
        if (bracketed && is_time(before) && unit_power(word) >= 0)
            layout->powers[before] = unit_power(word);
        else if (!is_time(before) || !ss_equal(word, "time"))
            add_column(layout, word);
        layout->ends[layout->width - 1] = (uint16_t)end;
        end += gap;
    }
}

static int count_required(const ss_layout *layout) {
    return layout->has[SS_COLUMN_NAME] + layout->has[SS_COLUMN_SELF] + layout->has[SS_COLUMN_TOTAL];
}

/* print_stats' header, or else one that is padded and has too many headings to be prose. A log can
 * have other reports, such as ours, so a plain "self" is not enough. */
static bool read_spaced_header(char *line, ss_layout *out) {
    bool padded = strstr(line, "  ") && (strcasestr(line, "tottime") || strstr(line, " tt ") ||
                                         strcasestr(line, "self time"));
    if (!padded && !strcasestr(line, "lineno"))
        return false;
    add_words(out, line);
    if (!out->width || count_required(out) < 3)
        return false;
    unsigned unknown = 0;
    for (unsigned i = 0; i < out->width; i++)
        unknown += out->columns[i] == SS_COLUMN_OTHER;
    out->aligned = !out->located || out->columns[out->width - 1] != SS_COLUMN_NAME;
    return !out->aligned || (padded && 3 * unknown <= out->width);
}

/* pandas heads an index with nothing. pstats' keys make one column of it, or three. */
static void name_index(ss_layout *layout, const ss_cells *cells) {
    static const uint8_t key[] = {SS_COLUMN_FILE, SS_COLUMN_LINE, SS_COLUMN_NAME};
    size_t blanks = 0;
    while (blanks < cells->count && !*cells->at[blanks])
        blanks++;
    layout->indexed = blanks == 1 || blanks == SS_COUNT(key);
    for (size_t i = 0; layout->indexed && i < blanks; i++) {
        layout->columns[i] = key[SS_COUNT(key) - blanks + i];
        layout->has[layout->columns[i]] = true;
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
    if (separator == ' ')
        return read_spaced_header(copy, out);
    ss_cells cells;
    ss_split_cells(copy, separator, 0, &cells);
    bool pstats = false; /* It has a heading that no other kind of file would. */
    for (unsigned i = 0; i < cells.count; i++) {
        simplify(cells.at[i]);
        add_column(out, cells.at[i]);
        pstats |= ss_equal(cells.at[i], "tottime") || ss_equal(cells.at[i], "cumtime") ||
                  ss_equal(cells.at[i], "tt");
    }
    if (pstats && !out->has[SS_COLUMN_NAME])
        name_index(out, &cells);
    if (count_required(out) == 3)
        return true;
    out->problem = !out->has[SS_COLUMN_NAME]  ? SS_NO_FUNCTIONS
                   : out->has[SS_COLUMN_SELF] ? "the table has no cumtime or total column"
                                              : "the table has no tottime or self column";
    return pstats && count_required(out) == 2;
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

#define NUMERALS "0123456789.,eE+-"

/* Steps over pandas' index: a whole number, and then a figure for each column but the name. A
 * file's name can start with a number too, but not with decimals, and not after a second count. */
static char *skip_index(const ss_layout *layout, char *line) {
    char *second = ss_skip_blanks(line + strspn(line, "0123456789"));
    char *at = line;
    char *last = line;
    for (unsigned i = 0; i < layout->width; i++) {
        last = at;
        char *end = at + strspn(at, NUMERALS "/");
        at = ss_skip_blanks(end);
        if (at == end || !ss_is_digit(last[*last == '-']) || (!i && at != second))
            return line;
    }
    bool counted = second[strcspn(second, ". \t")] != '.';
    return counted || last[strcspn(last, ". \t")] == '.' ? second : line;
}

/* Stops at a cell that does not end under its heading's end. */
static void split_aligned(const ss_layout *layout, char *line, ss_row_cells *out) {
    const char *at = line;
    for (unsigned place = 0; *at && out->count < layout->width; out->count++) {
        char *cell = line + (at - line);
        for (; *at && place < layout->ends[out->count]; place++)
            ss_utf8_next(&at);
        if (place < layout->ends[out->count] || (*at && *at != ' '))
            return;
        char *end = line + (at - line);
        at += *at == ' ';
        place++;
        *end = 0;
        char *index = cell + strspn(cell, "0123456789");
        out->of[layout->columns[out->count]] =
            ss_skip_blanks(!out->count && *index == ' ' ? index : cell);
    }
}

/* print_stats leaves a time per call blank if there were no calls to divide by. */
static void split_words(const ss_layout *layout, char *line, ss_row_cells *out) {
    line = skip_index(layout, ss_skip_blanks(line));
    for (; *line && out->count < layout->width; out->count++) {
        unsigned column = layout->columns[out->count];
        const char *calls = out->of[SS_COLUMN_COUNT];
        size_t size = strspn(line, NUMERALS);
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
        (layout->aligned ? split_aligned : split_words)(layout, line, out);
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
    const char *first = line + strspn(line, " \t|\"*`");
    if (!strpbrk(line, ")}") || !ss_is_digit(first[*first == '-']))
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
        if (name)
            ss_drop_remark(name);
        if (name && !row.spills && is_number(row.of[SS_COLUMN_SELF]) &&
            is_number(row.of[SS_COLUMN_TOTAL]) && is_number(row.of[SS_COLUMN_PER_CALL]) &&
            ss_read_place(name, &place))
            return true;
    }
    return false;
}
