#include <sys/mman.h>

#include "base/clock.h"
#include "base/histogram.h"
#include "base/os.h"
#include "base/secrets.h"
#include "base/strtab.h"
#include "support.h"

static int ascending(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void percentiles_are_within_a_sixteenth_and_merge_exactly(void) {
    for (int round = 0; round < 300; round++) {
        static ss_histogram whole;
        static ss_histogram halves[2];
        int64_t values[500];
        size_t count = 1 + random_below(500);
        ss_histogram_clear(&whole);
        memset(halves, 0, sizeof halves);
        for (size_t i = 0; i < count; i++) {
            uint64_t value =
                (uint64_t)random_below(1 << 20) << random_below(30) >> random_below(20);
            values[i] = (int64_t)value;
            ss_histogram_add(&whole, value, ss_bucket_of(value));
            ss_histogram_add(&halves[random_below(2)], value, ss_bucket_of(value));
        }
        qsort(values, count, sizeof *values, ascending);
        ss_spread spread = ss_histogram_spread(&whole);
        CHECK(spread.known && spread.min == values[0] && spread.max == values[count - 1]);
        int64_t found[] = {spread.p50, spread.p90, spread.p99};
        size_t percents[] = {50, 90, 99};
        for (int i = 0; i < 3; i++) {
            int64_t truth = values[(count * percents[i] + 99) / 100 - 1];
            CHECK(llabs(found[i] - truth) <= truth / 16);
        }
        ss_histogram_merge(&halves[0], &halves[1]);
        for (unsigned i = 0; i < SS_BUCKETS; i++)
            CHECK(ss_histogram_count(&halves[0], i) == ss_histogram_count(&whole, i));
    }
    CHECK(ss_bucket_of(UINT64_MAX) == SS_BUCKETS - 1);
    CHECK(!ss_histogram_spread(&(ss_histogram){0}).known);
}

static void strings_are_interned(void) {
    ss_strtab table = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < 5000; i++) {
            char text[16];
            CHECK(ss_strtab_add(&table, text, (size_t)snprintf(text, sizeof text, "%u", i)) == i);
        }
    }
    CHECK(ss_strtab_find(&table, "123x", 3) == 123 && ss_strtab_find(&table, "x", 1) == SS_NONE);
    ss_strtab_free(&table);
}

static void utf8_round_trips_and_rejects(void) {
    for (uint32_t character = 1; character <= 0x10ffff; character++) {
        char bytes[5] = {0};
        const char *at = bytes;
        size_t size = ss_utf8_put(bytes, character);
        bool surrogate = character >= 0xd800 && character <= 0xdfff;
        CHECK(ss_utf8_next(&at) == (surrogate ? SS_REPLACEMENT : character) && at == bytes + size);
    }
    static const char *const bad[] = {"\x80", "\xc0\xaf", "\xe2\x82", "\xf4\x90\x80\x80", "\xff"};
    for (size_t i = 0; i < SS_COUNT(bad); i++) {
        const char *at = bad[i];
        CHECK(ss_utf8_next(&at) == SS_REPLACEMENT && at > bad[i]);
    }
    CHECK(ss_utf8_fit("a\xe2\x82\xac", 3) == 1 && ss_utf8_fit("a\xe2\x82\xac", 4) == 4);
}

static void secrets_are_masked(void) {
    static const char *const cases[][2] = {
        {"t.py|--hf-token|abc|--lr|3", "t.py --hf-token *** --lr 3"},
        {"--password=two words|x", "--password=*** x"},
        {"wandb.api_key=abc|APIKEY=d", "wandb.api_key=*** APIKEY=***"},
        {"--max-tokens|9|--tokenizer|gpt2|monkey=1", "--max-tokens 9 --tokenizer gpt2 monkey=1"},
        {"--use-auth|--fast", "--use-auth --fast"},
        {"redis://me:p@ss@host:1/0|https://tok@x/y", "redis://me:***@host:1/0 https://***@x/y"},
        {"http://host:80/a@b", "http://host:80/a@b"},
        {"https://x/y?token=abc", "https://x/y?token=***"},
        {"-H|Authorization: Bearer abc", "-H Authorization: ***"},
        {"{\"secret\": \"abc\", \"n\": 1}", "{\"secret\": \"***\", \"n\": 1}"},
        {"sh|-c|run --token abc", "sh -c run --token ***"},
        {"hf_0123456789abcdefghij|hf_hub_download", "*** hf_hub_download"},
    };
    for (size_t i = 0; i < SS_COUNT(cases); i++) {
        char args[128];
        char masked[128];
        size_t size = (size_t)snprintf(args, sizeof args, "%s", cases[i][0]);
        for (char *bar; (bar = strrchr(args, '|'));)
            *bar = 0;
        ss_mask_command(masked, sizeof masked, args, size);
        if (!ss_equal(masked, cases[i][1]))
            fail_at(__FILE__, __LINE__, masked);
    }
    char line[64];
    ss_mask_source(line, sizeof line, "login(key='abc'); token = next(it)");
    CHECK(ss_equal(line, "login(key='***'); token = next(it)"));
}

static void gathering_stops_at_unmapped_memory(void) {
    char text[] = "abcdef";
    char out[8] = "";
    void *hole = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct iovec pieces[] = {{text + 3, 3}, {text, 2}, {hole, 1}, {text, 1}};
    CHECK(ss_os_gather(out, pieces, 4) == 5 && ss_equal(out, "defab"));
    CHECK(ss_os_gather(out, pieces + 2, 1) == 0);
}

static void the_clock_keeps_time(void) {
    ss_clock_init();
    int64_t outer_start = ss_monotonic();
    int64_t start = ss_now();
    int64_t inner_start = ss_monotonic();
    sleep_us(100000);
    int64_t inner = ss_monotonic() - inner_start;
    int64_t elapsed = ss_now() - start;
    int64_t outer = ss_monotonic() - outer_start;
    CHECK(elapsed > inner - inner / 1000 && elapsed < outer + outer / 1000);
}

int main(void) {
    RUN(percentiles_are_within_a_sixteenth_and_merge_exactly);
    RUN(strings_are_interned);
    RUN(utf8_round_trips_and_rejects);
    RUN(secrets_are_masked);
    RUN(gathering_stops_at_unmapped_memory);
    RUN(the_clock_keeps_time);
    return 0;
}
