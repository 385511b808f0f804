#include "base/lines.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

static ss_status refill(ss_line_reader *reader, ss_error *err) {
    size_t held = reader->end - reader->at;
    if (held > SS_PIECE_MOST) {
        reader->number++;
        return ss_fail_line(reader, err, "the line is longer than %d MiB, which is the limit",
                            SS_PIECE_MOST >> 20);
    }
    if (held)
        memmove(reader->buffer, reader->buffer + reader->at, held);
    if (held == reader->room) {
        size_t room = SS_MIN(2 * held + SS_SOURCE_HEAD, (size_t)SS_PIECE_MOST + 1);
        char *grown = realloc(reader->buffer, room + 1);
        if (!grown)
            return ss_fail_memory(err);
        reader->buffer = grown;
        reader->room = room;
    }
    size_t got;
    ss_status status =
        ss_source_read(reader->source, reader->buffer + held, reader->room - held, &got, err);
    reader->at = 0;
    reader->end = held + got;
    reader->ended = reader->end < reader->room;
    return status;
}

static void mend(ss_line_reader *reader, char *line, const char *end) {
    bool mended = false;
    while (line < end) {
        size_t size = *line > 0 && *line < 0x7f ? 1 : ss_utf8_valid(line);
        if (!size)
            *line = '?';
        mended |= !size;
        line += SS_MAX(size, (size_t)1);
    }
    if (mended)
        ss_repair(&reader->source->repairs, reader->number, "a line is not UTF-8",
                  "its odd bytes are shown as ?");
}

ss_status ss_next_line(ss_line_reader *reader, char **line, ss_error *err) {
    reader->source->repairs.by_line = true;
    *line = NULL;
    for (;;) {
        if (reader->after_return && reader->at < reader->end) {
            reader->at += reader->buffer[reader->at] == '\n';
            reader->after_return = false;
        }
        size_t stop = reader->at;
        while (stop < reader->end && reader->buffer[stop] != '\n' && reader->buffer[stop] != '\r')
            stop++;
        if (stop < reader->end || (reader->ended && stop > reader->at)) {
            reader->after_return = stop < reader->end && reader->buffer[stop] == '\r';
            reader->buffer[stop] = 0;
            reader->number++;
            *line = reader->buffer + reader->at;
            mend(reader, *line, reader->buffer + stop);
            reader->at = SS_MIN(stop + 1, reader->end);
            return SS_OK;
        }
        ss_status status = reader->ended ? SS_OK : refill(reader, err);
        if (status != SS_OK || reader->at == reader->end)
            return status;
    }
}

ss_status ss_fail_line(const ss_line_reader *reader, ss_error *err, const char *format, ...) {
    char cause[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    return ss_fail(err, SS_ERR_FORMAT, reader->source->path, SS_NO_OFFSET, "line %zu: %s",
                   reader->number, cause);
}

void ss_line_reader_free(ss_line_reader *reader) {
    free(reader->buffer);
    reader->buffer = NULL;
}
