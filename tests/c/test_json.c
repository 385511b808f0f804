/* The parts of reading JSON that the command cannot reach on its own. */
#include "base/json.h"
#include "model/profile.h"
#include "support.h"

static void every_marker_marks_the_same_bytes(void) {
    enum { STRIDES = 64 };
    char text[STRIDES * SS_MARK_STRIDE];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (char)(i < 256 ? i : random_below(256));
    static const char *const levels[] = {"none", "sse2", "avx2"};
    for (size_t level = 0; level < SS_COUNT(levels); level++) {
        uint64_t stops[STRIDES];
        uint64_t solids[STRIDES];
        setenv("STEPSCOPE_SIMD", levels[level], 1);
        ss_marker_choose()(text, STRIDES, stops, solids);
        for (size_t i = 0; i < sizeof text; i++) {
            unsigned char c = (unsigned char)text[i];
            CHECK((stops[i / 64] >> i % 64 & 1) == (c < ' ' || c > 0x7f || c == '"' || c == '\\'));
            CHECK((solids[i / 64] >> i % 64 & 1) == (!c || !strchr(" \t\r\n", c)));
        }
    }
}

static bool nanoseconds(const char *microseconds, int64_t *out) {
    char padded[128] = "";
    ss_copy_text(padded, sizeof padded, microseconds);
    return ss_json_scaled((ss_json_value){padded, (uint32_t)strlen(padded), SS_JSON_NUMBER}, 3,
                          out);
}

static void times_are_exact_in_every_spelling(void) {
    static const char *const forms[] = {"%lld.%03lld", "%lld.%03lld4999", "%lld%03llde-3",
                                        "0.00%lld%03lldE+%zu"};
    for (int i = 0; i < 20000; i++) {
        long long ns = (long long)(ss_pair(random_below(1U << 29), random_below(UINT32_MAX)) >>
                                   random_below(50)) +
                       1000;
        char text[64];
        size_t digits = (size_t)snprintf(text, sizeof text, "%lld", ns / 1000);
        snprintf(text, sizeof text, forms[i % 4], ns / 1000, ns % 1000, digits + 2);
        int64_t read;
        CHECK(nanoseconds(text, &read) && read == ns);
    }
    static const char *const refused[] = {
        "", "-", "1e", "1.2.3", "9999999999999999", "1e999999999999", "0x10"};
    for (size_t i = 0; i < SS_COUNT(refused); i++)
        CHECK(!nanoseconds(refused[i], &(int64_t){0}));
}

static int stop_halfway(void *context, const char *path, size_t done, size_t size) {
    (void)context;
    (void)path;
    return done < size / 2;
}

static void blocks_may_be_cut_anywhere_on_any_threads(void) {
    enum { EVENTS = 3000 };
    char path[512];
    snprintf(path, sizeof path, "%s/trace.json", fresh_folder());
    FILE *out = fopen(path, "w");
    CHECK(out);
    fputs("{\"traceEvents\": [", out);
    for (int i = 0; i < EVENTS; i++)
        fprintf(out,
                "%s{\"ph\":\"X\",\"name\":\"%s\",\"tid\":%d,\"ts\":%d,\"dur\":2,\"args\":[{},{"
                "\"a\":\"},{\"}]}",
                i ? " ,\n" : "", i % 3 ? "plain" : "say \"hi\"", i % 7, i);
    fputs("], \"distributedInfo\": {\"rank\": 5}}", out);
    CHECK(fclose(out) == 0);
    for (int round = 0; round < 24; round++) {
        result found = {.profile = ss_profile_new()};
        found.profile->settings =
            (ss_settings){.threads = 1 + random_below(6), .block = 40 + random_below(3000)};
        CHECK(ss_profile_add(found.profile, path, NULL) == SS_OK);
        CHECK(ss_analyse(found.profile, "top", NULL, &found.report, NULL) == SS_OK);
        CHECK(figure(&found, "plain", "count") == 2000 &&
              figure(&found, "say \"hi\"", "count") == 1000);
        CHECK(warns_of(found.report, "(1000 repairs)") && !ss_report_warning(found.report, 1));
        CHECK(found.profile->processes.at[0].rank == 5);
        result_free(&found);
    }
    ss_profile *stopped = ss_profile_new();
    ss_profile_watch(stopped, stop_halfway, NULL);
    CHECK(ss_profile_add(stopped, path, NULL) == SS_ERR_USAGE);
    ss_profile_close(stopped);
}

int main(void) {
    RUN(every_marker_marks_the_same_bytes);
    RUN(times_are_exact_in_every_spelling);
    RUN(blocks_may_be_cut_anywhere_on_any_threads);
    return 0;
}
