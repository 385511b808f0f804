/* The `stepscope` command. It uses the library only through its public headers. */
#ifndef SS_CLI_CLI_H
#define SS_CLI_CLI_H

#include <stdbool.h>
#include <string.h>

#include <stepscope/profile.h>

enum { EXIT_BAD_INPUT = 2 };

/* Walks a command line whose options are "--name value", "--name=value", "-x value" or "-xvalue".
 */
typedef struct {
    char **next;
    const char *command; /* for messages */
    bool failed;         /* a message has been printed */
} cli_args;

/* If the next argument is this option, steps over it and its value. `letter` may be 0. */
bool cli_option(cli_args *args, const char *name, char letter, const char **value);
bool cli_switch(cli_args *args, const char *name, char letter);
/* Prints "stepscope: message" and gives EXIT_BAD_INPUT. */
int cli_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
int cli_unknown_option(const cli_args *args);

static inline bool cli_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

int cli_show(cli_args *args);
int cli_run(cli_args *args);
/* Prints a few lines about a run that has just ended. */
void cli_summarise(const char *folder);

/* Runs the job as if we were not there, and gives its wait status. */
int cli_supervise(char **argv, bool *started);
/* Ends this process the way the job ended. */
_Noreturn void cli_exit_like(int status);

#endif
