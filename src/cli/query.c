/* query: DuckDB is a Python package, so the work is done in stepscope._command. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"

static const char usage[] =
    "usage: stepscope query [OPTIONS] INPUT... SQL\n"
    "\n"
    "Runs SQL through DuckDB, which `pip install duckdb` adds. The tables are top,\n"
    "tree, lines, spans, counters, edges, and those of info, such as processes and\n"
    "gauges. SHOW TABLES lists them, and DESCRIBE spans gives a table's columns.\n"
    "\n"
    "  --format FORMAT  text (default), json, csv or markdown\n"
    "%s";

/* Python would look for modules in the working folder first, and that holds whatever came with the
 * profile. Its -I would prevent this too, but would also hide packages installed with --user. */
static char program[] = "import sys\n"
                        "sys.path[:] = [folder for folder in sys.path if folder]\n"
                        "try:\n"
                        "    from stepscope._command import main\n"
                        "except ImportError as error:\n"
                        "    print(f'stepscope: query needs the Python package stepscope in '\n"
                        "          f'{sys.executable}: {error}', file=sys.stderr)\n"
                        "    sys.exit(2)\n"
                        "sys.exit(main(sys.argv[1:]))\n";

int cli_query(cli_args *args) {
    size_t count = 0;
    bool options = true;
    for (cli_args each = *args; args->next[count]; each.next = args->next + ++count) {
        options = options && !cli_equal(*each.next, "--");
        if (options && cli_switch(&each, "help", 'h'))
            return printf(usage, cli_shared_usage) < 0;
    }
    char **argv = (char **)calloc(count + 4, sizeof *argv);
    if (!argv)
        return cli_fail("out of memory");
    static char option[] = "-c";
    char path[PATH_MAX + 16];
    char *python = argv[0] = cli_find_python(path, sizeof path);
    argv[1] = option;
    argv[2] = program;
    memcpy((void *)(argv + 3), (void *)args->next, count * sizeof *argv);
    unsetenv("STEPSCOPE_DIR"); /* Or this Python would join the run that it is reading. */
    execvp(python, argv);
    int code = cli_fail("query needs Python: cannot run %s: %s", python, strerror(errno));
    free((void *)argv);
    return code;
}
