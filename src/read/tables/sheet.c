#include "read/tables/sheet.h"

#include "base/text.h"

static int64_t *figure_of(ss_call_row *row, size_t figure) {
    int64_t *figures[SS_SHEET_FIGURES] = {&row->count, &row->primitive, &row->self, &row->total};
    return figures[figure];
}

static bool looks_numeric(const char *cell) {
    return cell && ss_is_digit(cell[strspn(cell, " -+.,")]);
}

/* Our CSV puts an apostrophe before what a spreadsheet would run. */
static const char *unguarded(const char *cell) {
    bool guarded = *cell == '\'' && strspn(cell + 1 + strspn(cell + 1, " "), "=+-@\t\r\n");
    return cell + guarded;
}

/* False if the row names no function. */
static bool find_place(const ss_layout *layout, const ss_row_cells *cells, ss_place *out) {
    char *name = cells->of[SS_COLUMN_NAME];
    const char *file = cells->of[SS_COLUMN_FILE];
    if (!name || !*name)
        return false;
    if (layout->located || !layout->has[SS_COLUMN_FILE]) {
        bool placed = ss_read_place(name, out);
        if (placed || layout->located)
            return placed;
    }
    *out = (ss_place){.name = unguarded(name), .file = unguarded(file ? file : "")};
    out->name_size = strlen(out->name);
    out->file_size = strlen(out->file);
    return true;
}

static ss_status refuse_cell(const ss_sheet *sheet, const char *cell, const char *wanted,
                             ss_error *err) {
    return ss_fail_line(sheet->lines, err, "'%.*s' is not %s; correct it or remove the row",
                        (int)ss_utf8_fit(cell, 60), cell, wanted);
}

static ss_status read_figures(ss_sheet *sheet, const ss_layout *layout, const ss_row_cells *cells,
                              ss_sheet_row *out, ss_error *err) {
    char *texts[SS_SHEET_FIGURES] = {cells->of[SS_COLUMN_COUNT], cells->of[SS_COLUMN_PRIMITIVE],
                                     cells->of[SS_COLUMN_SELF], cells->of[SS_COLUMN_TOTAL]};
    char *slash = texts[0] ? strchr(texts[0], '/') : NULL;
    if (slash) {
        *slash = 0;
        texts[1] = slash + 1;
    } else if (layout->located && !layout->has[SS_COLUMN_PRIMITIVE] && !layout->raw) {
        texts[1] = texts[0]; /* pstats gives both only where they differ. */
    }
    for (size_t i = 0; i < SS_SHEET_FIGURES; i++) {
        ss_cell_number number = {.value = -1};
        int power = layout->powers[i == 2 ? SS_COLUMN_SELF : SS_COLUMN_TOTAL];
        if (i < 2 && texts[i] && *texts[i] && !ss_read_cell_count(texts[i], &number)) {
            if (slash)
                *slash = '/';
            return refuse_cell(sheet, texts[slash ? 0 : i], "a count of calls, like 12 or 12/3",
                               err);
        }
        if (i >= 2 && !ss_read_cell_number(texts[i], power, &number))
            return refuse_cell(sheet, texts[i], "a time that can be read, like 0.25", err);
        if (i >= 2 && number.value < 0) {
            ss_repair(&sheet->lines->source->repairs, out->line, "a time is negative",
                      "it counts as 0");
            number = (ss_cell_number){0};
        }
        *figure_of(&out->row, i) = number.value;
        out->doubts[i] = number.doubt;
        sheet->marks |= number.marks;
        sheet->whole_counts |= i < 2 && number.value >= 0 && !number.doubt && !number.marks;
    }
    ss_cell_number per_call;
    if (cells->of[SS_COLUMN_PER_CALL] &&
        ss_read_cell_number(cells->of[SS_COLUMN_PER_CALL], 0, &per_call))
        sheet->marks |= per_call.marks;
    return SS_OK;
}

static void push(ss_sheet *sheet, ss_sheet_row row) {
    ss_sheet_row *added = ss_profile_checked(sheet->profile, SS_PUSH(sheet->rows));
    if (added)
        *added = row;
}

static void add_callees(ss_sheet *sheet, uint32_t caller, char *list) {
    ss_sheet_row edge = {.row.caller = caller, .line = sheet->lines->number};
    while (ss_read_callee(sheet->profile, &list, &edge.row))
        push(sheet, edge);
    if (!list)
        ss_repair(&sheet->lines->source->repairs, edge.line, "a list of calls is cut or damaged",
                  "the rest of it is left out");
}

