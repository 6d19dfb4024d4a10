/* Runs, reports and pages get shared, so what looks like a token or a password on a command line is masked.
 */
#ifndef RC_BASE_SECRETS_H
#define RC_BASE_SECRETS_H

#include "base/memory.h"

#include <stdbool.h>

#define RC_MASK "***"

/* Masks the words of a command in place. */
void rc_secrets_mask(rc_strings *words);

/* Whether an option, a variable or a file without its suffix is named as a secret is. "hf_token" is, and
 * "max_tokens", "tokenizer" and "pad_token" are not. */
bool rc_secrets_is_name(const char *name, size_t length);

#endif
