/* A report in each format. Errors are left on the stream. */
#ifndef SS_WRITE_WRITERS_H
#define SS_WRITE_WRITERS_H

#include "analyse/report.h"

enum { SS_NUMBER_SIZE = 40 };

void ss_write_json(const ss_report *report, FILE *out);
void ss_write_csv(const ss_report *report, FILE *out);
void ss_write_text(const ss_report *report, FILE *out);
void ss_write_markdown(const ss_report *report, FILE *out);

/* A number or flag in full, as JSON has it; times are seconds. False if it has no such form. */
bool ss_format_exact(char out[SS_NUMBER_SIZE], ss_value value);

#endif
