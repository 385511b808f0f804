/* A whole profile in our own format, to be reopened at once. */
#ifndef SS_WRITE_SAVED_H
#define SS_WRITE_SAVED_H

#include "model/profile.h"

/* False when out of memory. Other errors are left on the stream. */
bool ss_write_saved(const ss_profile *profile, FILE *out);

#endif
