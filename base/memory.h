/* Allocation for the reprocheck command, which exits with status 2 when memory runs out. Code that runs
 * inside the user's process must not use it. */
#ifndef RC_BASE_MEMORY_H
#define RC_BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

_Noreturn void rc_memory_exhausted(void);

/* Zeroed memory for `count` items. */
__attribute__((returns_nonnull)) void *rc_memory_new(size_t count, size_t size);
__attribute__((returns_nonnull)) void *rc_memory_copy(const void *data, size_t size);
__attribute__((returns_nonnull)) char *rc_string_copy(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *rc_string_format(const char *format, ...);

/* Appends to `*text`, which is NULL or was allocated here. */
__attribute__((format(printf, 2, 3))) void rc_string_append(char **text, const char *format, ...);

/* Returns `items`, moved if need be, with room for `needed` of them. */
__attribute__((returns_nonnull)) void *rc_memory_reserve(void *items, size_t *capacity, size_t needed,
                                                         size_t size);

/* qsort, for arrays that may be empty and NULL. */
void rc_memory_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

/* A growing array. All zero is empty; free `items` to release it. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define RC_ARRAY(type)                                                                                       \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t count, capacity;                                                                              \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define RC_RESERVE(array, needed)                                                                            \
    ((array)->items = rc_memory_reserve((array)->items, &(array)->capacity, (needed), sizeof *(array)->items))

#define RC_PUSH(array, ...)                                                                                  \
    (RC_RESERVE(array, (array)->count + 1), (array)->items[(array)->count] = (__VA_ARGS__),                  \
     (void)(array)->count++)

#define RC_SORT(array, compare)                                                                              \
    rc_memory_sort((array)->items, (array)->count, sizeof *(array)->items, compare)

#define RC_COUNT(table) (sizeof(table) / sizeof *(table))

/* For comparison functions: -1, 0 or 1. */
#define RC_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Ascending orders: of uint64_t, and of strings, with "9" before "10". */
int rc_order_uint64(const void *a, const void *b);
int rc_order_names(const void *a, const void *b);

typedef RC_ARRAY(char *) rc_strings;

/* Takes over `text`, and frees it if the array has it already. */
void rc_strings_add_once(rc_strings *strings, char *text);

/* Frees each string and the array, and leaves it empty. */
void rc_strings_clear(rc_strings *strings);

#endif
