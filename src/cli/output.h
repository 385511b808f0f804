/* Where a command's result goes. A file is written beside its place and then renamed, so a failure
 * leaves no half file and loses no old one. Devices and pipes are written directly. */
#ifndef SS_CLI_OUTPUT_H
#define SS_CLI_OUTPUT_H

#include <limits.h>

#include "cli/cli.h"

typedef struct {
    const char *name; /* for messages */
    FILE *stream;
    bool is_terminal;
    char place[PATH_MAX];
} cli_output;

/* "-" is standard output. There is one output at a time; close it even on failure. These two give 0
 * or, after a message, an exit code. */
int cli_output_open(cli_output *output, const char *path, bool zipped);
int cli_output_finish(cli_output *output);
/* Throws away a file that was not finished. */
void cli_output_close(cli_output *output);

/* Whether writing to `path` would destroy this input or, if that is a folder, a part of it. */
bool cli_output_overwrites(const char *path, const char *input);

#endif
