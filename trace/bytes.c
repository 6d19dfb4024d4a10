#include "trace/bytes.h"

#include <stdlib.h>

bool rc_bytes_grow(rc_bytes *bytes, size_t more)
{
    size_t capacity =
        2 * bytes->capacity > bytes->size + more ? 2 * bytes->capacity : bytes->size + more + 64;
    uint8_t *data = more < SIZE_MAX / 4 ? realloc(bytes->data, capacity) : NULL;
    if (!data) {
        bytes->failed = true;
        return false;
    }
    bytes->data = data;
    bytes->capacity = capacity;
    return true;
}

void rc_bytes_clear(rc_bytes *bytes)
{
    free(bytes->data);
    *bytes = (rc_bytes){0};
}

const char *rc_cursor_string(rc_cursor *cursor)
{
    const uint8_t *end = cursor->left ? memchr(cursor->at, 0, cursor->left) : NULL;
    const char *text = rc_cursor_take(cursor, end ? (size_t)(end - cursor->at) + 1 : cursor->left + 1);
    return text ? text : "";
}

uint64_t rc_cursor_below(rc_cursor *cursor, uint64_t limit)
{
    uint64_t value = rc_cursor_number(cursor);
    if (value < limit)
        return value;
    cursor->failed = true;
    return 0;
}
