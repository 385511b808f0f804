/* Tables of functions in text: print_stats' output, tables pasted from snakeviz, and CSV. They may
 * lie among other text, and a file may have several. */
#include "base/decimal.h"
#include "base/hash.h"
#include "base/text.h"
#include "read/tables/sheet.h"

/* What print_stats says above a table. */
typedef struct {
    bool stated, restricted;
    int64_t calls, time;
} preamble;

/* Tables in a row that show one profile, perhaps in different orders. */
typedef struct {
    preamble preamble;
    ss_map rows, frames, stems;
    int64_t calls, self, longest;
} capture;

typedef struct {
    ss_line_reader lines;
    ss_sheet sheet;
    ss_functions *table;
    preamble coming, current;
    capture capture;
    char *record; /* a copy of the line, joined to the next ones if a quoted cell goes on */
    size_t room;
    bool after_row;
    const char *problem; /* with the latest header */
    size_t header, captures, repeats, partial;
} reader;

/* "   10969 function calls (2510 primitive calls) in 0.002 seconds" */
static bool read_summary(const char *line, preamble *out) {
    const char *words = strstr(line, " function calls ");
    const char *in = words ? strstr(words, ") in ") : NULL;
    in = in ? in + 1 : words ? words + strlen(" function calls") : NULL;
    if (!in || !ss_starts_with(in, " in "))
        return false;
    while (words > line && ss_is_digit(words[-1]))
        words--;
    words -= words > line && words[-1] == '-'; /* pyinstrument's, which has no counts */
    ss_decimal calls;
    ss_decimal time;
    const char *end = ss_decimal_read(in + strlen(" in "), &time);
    preamble found = {.stated = true};
    if (!end || !ss_starts_with(end, " seconds") || !ss_decimal_read(words, &calls) ||
        !ss_decimal_scale(calls, 0, &found.calls) || !ss_decimal_scale(time, 9, &found.time))
        return false;
    *out = found;
    return true;
}

/* As those of folded stacks do. */
static bool ends_with_number(const char *line, size_t size) {
    while (size && strchr(" \t", line[size - 1]))
        size--;
    size_t end = size;
    while (size && strchr("0123456789.,e+-", line[size - 1]))
        size--;
    return size && size < end && strchr(" \t", line[size - 1]) && ss_is_digit(line[end - 1]);
}

/* A job's output can go on past the head before its table comes, so any long text is ours too,
 * unless it is mostly folded stacks. Their frames can spell a header. */
static bool sniff(const ss_source *source) {
    bool full = strlen(source->head) == SS_SOURCE_HEAD;
    bool found = false;
    int stacks = 0; /* less the other lines, apart from comments */
    for (const char *at = source->head; *at; at += strspn(at, "\r\n")) {
        char copy[SS_HEADER_MOST];
        size_t size = strcspn(at, "\r\n");
        memcpy(copy, at, SS_MIN(size, sizeof copy - 1));
        copy[SS_MIN(size, sizeof copy - 1)] = 0;
        ss_tidy_line(copy); /* Colours have semicolons too. */
        bool nested = size < sizeof copy ? strchr(copy, ';') : memchr(at, ';', size);
        bool stack = nested && (ends_with_number(at, size) || (full && !at[size]));
        stacks += stack ? 1 : -(*copy && *copy != '#');
        at += size;
        ss_layout layout;
        preamble summary;
        if (ss_read_header(copy, &layout) || ss_guess_layout(copy, &layout) ||
            read_summary(copy, &summary)) {
            if (!stack)
                return true;
            found = true;
        }
    }
    return (found || full) && stacks <= 0;
}

static void end_capture(reader *in) {
    capture *ended = &in->capture;
    if (ended->rows.count) {
        preamble above = ended->preamble;
        int64_t whole = above.stated ? above.time : ended->longest;
        in->table->total = ss_add(in->table->total, SS_MAX(ended->self, whole));
        in->partial +=
            above.stated && above.calls >= 0 ? ended->calls < above.calls : above.restricted;
        in->captures++;
    }
    ss_map_free(&ended->rows);
    ss_map_free(&ended->frames);
    ss_map_free(&ended->stems);
    *ended = (capture){0};
}

static uint64_t figures_hash(const ss_call_row *row) {
    uint64_t counts = ss_hash_word(ss_hash_word(1, (uint64_t)row->count), (uint64_t)row->primitive);
    return ss_hash_word(ss_hash_word(counts, (uint64_t)row->self), (uint64_t)row->total);
}

/* What strip_dirs leaves of a function. `*stripped` says whether that is all there is. */
static uint64_t stem_of(const reader *in, const ss_call_row *row, bool *stripped) {
    ss_profile *profile = in->sheet.profile;
    *stripped = true;
    if (profile->out_of_memory)
        return 0;
    const ss_frame *frame = &profile->frames.at[row->frame];
    uint64_t file = 1;
    for (const char *at = frame->file; at && *at; at++) {
        bool slash = *at == '/' || *at == '\\';
        *stripped &= !slash;
        file = slash ? 1 : ss_hash_word(file, (uint8_t)*at);
    }
    return ss_hash_word(ss_hash_word(file, frame->line), (uintptr_t)frame->name);
}

