#include "base/source.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"

static ss_status pull(ss_source *source, unsigned char *out, size_t size, size_t *got,
                      ss_error *err) {
    for (*got = 0; *got < size;) {
        int count =
            gzread(source->stream, out + *got, (unsigned)SS_MIN(size - *got, (size_t)1 << 20));
        if (count == 0)
            break;
        if (count > 0) {
            *got += (size_t)count;
            continue;
        }
        int code;
        gzerror(source->stream, &code);
        if (code == Z_ERRNO)
            return ss_fail_errno(err, source->path, "read");
        return ss_fail(err, SS_ERR_FORMAT, source->path, (size_t)gzoffset(source->stream),
                       "the gzip stream is damaged at or before this place");
    }
    return SS_OK;
}

ss_status ss_source_open(ss_source *source, const char *path, ss_error *err) {
    bool piped = ss_equal(path, "-");
    *source = (ss_source){.path = piped ? "standard input" : path};
    int fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return ss_fail_errno(err, source->path, "open");
    source->stream = gzdopen(fd, "rb");
    if (!source->stream) {
        close(fd);
        return ss_fail_memory(err);
    }
    return pull(source, source->head, sizeof source->head, &source->head_size, err);
}

ss_status ss_source_read(ss_source *source, void *out, size_t size, size_t *got, ss_error *err) {
    size_t from_head = 0;
    if (source->offset < source->head_size) {
        from_head = SS_MIN(size, source->head_size - source->offset);
        memcpy(out, source->head + source->offset, from_head);
    }
    ss_status status = pull(source, (unsigned char *)out + from_head, size - from_head, got, err);
    *got += from_head;
    source->offset += *got;
    return status;
}

void ss_source_close(ss_source *source) {
    if (source->stream)
        gzclose(source->stream);
    source->stream = NULL;
}
