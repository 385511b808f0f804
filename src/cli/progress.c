/* The bar that a terminal shows while a large input is read. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"

enum { BAR_WIDTH = 20 };

static const double first_delay = 0.2, interval = 0.1;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int draw(void *context, const char *path, size_t done, size_t size) {
    (void)path;
    cli_bar *bar = context;
    if (now() < bar->due)
        return 1;
    bar->due = now() + interval;
    bar->shown = true;
    if (done > size) {
        fprintf(stderr, "\rreading %zu MB\033[K", done / 1000000);
        return 1;
    }
    char cells[BAR_WIDTH + 1] = "";
    double part = size ? (double)done / (double)size : 0;
    for (int i = 0; i < BAR_WIDTH; i++)
        cells[i] = i + 1 <= part * (double)BAR_WIDTH ? '#' : '.';
    fprintf(stderr, "\r[%s] %3.0f%% of %zu MB\033[K", cells, 100 * part, size / 1000000);
    return 1;
}

void cli_bar_start(cli_bar *bar, ss_profile *profile) {
    *bar = (cli_bar){.due = now() + first_delay};
    const char *terminal = getenv("TERM");
    if (isatty(STDERR_FILENO) && !(terminal && cli_equal(terminal, "dumb")))
        ss_profile_watch(profile, draw, bar);
}

void cli_bar_end(const cli_bar *bar, ss_profile *profile) {
    ss_profile_watch(profile, NULL, NULL);
    if (bar->shown)
        fputs("\r\033[K", stderr);
}