/* The number of the capture's first table with this very row; SS_NONE if none has it. Under a
 * summary, the row may have gained or lost its folders, and with them its figures: strip_dirs
 * merges rows. */
static uint32_t first_seen(const reader *in, const ss_call_row *row) {
    const capture *known = &in->capture;
    uint32_t seen = ss_map_get(&known->rows, ss_pair(row->frame, row->caller), figures_hash(row));
    if (seen != SS_NONE || !in->current.stated || !known->preamble.stated)
        return seen;
    bool stripped;
    uint64_t stem = stem_of(in, row, &stripped);
    return ss_map_get(&known->stems, stem, !stripped);
}

/* Whether the sheet is another view of the capture. snakeviz drops folders from its file names, so
 * there a few functions can look alike and differ. */
static bool continues_capture(const reader *in) {
    const preamble *before = &in->capture.preamble;
    bool stated = in->current.stated && before->stated;
    if (stated && (in->current.calls != before->calls || in->current.time != before->time))
        return false;
    size_t same = 0;
    size_t different = 0;
    SS_EACH (each, in->sheet.rows) {
        bool seen = first_seen(in, &each->row) != SS_NONE;
        same += seen;
        different += !seen && ss_map_get(&in->capture.frames, each->row.frame, 0) != SS_NONE;
    }
    return different <= (stated ? 0 : same / 8);
}

static ss_status end_table(reader *in, ss_error *err) {
    ss_profile *profile = in->sheet.profile;
    capture *into = &in->capture;
    ss_status status = ss_sheet_finish(&in->sheet, err);
    if (in->sheet.rows.count && !continues_capture(in))
        end_capture(in);
    if (in->sheet.rows.count && !into->preamble.stated)
        into->preamble = in->current;
    uint32_t number = (uint32_t)(in->header & INT32_MAX);
    bool repeats = false;
    SS_EACH (each, in->sheet.rows) {
        const ss_call_row *row = &each->row;
        uint32_t seen = first_seen(in, row);
        repeats |= seen != SS_NONE && seen != number;
        if (seen != SS_NONE && seen != number)
            continue;
        ss_functions_add(profile, in->table, *row);
        profile->out_of_memory |=
            !ss_map_put(&into->rows, ss_pair(row->frame, row->caller), figures_hash(row), number);
        if (row->caller != SS_NONE)
            continue;
        bool stripped;
        uint64_t stem = stem_of(in, row, &stripped);
        profile->out_of_memory |= !ss_map_put(&into->frames, row->frame, 0, 0) ||
                                  !ss_map_put(&into->stems, stem, stripped, number);
        into->calls = ss_add(into->calls, SS_MAX(row->count, 0));
        into->self = ss_add(into->self, row->self);
        into->longest = SS_MAX(into->longest, row->total);
    }
    in->repeats += repeats;
    in->table->sampled |= in->sheet.layout.sampled;
    in->sheet.rows.count = in->sheet.marks = in->sheet.whole_counts = 0;
    in->sheet.layout = (ss_layout){0};
    return status;
}

static ss_status start_table(reader *in, const ss_layout *layout, ss_error *err) {
    ss_status status = end_table(in, err);
    /* Prose can look like a bad header, so that is an error only if no table is found. */
    if (!layout->problem)
        in->sheet.layout = *layout;
    in->problem = layout->problem;
    in->header = in->sheet.latest = in->lines.number;
    in->current = in->coming;
    in->coming = (preamble){0};
    return status;
}

/* Leaves the line in `record`, with those that its quotes reach into. */
static ss_status gather(reader *in, char separator, char *line, ss_error *err) {
    size_t used = 0;
    size_t first = in->lines.number;
    for (bool quoted = false; line;) {
        size_t size = strlen(line);
        if (used + size > SS_PIECE_MOST)
            return ss_fail_line(&in->lines, err,
                                "a quote from line %zu is still open after %d MiB, which is the "
                                "limit",
                                first, SS_PIECE_MOST >> 20);
        if (used + size + 2 > in->room) {
            char *grown = realloc(in->record, 2 * (used + size + 2));
            if (!grown)
                return ss_fail_memory(err);
            in->record = grown;
            in->room = 2 * (used + size + 2);
        }
        if (quoted)
            in->record[used++] = '\n';
        memcpy(in->record + used, line, size + 1);
        used += size;
        quoted = strchr("\t;,", separator) && ss_ends_in_quotes(line, separator, quoted);
        ss_status status = quoted ? ss_next_line(&in->lines, &line, err) : SS_OK;
        if (!quoted || status != SS_OK)
            return status;
    }
    ss_repair(&in->lines.source->repairs, first, "a quote is never closed",
              "its cell ends with the file");
    return SS_OK;
}

