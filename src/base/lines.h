/* A source, line by line. Lines end with LF, CRLF or CR. */
#ifndef SS_BASE_LINES_H
#define SS_BASE_LINES_H

#include "base/source.h"

/* Set `source` and zero the rest. */
typedef struct {
    ss_source *source;
    size_t number; /* of the latest line, from 1 */
    char *buffer;
    size_t at, end, room;
    bool ended, after_return;
} ss_line_reader;

/* Gives a line without its end, or NULL after the last. The line may be changed, and lasts until
 * the next call. It is valid UTF-8 with no zero in it: other bytes become '?', as a repair. The
 * source's repairs are by line from here on. */
ss_status ss_next_line(ss_line_reader *reader, char **line, ss_error *err);
/* An SS_ERR_FORMAT that reads "path: line N: cause". */
ss_status ss_fail_line(const ss_line_reader *reader, ss_error *err, const char *format, ...)
    SS_PRINTF(3, 4);
void ss_line_reader_free(ss_line_reader *reader);

#endif
