/* The main table as CSV. Unknown is an empty field. */
#include "write/writers.h"

static void put_text(FILE *out, const char *text) {
    /* A spreadsheet would run these as formulas; after an apostrophe they are text. */
    const char *start = text + strspn(text, " ");
    bool formula = *start && strchr("=+-@\t\r\n", *start);
    bool quoted = formula || strpbrk(text, ",;\t\"\r\n");
    if (quoted)
        fputs(formula ? "\"'" : "\"", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    if (quoted)
        fputc('"', out);
}

void ss_write_csv(const ss_report *report, FILE *out) {
    const ss_table *table = &report->tables[0];
    for (size_t i = 0; i < table->width; i++)
        fprintf(out, "%s%c", table->columns[i], i + 1 < table->width ? ',' : '\n');
    for (size_t i = 0; table->width && i < table->values.count; i++) {
        char number[SS_NUMBER_SIZE];
        ss_value value = table->values.at[i];
        if (value.type == SS_WORDS)
            put_text(out, value.text);
        else if (ss_format_exact(number, value))
            fputs(number, out);
        fputc((i + 1) % table->width ? ',' : '\n', out);
    }
}
