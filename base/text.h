#ifndef RC_BASE_TEXT_H
#define RC_BASE_TEXT_H

#include <stddef.h>

/* A text file's bytes as UTF-8 with a terminator and no byte-order mark, for free(), and their new `*size`.
 * Notepad and PowerShell write UTF-16 with a mark; NULL if that is malformed. */
char *rc_text_decode(const void *data, size_t *size);

#endif
