#include "write/saved.h"

bool ss_write_saved(const ss_profile *profile, FILE *out) {
    return !profile && !out;
}