static ss_status read_row(reader *in, char *line, bool cut, ss_error *err) {
    ss_sheet *sheet = &in->sheet;
    ss_layout guess;
    ss_status status = SS_OK;
    size_t first = in->lines.number;
    if (!sheet->layout.separator && ss_guess_layout(line, &guess))
        status = start_table(in, &guess, err);
    if (status != SS_OK || !sheet->layout.separator)
        return status;
    ss_line_kind kind = SS_LINE_TEXT;
    bool intact = !strchr(line, '"'); /* Else gathering may read on, over it. */
    status = gather(in, sheet->layout.separator, line, err);
    if (status == SS_OK)
        status = ss_sheet_add(sheet, &sheet->layout, in->record, cut, &kind, err);
    /* A header that is typed in, or has a log's prefix, may not be laid out as its rows are. */
    if (status == SS_OK && kind != SS_LINE_ROW && intact && ss_guess_layout(line, &guess))
        status = ss_sheet_add(sheet, &guess, line, cut, &kind, err);
    if (kind == SS_LINE_BROKEN || (kind == SS_LINE_TEXT && in->lines.number != first))
        ss_repair(&in->lines.source->repairs, first, "a row lacks a function or a figure",
                  "it is left out");
    in->after_row = kind == SS_LINE_ROW;
    return status;
}

static ss_status read_line(reader *in, char *line, ss_error *err) {
    bool cut = line + strlen(line) == in->lines.buffer + in->lines.end &&
               (in->after_row || !in->sheet.rows.count);
    ss_layout layout;
    ss_tidy_line(line);
    if (ss_read_header(line, &layout))
        return start_table(in, &layout, err);
    /* Only print_stats' own rows are safe from being taken for its other lines. */
    if (!in->after_row || in->sheet.layout.separator == ' ') {
        if (read_summary(line, &in->coming))
            return end_table(in, err);
        in->coming.restricted |= strstr(line, "List reduced from ") != NULL;
        /* pandas gives a frame's size when it prints only a part. */
        in->current.restricted |= *line == '[' && ss_ends_with(line, " columns]");
        if (ss_ends_with(line, " was called by...") || ss_ends_with(line, " called...")) {
            in->coming = (preamble){0};
            return end_table(in, err);
        }
    }
    return read_row(in, line, cut, err);
}

static ss_status conclude(const reader *in, ss_error *err) {
    ss_profile *profile = in->sheet.profile;
    const char *path = in->lines.source->path;
    if (profile->out_of_memory)
        return ss_fail_memory(err);
    if (!in->captures && in->header)
        return ss_fail(err, SS_ERR_FORMAT, path, SS_NO_OFFSET, "line %zu: %s", in->header,
                       in->problem ? in->problem : "no rows of functions follow this header");
    if (!in->captures)
        return ss_fail_unknown(in->lines.source, "the text has no table of functions", err);
    if (in->problem)
        ss_profile_warn(profile, "%s: line %zu: %s; it is left out", path, in->header, in->problem);
    if (in->captures > 1)
        ss_profile_warn(profile, "%s has tables of %zu profiles; they are added up", path,
                        in->captures);
    if (in->repeats)
        ss_profile_warn(profile, "%s: %zu of its tables repeat%s rows of another; they count once",
                        path, in->repeats, in->repeats > 1 ? "" : "s");
    if (in->sheet.inverted)
        ss_profile_warn(profile,
                        "%s: line %zu: self time is above the total (%zu row%s); check that the "
                        "headings are over the right columns",
                        path, in->sheet.first_inverted, in->sheet.inverted,
                        in->sheet.inverted > 1 ? "s" : "");
    if (in->partial)
        ss_profile_warn(profile,
                        "%s lists only some of the functions that ran; the others' time is in the "
                        "total but in no row",
                        path);
    return SS_OK;
}

ss_status ss_read_function_table(ss_source *source, ss_profile *profile, ss_functions *table,
                                 ss_error *err) {
    reader in = {.lines.source = source, .sheet.profile = profile, .table = table};
    in.sheet.lines = &in.lines;
    char *line;
    ss_status status = SS_OK;
    while (status == SS_OK && !profile->out_of_memory &&
           (status = ss_next_line(&in.lines, &line, err)) == SS_OK && line)
        status = read_line(&in, line, err);
    if (status == SS_OK)
        status = end_table(&in, err);
    end_capture(&in);
    if (status == SS_OK)
        status = conclude(&in, err);
    free(in.record);
    free(in.sheet.rows.at);
    ss_line_reader_free(&in.lines);
    return status;
}

static ss_status read_table(ss_source *source, ss_profile *profile, ss_error *err) {
    ss_functions table = {0};
    ss_status status = ss_read_function_table(source, profile, &table, err);
    if (status == SS_OK)
        ss_store_lone_table(profile, source->path, &table);
    ss_functions_free(&table);
    return status;
}

const ss_importer ss_importer_function_table = {.sniff = sniff, .read = read_table};
