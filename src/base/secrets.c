#include "base/secrets.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"

typedef struct {
    char *at, *end;
} output;

static void put(output *out, const char *text, size_t size) {
    size = SS_MIN(size, (size_t)(out->end - out->at));
    memcpy(out->at, text, size);
    out->at += size;
    *out->at = 0;
}

static size_t word_length(const char *text) {
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) || (text[size] && strchr("_-.", text[size])))
        size++;
    return size;
}

/* The end of the name decides, so that --hf-token counts and --max-tokens or --tokenizer do not. */
static bool names_a_secret(const char *word, size_t size) {
    static const char *const anywhere[] = {
        "token",     "password",   "passwd",     "secret",      "apikey",       "accesskey",
        "secretkey", "privatekey", "passphrase", "credentials", "authorization"};
    static const char *const whole[] = {"key", "pass", "pwd", "auth", "credential"};
    for (size_t i = 0; i < SS_COUNT(anywhere) + SS_COUNT(whole); i++) {
        bool loose = i < SS_COUNT(anywhere);
        const char *ending = loose ? anywhere[i] : whole[i - SS_COUNT(anywhere)];
        size_t length = strlen(ending);
        if (size >= length && strncasecmp(word + size - length, ending, length) == 0 &&
            (loose || size == length || !isalnum((unsigned char)word[size - length - 1])))
            return true;
    }
    return false;
}

static bool looks_like_a_token(const char *word, size_t size) {
    static const char *const starts[] = {"hf_",    "ghp_",  "gho_",  "ghs_", "github_pat_", "sk-",
                                         "glpat-", "xoxb-", "xoxp-", "AKIA", "ASIA",        "eyJ"};
    size_t run = 0; /* Names are made of short words; tokens have a long unbroken run. */
    for (size_t i = 0; i < size && run < 16; i++)
        run = isalnum((unsigned char)word[i]) ? run + 1 : 0;
    for (size_t i = 0; i < SS_COUNT(starts) && run >= 16; i++)
        if (ss_starts_with(word, starts[i]))
            return true;
    return false;
}

/* `at` follows a secret's name. Masks the value if there is one, and returns where to go on. */
static const char *mask_value(output *out, const char *at, bool option, bool only_quoted) {
    size_t gap = strspn(at, "\"'] ");
    if (at[gap] && strchr("=:", at[gap]))
        gap += 1 + strspn(at + gap + 1, " ");
    else if (option && *at == ' ')
        gap = strspn(at, " ");
    else
        return at;
    bool quoted = at[gap] == '"' || at[gap] == '\'';
    if (!at[gap] || (only_quoted && !quoted))
        return at;
    /* An option's value, or a header's ("Bearer abc"), may hold spaces: it ends with the argument.
     */
    const char quote[] = {at[gap], 0};
    const char *stops = quoted ? quote : "";
    put(out, at, gap + quoted);
    put(out, "***", 3);
    at += gap + quoted;
    return at + strcspn(at, stops);
}

/* `at` follows "://". */
static const char *mask_login(output *out, const char *at) {
    const char *end = at + strcspn(at, "/ \"'");
    while (end > at && *end != '@')
        end--;
    if (end == at)
        return at;
    const char *colon = memchr(at, ':', (size_t)(end - at));
    put(out, at, colon ? (size_t)(colon + 1 - at) : 0);
    put(out, "***", 3);
    return end;
}

static void mask(output *out, const char *at, bool only_quoted) {
    while (*at) {
        size_t size = word_length(at);
        if (ss_starts_with(at, "://")) {
            put(out, at, 3);
            at = mask_login(out, at + 3);
        } else if (size == 0) {
            put(out, at++, 1);
        } else if (looks_like_a_token(at, size)) {
            put(out, "***", 3);
            at += size;
        } else {
            put(out, at, size);
            at = names_a_secret(at, size) ? mask_value(out, at + size, *at == '-', only_quoted)
                                          : at + size;
        }
    }
}

void ss_mask_command(char *out, size_t out_size, const char *args, size_t size) {
    output to = {out, out + out_size - 1};
    *out = 0;
    bool is_value = false;
    for (const char *arg = args; arg < args + size; arg += strlen(arg) + 1) {
        put(&to, " ", arg != args);
        if (is_value && !ss_starts_with(arg, "--"))
            put(&to, "***", 3);
        else
            mask(&to, arg, false);
        is_value =
            *arg == '-' && word_length(arg) == strlen(arg) && names_a_secret(arg, strlen(arg));
    }
}

void ss_mask_source(char *out, size_t out_size, const char *line) {
    output to = {out, out + out_size - 1};
    *out = 0;
    mask(&to, line, true);
}
