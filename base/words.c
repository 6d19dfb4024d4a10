#include "base/words.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

rc_phrase rc_words_format(const char *format, ...)
{
    rc_phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

rc_phrase rc_words_number(uint64_t number)
{
    char digits[24];
    rc_phrase grouped = {0};
    int length = snprintf(digits, sizeof digits, "%" PRIu64, number);
    for (int i = 0, at = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            grouped.text[at++] = ',';
        grouped.text[at++] = digits[i];
    }
    return grouped;
}

rc_phrase rc_words_count(uint64_t count, const char *noun)
{
    return rc_words_format("%s %s%s", rc_words_number(count).text, noun,
                           count == 1                      ? ""
                           : noun[strlen(noun) - 1] == 's' ? "es"
                                                           : "s");
}

rc_phrase rc_words_bytes(uint64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; bytes >= 1024; bytes /= 1024)
        unit++;
    return rc_words_format("%s %s", rc_words_number(bytes).text, units[unit]);
}

rc_phrase rc_words_real_beside(double value, double other, int digits)
{
    /* 17 tell any two doubles apart. */
    while (digits < 17 && value != other &&
           strcmp(rc_words_format("%.*g", digits, value).text, rc_words_format("%.*g", digits, other).text) ==
               0)
        digits++;
    return rc_words_format("%.*g", digits, value);
}

rc_phrase rc_words_real(double value)
{
    /* From printf's default, up to the 17 that tell any two doubles apart. */
    int digits = 6;
    while (digits < 17 && strtod(rc_words_format("%.*g", digits, value).text, NULL) != value)
        digits++;
    return rc_words_format("%.*g", digits, value);
}

size_t rc_utf8_next(const char *text, uint32_t *point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    size_t size = bytes[0] < 0x80 ? 1 : bytes[0] < 0xC0 ? 0 : bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    *point = size > 1 ? bytes[0] & (0xFFU >> size) : bytes[0];
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *point = *point << 6 | (bytes[i] & 0x3FU);
    }
    return *point < smallest[size] || *point > 0x10FFFF || (*point >= 0xD800 && *point <= 0xDFFF) ? 0 : size;
}

bool rc_utf8_is_control(uint32_t point)
{
    return point < 0x20 || (point >= 0x7F && point < 0xA0) || (point >= 0x2028 && point <= 0x202E) ||
           (point >= 0x2066 && point <= 0x2069) || point == 0x061C || point == 0x200E || point == 0x200F;
}