ss_status ss_sheet_add(ss_sheet *sheet, const ss_layout *layout, char *line, bool cut,
                       ss_line_kind *kind, ss_error *err) {
    ss_row_cells cells;
    ss_place place = {0};
    bool bare = looks_numeric(line) && !line[strspn(line, "0123456789/., ")];
    ss_split_row(layout, line, &cells);
    int numbers = looks_numeric(cells.of[SS_COLUMN_COUNT]) +
                  looks_numeric(cells.of[SS_COLUMN_SELF]) +
                  looks_numeric(cells.of[SS_COLUMN_TOTAL]);
    bool full = cells.count >= (cut ? layout->width : layout->needed) && cells.of[SS_COLUMN_SELF] &&
                cells.of[SS_COLUMN_TOTAL];
    bool named = find_place(layout, &cells, &place);
    bool delimited = layout->separator != ' ';
    bool whole = named && full;
    bool begun = cut && (bare || (delimited && cells.count > 1));
    bool is_row = numbers > 1 || begun || (delimited && whole && (numbers || place.line));
    *kind = is_row ? SS_LINE_BROKEN : SS_LINE_TEXT;
    if (!is_row || !whole)
        return SS_OK;
    if (cells.spills)
        return ss_fail_line(sheet->lines, err,
                            "the row has %u cells and the header %u; put quotes around any cell "
                            "that has the separator in it",
                            cells.count, layout->width);
    const char *number = place.line ? NULL : cells.of[SS_COLUMN_LINE];
    ss_cell_number found = {.value = place.line};
    if (number && *number && !ss_equal(number, "-1") && !ss_read_cell_count(number, &found))
        return refuse_cell(sheet, number, "a line number", err);
    place.line = found.value;
    /* Where functions have places, a row with none is something else, such as a sum. */
    sheet->layout.located |= place.line && !layout->has[SS_COLUMN_FILE];
    ss_sheet_row row = {.row = {.frame = ss_place_frame(sheet->profile, place), .caller = SS_NONE},
                        .line = sheet->lines->number};
    ss_status status = read_figures(sheet, layout, &cells, &row, err);
    if (status != SS_OK)
        return status;
    *kind = SS_LINE_ROW;
    push(sheet, row);
    if (cells.of[SS_COLUMN_CALLEES])
        add_callees(sheet, row.row.frame, cells.of[SS_COLUMN_CALLEES]);
    return SS_OK;
}

/* With no number to prove it, a point is decimal, as Python writes it. So is a comma among
 * semicolons, which are there to make way for it. */
static ss_status settle_doubt(const ss_sheet *sheet, ss_sheet_row *row, size_t figure,
                              ss_error *err) {
    char mark = row->doubts[figure];
    int64_t *value = figure_of(&row->row, figure);
    unsigned bit = mark == '.' ? SS_DECIMAL_POINT : SS_DECIMAL_COMMA;
    bool usual = mark == '.' || sheet->layout.separator == ';';
    if (figure < 2 && sheet->whole_counts)
        return SS_OK;
    if (sheet->marks == bit || (!sheet->marks && usual)) {
        *value /= 1000;
    } else if (!sheet->marks || sheet->marks & bit) {
        long long digits = *value;
        int power = sheet->layout.powers[figure == 2 ? SS_COLUMN_SELF : SS_COLUMN_TOTAL];
        for (int i = 0; figure >= 2 && i < power; i++)
            digits /= 10;
        return ss_fail(err, SS_ERR_FORMAT, sheet->lines->source->path, SS_NO_OFFSET,
                       "line %zu: the '%c' in '%lld%c%03lld' could mark decimals or thousands; "
                       "write the table with decimal points and no thousands separators",
                       row->line, mark, digits / 1000, mark, digits % 1000);
    }
    return SS_OK;
}

/* tbp.monty heads getstats()'s fields so that tottime is the total and cumtime the self time, and
 * ccalls counts the recursive calls. Others mean by those words what pstats does. The figures tell
 * which: self time is never above the total, and most functions do not recurse. */
static void settle_raw(ss_sheet *sheet) {
    int64_t swapped = 0;
    int64_t recursive = 0;
    SS_EACH (each, sheet->rows) {
        const ss_call_row *row = &each->row;
        if (row->caller != SS_NONE)
            continue;
        swapped += (row->self > row->total) - (row->self < row->total);
        recursive += (row->primitive == 0) - (row->primitive == row->count);
    }
    SS_EACH (each, sheet->rows) {
        ss_call_row *row = &each->row;
        if (row->caller != SS_NONE)
            continue;
        if (swapped > 0) {
            int64_t total = row->self;
            row->self = row->total;
            row->total = total;
        }
        if (recursive >= 0 && row->primitive >= 0)
            row->primitive = SS_MAX(row->count - row->primitive, -1);
    }
}

/* A spreadsheet's last row may be the sum of the others. */
static void drop_sum(ss_sheet *sheet) {
    if (sheet->rows.count < 3 || sheet->profile->out_of_memory)
        return;
    const ss_sheet_row *last = &sheet->rows.at[sheet->rows.count - 1];
    const ss_frame *frame = &sheet->profile->frames.at[last->row.frame];
    int64_t others = 0;
    for (const ss_sheet_row *each = sheet->rows.at; each < last; each++)
        others = ss_add(others, each->row.caller == SS_NONE ? each->row.self : 0);
    if (frame->file || (!strcasestr(frame->name, "total") && !strcasestr(frame->name, "sum")) ||
        last->row.caller != SS_NONE || llabs(last->row.self - others) >= others / 1000)
        return;
    ss_repair(&sheet->lines->source->repairs, last->line, "a row is the sum of the others",
              "it is left out");
    sheet->rows.count--;
}

ss_status ss_sheet_finish(ss_sheet *sheet, ss_error *err) {
    SS_EACH (row, sheet->rows) {
        for (size_t i = 0; i < SS_SHEET_FIGURES; i++) {
            ss_status status = row->doubts[i] ? settle_doubt(sheet, row, i, err) : SS_OK;
            if (status != SS_OK)
                return status;
        }
    }
    drop_sum(sheet);
    if (sheet->layout.raw)
        settle_raw(sheet);
    return SS_OK;
}
