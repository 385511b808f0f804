/* What a JSON value is as a number. */
#include <strings.h>

#include "base/json.h"

bool ss_json_decimal(ss_json_value value, ss_decimal *out) {
    return value.size && ss_decimal_read(value.at, out) == value.at + value.size;
}

/* Of `count` digits, from 1 to 8. */
static inline uint64_t value_of(const char *digits, size_t count) {
    uint64_t word;
    memcpy(&word, digits, sizeof word);
    word = (word << (64 - 8 * count)) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    word = (word * (1 + (10 << 8)) >> 8) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * (1 + (100 << 16)) >> 16) & UINT64_C(0x0000ffff0000ffff);
    return word * (1 + (UINT64_C(10000) << 32)) >> 32;
}

static __attribute__((noinline)) bool scale_any(ss_json_value value, int power, int64_t *out) {
    ss_decimal number;
    return ss_json_decimal(value, &number) && ss_decimal_scale(number, power, out);
}

/* Quickly for the usual: a whole number, or microseconds with three decimals. */
bool ss_json_scaled(ss_json_value value, int power, int64_t *out) {
    const char *point = ss_json_past_digits(value.at);
    size_t whole = (size_t)(point - value.at);
    bool decimals = value.size == whole + 4 && power == 3 && *point == '.' &&
                    ss_is_digit(point[1]) && ss_is_digit(point[2]) && ss_is_digit(point[3]);
    if (whole - 1 >= 16 || !(decimals || (value.size == whole && (power == 0 || power == 3))))
        return scale_any(value, power, out);
    uint64_t number = whole <= 8
                          ? value_of(value.at, whole)
                          : value_of(value.at, whole - 8) * 100000000 + value_of(point - 8, 8);
    number *= power ? 1000 : 1;
    if (decimals)
        number += (uint64_t)(100 * point[1] + 10 * point[2] + point[3] - 111 * '0');
    if (number > SS_TIME_MOST)
        return false;
    *out = (int64_t)number;
    return true;
}

double ss_json_real(ss_json_value value) {
    ss_decimal number;
    if (ss_json_decimal(value, &number))
        return ss_decimal_real(number);
    bool negative = value.size && *value.at == '-';
    if (value.size >= 3U + negative && strncasecmp(value.at + negative, "inf", 3) == 0)
        return negative ? -__builtin_inf() : __builtin_inf();
    return __builtin_nan("");
}
