/* What to show of a profile. */
#ifndef SS_ANALYSE_QUERY_H
#define SS_ANALYSE_QUERY_H

#include <regex.h>

#include "model/profile.h"

typedef enum {
    SS_SORT_DEFAULT,
    SS_SORT_SELF,
    SS_SORT_TOTAL,
    SS_SORT_COUNT,
    SS_SORT_RUNNING,
    SS_SORT_DEVICE,
    SS_SORTS
} ss_sort;
typedef enum { SS_FOCUS, SS_EXCLUDE, SS_HIDE, SS_TRACKS, SS_FILTERS } ss_filter;

typedef struct ss_pattern {
    struct ss_pattern *next;
    regex_t regex;
    char text[];
} ss_pattern;

/* A zeroed query shows everything. */
struct ss_query {
    ss_sort sort;
    size_t limit; /* 0 for none */
    ss_pattern *patterns[SS_FILTERS];
    char *phase;
    bool has_steps;
    uint64_t first_step, end_step;
    bool timers_only, compact;
};

extern const char *const ss_filter_names[SS_FILTERS];
extern const char *const ss_sort_names[SS_SORTS];

bool ss_pattern_matches(const ss_pattern *pattern, const char *text);

#endif
