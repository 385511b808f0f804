#include "cli/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static char draft[PATH_MAX + 64]; /* empty if there is none; here, for the signal handler */

static void discard_and_die(int number) {
    unlink(draft);
    signal(number, SIG_DFL);
    raise(number);
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A link is followed, and an old file's permissions carry over. */
static int open_draft(cli_output *output, const char *path, const struct stat *old) {
    if (!old)
        snprintf(output->place, sizeof output->place, "%s", path);
    else if (!realpath(path, output->place) || access(path, W_OK) != 0)
        return -1;
    static const int endings[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (signal(endings[i], discard_and_die) == SIG_IGN)
            signal(endings[i], SIG_IGN);
    const char *slash = strrchr(output->place, '/');
    int fd = -1;
    for (unsigned tries = 0; fd < 0 && (!tries || errno == EEXIST); tries++) {
        snprintf(draft, sizeof draft, "%.*s.stepscope-%ld-%u",
                 slash ? (int)(slash + 1 - output->place) : 0, output->place, (long)getpid(),
                 tries);
        fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
    if (fd < 0)
        draft[0] = 0;
    else if (old)
        fchmod(fd, old->st_mode & 0777);
    return fd;
}

static int open_path(cli_output *output, const char *path) {
    struct stat old;
    struct stat standard;
    if (cli_equal(path, "-"))
        return dup(STDOUT_FILENO);
    if (stat(path, &old) != 0)
        return errno == ENOENT && *path ? open_draft(output, path, NULL) : -1;
    if (fstat(STDOUT_FILENO, &standard) == 0 && same_file(&old, &standard))
        return dup(STDOUT_FILENO); /* such as /dev/stdout, sent to a file */
    if (!S_ISREG(old.st_mode))
        return open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    return open_draft(output, path, &old);
}

static ssize_t write_zipped(void *file, const char *bytes, size_t size) {
    return gzwrite(file, bytes, size < INT_MAX ? (unsigned)size : INT_MAX);
}

static int close_zipped(void *file) {
    return gzclose(file) == Z_OK ? 0 : EOF;
}

/* Takes the descriptor, even on failure. The fastest level, since traces are large. */
static FILE *stream_for(int fd, bool zipped) {
    gzFile file = zipped ? gzdopen(fd, "wb1") : NULL;
    cookie_io_functions_t calls = {.write = write_zipped, .close = close_zipped};
    FILE *stream = file ? fopencookie(file, "w", calls) : NULL;
    stream = zipped ? stream : fdopen(fd, "w");
    if (!stream && file)
        gzclose(file);
    else if (!stream)
        close(fd);
    return stream;
}

static int fail(const cli_output *output) {
    return cli_fail("%s: cannot write: %s", output->name, strerror(errno));
}

int cli_output_open(cli_output *output, const char *path, bool zipped) {
    static char buffer[1 << 18];
    *output = (cli_output){.name = cli_equal(path, "-") ? "standard output" : path};
    signal(SIGXFSZ, SIG_IGN); /* A limit on file size is then an error like a full disk. */
    int fd = open_path(output, path);
    if (fd < 0)
        return fail(output);
    output->is_terminal = isatty(fd);
    output->stream = stream_for(fd, zipped);
    if (!output->stream)
        return fail(output);
    setvbuf(output->stream, buffer, _IOFBF, sizeof buffer);
    return 0;
}

int cli_output_finish(cli_output *output) {
    bool closed = fclose(output->stream) == 0;
    output->stream = NULL;
    if (!closed || (draft[0] && rename(draft, output->place) != 0))
        return fail(output);
    draft[0] = 0;
    return 0;
}

void cli_output_close(cli_output *output) {
    if (output->stream)
        fclose(output->stream);
    if (draft[0])
        unlink(draft);
    draft[0] = 0;
}

static bool is_recording(const char *name) {
    const char *ending = strrchr(name, '.');
    return ending && cli_equal(ending, ".ssr");
}

static bool holds_recording(const char *path) {
    DIR *folder = opendir(path);
    bool found = false;
    for (const struct dirent *each; folder && !found && (each = readdir(folder));)
        found = is_recording(each->d_name);
    if (folder)
        closedir(folder);
    return found;
}

/* Of a run folder only the recordings are read. Of any other folder, any file may be. */
static bool is_part_of(const char *path, const char *input) {
    char file[PATH_MAX];
    char folder[PATH_MAX];
    if (!realpath(path, file) || !realpath(input, folder) ||
        strncmp(file, folder, strlen(folder)) != 0 || file[strlen(folder)] != '/')
        return false;
    char *slash = strrchr(file, '/');
    *slash = 0;
    return is_recording(slash + 1) || !holds_recording(file);
}

bool cli_output_overwrites(const char *path, const char *input) {
    struct stat out;
    struct stat in;
    bool standard = cli_equal(path, "-");
    if ((standard ? fstat(STDOUT_FILENO, &out) : stat(path, &out)) != 0 || !S_ISREG(out.st_mode) ||
        (cli_equal(input, "-") ? fstat(STDIN_FILENO, &in) : stat(input, &in)) != 0)
        return false;
    return same_file(&in, &out) || (!standard && S_ISDIR(in.st_mode) && is_part_of(path, input));
}
