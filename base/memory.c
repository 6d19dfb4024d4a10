#include "base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

_Noreturn void rc_memory_exhausted(void)
{
    fputs("reprocheck: out of memory\n", stderr);
    exit(2);
}

void *rc_memory_new(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        rc_memory_exhausted();
    return memory;
}

void *rc_memory_copy(const void *data, size_t size)
{
    void *copy = rc_memory_new(size, 1);
    return size ? memcpy(copy, data, size) : copy;
}

char *rc_string_copy(const char *text)
{
    return rc_memory_copy(text, strlen(text) + 1);
}

__attribute__((format(printf, 1, 0))) static char *format_list(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        rc_memory_exhausted();
    return text;
}

char *rc_string_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

void rc_string_append(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *tail = format_list(format, arguments);
    va_end(arguments);
    size_t length = *text ? strlen(*text) : 0, more = strlen(tail) + 1;
    char *whole = realloc(*text, length + more);
    if (!whole)
        rc_memory_exhausted();
    memcpy(whole + length, tail, more);
    free(tail);
    *text = whole;
}

void *rc_memory_reserve(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    size_t grown = needed > 2 * *capacity ? needed : 2 * *capacity;
    *capacity = grown ? grown : 1;
    items = reallocarray(items, *capacity, size);
    if (!items)
        rc_memory_exhausted();
    return items;
}

void rc_memory_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}

void rc_strings_clear(rc_strings *strings)
{
    for (size_t i = 0; i < strings->count; i++)
        free(strings->items[i]);
    free(strings->items);
    *strings = (rc_strings){0};
}

void rc_strings_add_once(rc_strings *strings, char *text)
{
    for (size_t i = 0; i < strings->count; i++) {
        if (strcmp(strings->items[i], text) == 0) {
            free(text);
            return;
        }
    }
    RC_PUSH(strings, text);
}

int rc_order_uint64(const void *a, const void *b)
{
    return RC_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

int rc_order_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}
