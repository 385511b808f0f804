/* What cProfile, profile and profiling.sampling dump, in Python's marshal format:
 *
 *     {(file, line, name): (primitive calls, calls, self, total, callers), ...}
 *
 * `callers` has the same keys. Its values are (calls, primitive calls, self, total) from cProfile,
 * and a bare count from the other two. */
#include "base/decimal.h"
#include "read/functions.h"

enum { DUMP_MOST = 256 << 20, KEPT = 0x80 /* on a type: a later 'r' may refer to this value */ };

/* A tuple is known by its items, and turns into what it stands for as soon as it is read. */
typedef struct {
    enum { UNFINISHED, NUMBER, TEXT, FUNCTION, FIGURES, CALLERS, SAMPLED } kind;
    uint32_t first, end; /* of `callers`, for CALLERS and for a function's FIGURES */
    union {
        struct {
            int64_t whole; /* -1 if it is no count */
            double real;
        } number;
        const char *text;
        uint32_t frame;
        struct {
            int64_t counts[2], self, total;
        } figures;
    };
} value;

typedef struct {
    ss_source *source;
    ss_profile *profile;
    ss_error *err;
    ss_status status; /* Reading stops at the first failure, or when the dump proves `cut`. */
    bool cut;
    const uint8_t *bytes;
    size_t at, size;
    size_t edges; /* how many were added: references can repeat them */
    SS_VEC(value) kept;
    SS_VEC(ss_call_row) callers; /* self is -1 for a bare count */
    ss_functions table;
} dump;

static bool refuse(dump *in, size_t at, const char *cause) {
    in->status = ss_fail(in->err, SS_ERR_FORMAT, in->source->path, at, "%s", cause);
    return false;
}

static const char *take(dump *in, uint64_t size) {
    if (size > in->size - in->at) {
        in->cut = true;
        return NULL;
    }
    in->at += size;
    return (const char *)in->bytes + in->at - size;
}

static bool take_word(dump *in, size_t size, uint64_t *out) {
    *out = 0;
    if (!take(in, size))
        return false;
    for (size_t i = 1; i <= size; i++)
        *out = *out << 8 | in->bytes[in->at - i];
    return true;
}

static value whole_number(int64_t whole) {
    return (value){.kind = NUMBER, .number = {SS_MAX(whole, -1), (double)whole}};
}

static value real_number(double real) {
    bool whole = real >= 0 && real < (double)SS_TIME_MOST && real == (double)(int64_t)real;
    return (value){.kind = NUMBER, .number = {whole ? (int64_t)real : -1, real}};
}

/* A signed count of digits, then 15 bits of the number in each, lowest first. */
static bool read_long(dump *in, value *out) {
    size_t start = in->at - 1;
    uint64_t word;
    if (!take_word(in, 4, &word))
        return false;
    int64_t digits = (int32_t)word;
    int64_t whole = 0;
    for (int64_t i = 0; i < llabs(digits); i++) {
        if (!take_word(in, 2, &word))
            return false;
        if (i > 4 || word >> (i == 4 ? 2 : 15))
            return refuse(in, start, "a number is too large");
        whole |= (int64_t)(word << 15 * i);
    }
    *out = whole_number(digits < 0 ? -whole : whole);
    return true;
}

static bool read_text(dump *in, size_t size_bytes, value *out) {
    uint64_t size;
    const char *text = take_word(in, size_bytes, &size) ? take(in, size) : NULL;
    if (text)
        *out = (value){.kind = TEXT, .text = ss_profile_bytes(in->profile, text, size)};
    return text;
}

static bool read_printed_real(dump *in, value *out) {
    size_t start = in->at - 1;
    ss_decimal number;
    if (!read_text(in, 1, out))
        return false;
    if (!ss_decimal_read(out->text, &number))
        return refuse(in, start, "a time is not a number");
    *out = real_number(ss_decimal_real(number));
    return true;
}

static bool read_time(dump *in, size_t start, double seconds, int64_t *out) {
    if (!(seconds * 1e9 < (double)SS_TIME_MOST))
        return refuse(in, start, "a time is too large, or not a number");
    if (seconds * 1e9 <= -0.5) /* The profile module's calibration can take away too much. */
        ss_repair(&in->source->repairs, start, "a time is negative", "it counts as 0");
    *out = seconds > 0 ? (int64_t)(seconds * 1e9 + 0.5) : 0;
    return true;
}

