/* top, tree, lines and info. */
#include <stdlib.h>

#include "cli/cli.h"

static const char usage[] =
    "usage: stepscope %s [OPTIONS] INPUT...\n"
    "\n"
    "INPUT is a run folder, a folder of runs (the latest is read), a recording,\n"
    "gzipped or not, or - for standard input. Several inputs add up.\n"
    "\n"
    "  --format FORMAT  text (default), json, csv or markdown\n"
    "  --sort KEY       self, total or count (or tottime, cumtime, ncalls); or\n"
    "                   running: self time that was not spent waiting\n"
    "  -n N             how many rows; 0 is all, the default for json and csv\n"
    "  --focus RE       keep only time spent inside a name that matches\n"
    "  --exclude RE     drop names that match and all below; percentages rebase\n"
    "  --hide RE        fold names that match into their callers\n"
    "  --track RE       keep only processes and threads that match\n"
    "  --phase NAME     keep only this phase\n"
    "  --steps A:B      keep only steps A to B-1, counted from 0\n"
    "  --timers         leave out samples: every figure is then measured\n"
    "  --compact        tree: leave out tiny functions and library go-betweens;\n"
    "                   the default for text and markdown when -n is not given\n";

typedef struct {
    const char *format;
    ss_query *query;
    char **inputs;
    size_t input_count;
    bool has_limit, wants_help;
} request;

static int parse_option(cli_args *args, request *wanted) {
    static const char *const names[] = {"sort",  "focus", "exclude", "hide",
                                        "track", "phase", "steps",   "n"};
    const char *name = NULL;
    const char *value = "";
    if (cli_switch(args, "help", 'h')) {
        wanted->wants_help = true;
        return 0;
    }
    if (cli_option(args, "format", 0, &wanted->format))
        return args->failed ? EXIT_BAD_INPUT : 0;
    if (cli_switch(args, "timers", 0))
        name = "timers";
    else if (cli_switch(args, "compact", 0))
        name = "compact";
    for (size_t i = 0; !name && i < sizeof names / sizeof names[0]; i++)
        if (cli_option(args, names[i], names[i][1] ? '\0' : names[i][0], &value))
            name = names[i];
    if (!name)
        return cli_unknown_option(args);
    if (args->failed)
        return EXIT_BAD_INPUT;
    wanted->has_limit |= cli_equal(name, "n");
    ss_error err;
    return ss_query_set(wanted->query, name, value, &err) == SS_OK ? 0
                                                                   : cli_fail("%s", err.message);
}

static int parse(cli_args *args, request *wanted) {
    for (bool options = true; *args->next;) {
        char *arg = *args->next;
        if (options && cli_equal(arg, "--")) {
            options = false;
            args->next++;
        } else if (!options || arg[0] != '-' || !arg[1]) {
            wanted->inputs[wanted->input_count++] = arg;
            args->next++;
        } else if (parse_option(args, wanted)) {
            return EXIT_BAD_INPUT;
        }
    }
    if (!wanted->input_count && !wanted->wants_help)
        return cli_fail("%s needs an input, such as a run folder; see stepscope %s --help",
                        args->command, args->command);
    bool for_people = cli_equal(wanted->format, "text") || cli_equal(wanted->format, "markdown");
    if (for_people && !wanted->has_limit) {
        ss_query_set(wanted->query, "n", cli_equal(args->command, "tree") ? "50" : "20", NULL);
        ss_query_set(wanted->query, "compact", "", NULL);
    }
    return 0;
}

static int show(const char *analysis, const request *wanted) {
    ss_error err;
    ss_profile *profile;
    ss_report *report = NULL;
    ss_status status = ss_profile_open(wanted->inputs[0], &profile, &err);
    for (size_t i = 1; status == SS_OK && i < wanted->input_count; i++)
        status = ss_profile_add(profile, wanted->inputs[i], &err);
    if (status == SS_OK)
        status = ss_analyse(profile, analysis, wanted->query, &report, &err);
    for (size_t i = 0; report && ss_report_warning(report, i); i++)
        fprintf(stderr, "stepscope: warning: %s\n", ss_report_warning(report, i));
    if (status == SS_OK)
        status = ss_report_write(report, wanted->format, stdout, &err);
    ss_report_free(report);
    ss_profile_close(profile);
    return status == SS_OK ? 0 : cli_fail("%s", err.message);
}

int cli_show(cli_args *args) {
    /* Inputs are gathered in place, behind the argument being read. */
    request wanted = {.format = "text", .query = ss_query_new(), .inputs = args->next};
    int code = wanted.query ? parse(args, &wanted) : cli_fail("out of memory");
    if (!code && wanted.wants_help)
        printf(usage, args->command);
    else if (!code)
        code = show(args->command, &wanted);
    ss_query_free(wanted.query);
    return code;
}
