/* Keeps tokens and passwords out of stored text. */
#ifndef SS_BASE_SECRETS_H
#define SS_BASE_SECRETS_H

#include "base/base.h"

/* Joins zero-separated arguments with spaces, putting "***" for each secret: the value of an
 * option or key named like one, the password in a URL, and anything shaped like a known token.
 * `args[size]` is zero. */
void ss_mask_command(char *out, size_t out_size, const char *args, size_t size);
/* The same for a line of source, where a key's value counts only if it is quoted. */
void ss_mask_source(char *out, size_t out_size, const char *line);

#endif
