/* The cost of a recorded C scope, against two bare reads of the clock that it uses.
 *
 * Usage: bench_scope FOLDER
 *
 * Times are each thread's CPU time, so threads beyond the number of cores still compare. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <stepscope/record.h>

enum { CALLS = 200000, ROUNDS = 41, THREADS_MOST = 16 };

static double cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void read_system_clock(void) {
    struct timespec now;
    for (int i = 0; i < CALLS; i++) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        clock_gettime(CLOCK_MONOTONIC, &now);
    }
}

static void read_counter(void) {
#if defined(__x86_64__)
    for (int i = 0; i < CALLS; i++) {
        __builtin_ia32_rdtsc(); /* The compiler keeps these, and drops their results. */
        __builtin_ia32_rdtsc();
    }
#else
    read_system_clock();
#endif
}

static void open_scopes(void) {
    SS_SCOPE("outer");
    for (int i = 0; i < CALLS; i++) {
        SS_SCOPE("inner");
    }
}

static void (*const loops[])(void) = {open_scopes, read_counter, read_system_clock};
enum { LOOPS = sizeof loops / sizeof loops[0] };

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static pthread_barrier_t start;

/* Fills in each loop's median over interleaved rounds. */
static void *measure(void *medians) {
    double times[LOOPS][ROUNDS];
    pthread_barrier_wait(&start);
    for (int round = 0; round < ROUNDS; round++) {
        for (int loop = 0; loop < LOOPS; loop++) {
            double before = cpu_ns();
            loops[loop]();
            times[loop][round] = (cpu_ns() - before) / (double)CALLS;
        }
    }
    for (int loop = 0; loop < LOOPS; loop++) {
        qsort(times[loop], ROUNDS, sizeof(double), ascending);
        ((double *)medians)[loop] = times[loop][ROUNDS / 2];
    }
    return NULL;
}

int main(int argc, char **argv) {
    ss_error err = {.message = "usage: bench_scope FOLDER"};
    if (argc != 2 || ss_record_start(argv[1], &err) != SS_OK) {
        fprintf(stderr, "%s\n", err.message);
        return 2;
    }
    puts("| threads | scope | 2 counter reads | ratio | 2 clock_gettime | ratio |");
    puts("| ---: | ---: | ---: | ---: | ---: | ---: |");
    for (unsigned count = 1; count <= THREADS_MOST; count *= 2) {
        pthread_t threads[THREADS_MOST];
        double medians[THREADS_MOST][LOOPS];
        double mean[LOOPS] = {0};
        pthread_barrier_init(&start, NULL, count);
        for (unsigned i = 0; i < count; i++)
            if (pthread_create(&threads[i], NULL, measure, medians[i]) != 0)
                return 1;
        for (unsigned i = 0; i < count; i++) {
            pthread_join(threads[i], NULL);
            for (int loop = 0; loop < LOOPS; loop++)
                mean[loop] += medians[i][loop] / count;
        }
        pthread_barrier_destroy(&start);
        printf("| %u | %.1f ns | %.1f ns | %.2f | %.1f ns | %.2f |\n", count, mean[0], mean[1],
               mean[0] / mean[1], mean[2], mean[0] / mean[2]);
    }
    ss_record_stop();
    return 0;
}
