/* Small pieces of English and of UTF-8. */
#ifndef RC_BASE_WORDS_H
#define RC_BASE_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returned by value, so that several can be used in one printf. Longer text is cut. */
typedef struct rc_phrase {
    char text[256];
} rc_phrase;

__attribute__((format(printf, 1, 2))) rc_phrase rc_words_format(const char *format, ...);

/* "1,406". */
rc_phrase rc_words_number(uint64_t number);

/* "16 MiB", rounded down. */
rc_phrase rc_words_bytes(uint64_t bytes);

/* "1 kernel", "1,406 kernels". */
rc_phrase rc_words_count(uint64_t count, const char *noun);

/* The shortest digits that read back as the same number. */
rc_phrase rc_words_real(double value);

/* With `digits` significant digits, or as many more as tell it from `other`. */
rc_phrase rc_words_real_beside(double value, double other, int digits);

/* The length of the character at `text`, or 0 if it is not valid UTF-8. */
size_t rc_utf8_next(const char *text, uint32_t *point);

/* Whether a terminal would act on it, or reorder text for it. */
bool rc_utf8_is_control(uint32_t point);

#endif