static bool make_figures(dump *in, size_t start, const value items[5], value *out) {
    *out = (value){.kind = FIGURES,
                   .first = items[4].first,
                   .end = items[4].end,
                   .figures.counts = {items[0].number.whole, items[1].number.whole}};
    if (items[0].number.whole < 0 || items[1].number.whole < 0)
        return refuse(in, start, "a count of calls is negative or not whole");
    return read_time(in, start, items[2].number.real, &out->figures.self) &&
           read_time(in, start, items[3].number.real, &out->figures.total);
}

static bool read_value(dump *in, unsigned depth, value *out);

static bool read_tuple(dump *in, size_t size_bytes, unsigned depth, value *out) {
    size_t start = in->at - 1;
    value items[5] = {0};
    uint64_t count;
    if (!take_word(in, size_bytes, &count))
        return false;
    unsigned numbers = 0;
    for (size_t i = 0; count <= SS_COUNT(items) && i < count; i++) {
        if (!read_value(in, depth + 1, &items[i]))
            return false;
        numbers += items[i].kind == NUMBER;
    }
    if (numbers == 4 && (count == 4 || items[4].kind == CALLERS))
        return make_figures(in, start, items, out);
    if (count == 3 && items[0].kind == TEXT && items[1].kind == NUMBER && items[2].kind == TEXT)
        *out = (value){.kind = FUNCTION,
                       .frame = ss_function_frame(in->profile, items[0].text, items[1].number.whole,
                                                  items[2].text)};
    else if (count == 1 && items[0].kind == TEXT && !strcmp(items[0].text, "__sampled__"))
        *out = (value){.kind = SAMPLED};
    else
        return refuse(in, start,
                      "a tuple is neither a function nor its figures, as pstats has them");
    return true;
}

static bool at_end_of_dict(dump *in) {
    bool ends = in->at < in->size && in->bytes[in->at] == '0';
    in->at += ends;
    return ends;
}

static bool read_callers(dump *in, unsigned depth, value *out) {
    *out = (value){.kind = CALLERS, .first = in->callers.count};
    while (!at_end_of_dict(in)) {
        size_t start = in->at;
        value key;
        value item;
        if (!read_value(in, depth + 1, &key) || !read_value(in, depth + 1, &item))
            return false;
        bool bare = item.kind == NUMBER && item.number.whole >= 0;
        if (key.kind != FUNCTION || (item.kind != FIGURES && !bare))
            return refuse(in, start, "an entry among a function's callers is not a caller");
        ss_call_row *added = ss_profile_checked(in->profile, SS_PUSH(in->callers));
        if (!added)
            return false;
        *added = (ss_call_row){.caller = key.frame,
                               .count = bare ? item.number.whole : item.figures.counts[0],
                               .primitive = bare ? -1 : item.figures.counts[1],
                               .self = bare ? -1 : item.figures.self,
                               .total = bare ? -1 : item.figures.total};
    }
    out->end = in->callers.count;
    return true;
}

static bool read_plain(dump *in, char type, value *out) {
    size_t start = in->at - 1;
    uint64_t word;
    double real;
    if (type && strchr("zZ", type))
        return read_text(in, 1, out);
    if (type && strchr("aAstu", type))
        return read_text(in, 4, out);
    if (type == 'l' || type == 'f')
        return type == 'l' ? read_long(in, out) : read_printed_real(in, out);
    if (!type || !strchr("NFTiIgr", type))
        return refuse(in, start, "this is no value that Python 3's pstats holds");
    if (!take_word(in, strchr("NFT", type) ? 0 : strchr("ir", type) ? 4 : 8, &word))
        return false;
    if (type == 'r' && (word >= in->kept.count || in->kept.at[word].kind == UNFINISHED))
        return refuse(in, start, "a reference points to nothing");
    memcpy(&real, &word, sizeof real);
    *out = type == 'r'   ? in->kept.at[word]
           : type == 'g' ? real_number(real)
                         : whole_number(type == 'i' ? (int32_t)word : (int64_t)word);
    return true;
}

/* References count values in the order in which they start. */
static bool keep_place(dump *in, uint64_t type) {
    return !(type & KEPT) || ss_profile_checked(in->profile, SS_PUSH(in->kept));
}

static bool read_value(dump *in, unsigned depth, value *out) {
    uint64_t word;
    uint32_t place = in->kept.count;
    *out = (value){0};
    if (depth > 3)
        return refuse(in, in->at, "values nest more deeply than pstats' do");
    if (!take_word(in, 1, &word) || !keep_place(in, word))
        return false;
    char type = (char)(word & (KEPT - 1));
    bool read = type == '{'                  ? read_callers(in, depth, out)
                : type == ')'                ? read_tuple(in, 1, depth, out)
                : type == '(' || type == '[' ? read_tuple(in, 4, depth, out)
                                             : read_plain(in, type, out);
    if (read && word & KEPT)
        in->kept.at[place] = *out;
    return read;
}

