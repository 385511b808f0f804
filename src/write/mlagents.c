/* `tree` in the shape of mlagents_envs.timers.get_timer_tree(). */
#include "analyse/analyses.h"
#include "base/text.h"
#include "write/convert.h"

enum { KEY_SIZE = 2 * SS_NAME_MOST + 64 };

/* The latest row at one depth. */
typedef struct {
    uint32_t row;
    bool parallel; /* it, or a row above it */
} level;

typedef struct {
    const ss_selection *selection;
    FILE *out;
    const ss_table *tree;
    ss_strtab keys;
    ss_map uses; /* by parent and key, how many rows have asked for it */
    char *key;
} writer;

static void put_values(const writer *to) {
    const ss_profile *profile = to->selection->profile;
    FILE *out = to->out;
    SS_EACH (gauge, profile->gauges) {
        fputs(gauge == profile->gauges.at ? " \"gauges\": {\n  " : ",\n  ", out);
        ss_json_text(out, gauge->name);
        const char *const keys[] = {": {\"value\": ", ", \"min\": ", ", \"max\": "};
        const double values[] = {gauge->value, gauge->min, gauge->max};
        for (size_t i = 0; i < SS_COUNT(keys); i++) {
            fputs(keys[i], out);
            ss_json_value(out, ss_real(values[i]));
        }
        fprintf(out, ", \"count\": %lld}", (long long)gauge->count);
    }
    if (profile->gauges.count)
        fputs("},\n", out);
    fputs(" \"metadata\": {\n  \"timer_format_version\": \"0.1.0\"", out);
    SS_EACH (note, profile->notes) {
        if (ss_equal(note->key, "timer_format_version"))
            continue;
        fputs(",\n  ", out);
        ss_json_text(out, note->key);
        fputs(": ", out);
        ss_json_text(out, note->value ? note->value : "");
    }
    fputs("},\n ", out);
}

/* Counts one more use of the key under this parent, and gives how many there were before. */
static uint32_t use_key(writer *to, uint32_t parent) {
    uint32_t key = ss_strtab_add(&to->keys, to->key, strlen(to->key));
    uint32_t uses = ss_map_get(&to->uses, parent, key) + 1; /* SS_NONE wraps to 0. */
    bool noted = key != SS_NONE && ss_map_put(&to->uses, parent, key, uses);
    to->selection->report->out_of_memory |= !noted;
    return noted ? uses : 0;
}

/* Children are keyed by name, so a second of the same name needs its place, or else a number. */
static void put_key(writer *to, uint32_t row, uint32_t parent) {
    const char *name = ss_table_get(to->tree, row, "name").text;
    const char *file = ss_table_get(to->tree, row, "file").text;
    ss_copy_text(to->key, KEY_SIZE, name);
    uint32_t uses = use_key(to, parent);
    if (uses && file) {
        snprintf(to->key, KEY_SIZE, "%s (%s:%lld)", name, file,
                 (long long)ss_table_get(to->tree, row, "line").whole);
        uses = use_key(to, parent);
    }
    for (size_t end = strlen(to->key); uses; uses = use_key(to, parent) ? uses + 1 : 0)
        snprintf(to->key + end, KEY_SIZE - end, " #%u", uses + 1);
    ss_json_text(to->out, to->key);
}

static void put_figures(const writer *to, uint32_t row, bool parallel) {
    fputs("\"total\": ", to->out);
    ss_json_value(to->out, ss_table_get(to->tree, row, "total"));
    fprintf(to->out, ", \"count\": %lld, %s\"self\": ",
            (long long)ss_table_get(to->tree, row, "count").whole,
            parallel ? "\"is_parallel\": true, " : "");
    ss_json_value(to->out, ss_table_get(to->tree, row, "self"));
}

/* ML-Agents marks every node of a parallel subtree, not only its top. */
static void put_tree(writer *to, level *levels) {
    uint32_t rows = (uint32_t)ss_table_rows(to->tree);
    bool nested = false;
    for (uint32_t row = 0; row < rows; row++) {
        int64_t depth = ss_table_get(to->tree, row, "depth").whole;
        int64_t next = ss_table_get(to->tree, row + 1, "depth").whole; /* 0 after the last */
        levels[depth] = (level){row, ss_table_get(to->tree, row, "parallel").whole};
        if (depth) {
            bool again = levels[depth].parallel && levels[depth - 1].parallel;
            nested |= again;
            levels[depth].parallel |= levels[depth - 1].parallel;
            fprintf(to->out, "\n%*s", (int)depth + 1, "");
            put_key(to, row, levels[depth - 1].row);
            fputs(again ? ": {\"parallel\": true, " : ": {", to->out);
        }
        put_figures(to, row, levels[depth].parallel);
        fputs(next > depth ? ", \"children\": {" : "}", to->out);
        for (; depth > next; depth--)
            fputs("}}", to->out);
        if (next && next == depth)
            fputc(',', to->out);
    }
    if (nested)
        ss_report_warn(to->selection->report,
                       "ML-Agents has no mark for parallel work inside parallel work, so that has "
                       "stepscope's own, \"parallel\": true");
}

void ss_write_mlagents(const ss_selection *selection, FILE *out) {
    ss_report *report = selection->report;
    ss_tree(selection);
    if (report->out_of_memory)
        return;
    writer to = {.selection = selection,
                 .out = out,
                 .tree = &report->tables[0],
                 .key = ss_report_array(report, KEY_SIZE, 1)};
    level *levels = ss_report_array(report, ss_table_rows(to.tree), sizeof *levels);
    if (!levels || !to.key)
        return;
    fputs("{\"name\": \"root\",\n", out);
    put_values(&to);
    put_tree(&to, levels);
    fputc('\n', out);
    ss_warn_of_uncounted(selection);
    ss_strtab_free(&to.keys);
    ss_map_free(&to.uses);
}