static int64_t part_of(int64_t time, int64_t part, int64_t whole) {
    return part >= whole ? time : (int64_t)((ss_u128)time * (ss_u128)part / (ss_u128)whole);
}

static void add_function(dump *in, uint32_t frame, const value *item) {
    ss_call_row row = {.frame = frame,
                       .caller = SS_NONE,
                       .count = item->figures.counts[1],
                       .primitive = item->figures.counts[0],
                       .self = item->figures.self,
                       .total = item->figures.total};
    ss_functions_add(in->profile, &in->table, row);
    /* Under recursion, the sampler counts a function once in a stack but each of its edges. */
    int64_t calls = 0;
    for (uint32_t i = item->first; i < item->end; i++)
        calls = ss_add(calls, in->callers.at[i].count);
    calls = SS_MAX(SS_MAX(calls, row.count), 1);
    for (uint32_t i = item->first; i < item->end; i++) {
        ss_call_row edge = in->callers.at[i];
        edge.frame = frame;
        if (edge.self < 0) {
            edge.self = part_of(row.self, edge.count, calls);
            edge.total = part_of(row.total, edge.count, calls);
        }
        ss_functions_add(in->profile, &in->table, edge);
    }
}

static bool read_dump(dump *in) {
    in->kept.count = in->callers.count = 0;
    if (!keep_place(in, in->bytes[in->at++]))
        return false;
    while (!at_end_of_dict(in)) {
        size_t start = in->at;
        value key;
        value item;
        if (!read_value(in, 0, &key) || !read_value(in, 0, &item) || in->profile->out_of_memory)
            return false;
        in->table.sampled |= key.kind == SAMPLED;
        if (key.kind == SAMPLED)
            continue;
        if (key.kind != FUNCTION || item.kind != FIGURES)
            return refuse(in, start, "an entry is not a function and its figures");
        in->edges += item.end - item.first;
        if (in->edges > in->size)
            return refuse(in, start, "references give more callers than the file has bytes");
        add_function(in, key.frame, &item);
    }
    return true;
}

/* A dict that is empty, or whose first key is a tuple of three or one. No JSON starts so. */
static bool starts_dump(const uint8_t *bytes, size_t size) {
    if (size < 2 || (bytes[0] & ~KEPT) != '{')
        return false;
    if (size == 2)
        return bytes[1] == '0';
    return ((bytes[1] & ~KEPT) == '(' || (bytes[1] & ~KEPT) == ')') &&
           (bytes[2] == 3 || bytes[2] == 1);
}

static bool sniff(const ss_source *source) {
    return starts_dump((const uint8_t *)source->head, source->head_size);
}

/* Dumps that were joined, as by cat, add up. */
static ss_status read_dumps(dump *in) {
    bool whole = true;
    while (whole && starts_dump(in->bytes + in->at, in->size - in->at))
        whole = read_dump(in);
    if (in->status != SS_OK || in->profile->out_of_memory)
        return in->status;
    if (!in->table.rows.count)
        return ss_fail(in->err, SS_ERR_FORMAT, in->source->path, in->at, "the dump %s",
                       in->cut ? "is cut short in its first function" : "has no functions");
    if (in->cut)
        ss_repair(&in->source->repairs, in->size, "the dump is cut short",
                  "the functions before the cut are read");
    else if (in->at < in->size)
        ss_repair(&in->source->repairs, in->at, "other bytes follow the dump", "they are ignored");
    SS_EACH (row, in->table.rows) {
        if (in->cut)
            in->table.total = SS_MAX(in->table.total, row->caller == SS_NONE ? row->total : 0);
        if (in->table.sampled) /* These count samples. */
            row->count = row->primitive = -1;
    }
    ss_functions_store(in->profile, ss_functions_track(in->profile, "pstats", in->source->path),
                       &in->table);
    return SS_OK;
}

static ss_status read_pstats(ss_source *source, ss_profile *profile, ss_error *err) {
    dump in = {.source = source, .profile = profile, .err = err};
    char *bytes;
    ss_status status = ss_source_read_all(source, DUMP_MOST, &bytes, &in.size, err);
    in.bytes = (const uint8_t *)bytes;
    if (status == SS_OK)
        status = read_dumps(&in);
    free(bytes);
    free(in.kept.at);
    free(in.callers.at);
    ss_functions_free(&in.table);
    return status;
}

const ss_importer ss_importer_pstats = {.sniff = sniff, .read = read_pstats};
