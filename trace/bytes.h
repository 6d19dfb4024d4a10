/* Writing and reading encoded bytes. Neither side stops at an error: it sets `failed`, which the caller
 * checks once at the end. */
#ifndef RC_TRACE_BYTES_H
#define RC_TRACE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the formats are little-endian");

typedef struct rc_bytes {
    uint8_t *data;
    size_t size, capacity;
    bool failed; /* memory ran out */
} rc_bytes;

__attribute__((cold)) bool rc_bytes_grow(rc_bytes *bytes, size_t more);
void rc_bytes_clear(rc_bytes *bytes);

static inline bool rc_bytes_reserve(rc_bytes *bytes, size_t more)
{
    return (bytes->data && bytes->capacity - bytes->size >= more) || rc_bytes_grow(bytes, more);
}

static inline void rc_bytes_put(rc_bytes *bytes, const void *data, size_t size)
{
    if (size && rc_bytes_reserve(bytes, size)) {
        memcpy(bytes->data + bytes->size, data, size);
        bytes->size += size;
    }
}

#define RC_BYTES_NUMBER_LIMIT 10 /* 64 bits, at 7 to a byte */

/* Seven bits a byte, low bits first. Returns the end. */
static inline uint8_t *rc_bytes_encode_number(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline void rc_bytes_put_number(rc_bytes *bytes, uint64_t value)
{
    if (rc_bytes_reserve(bytes, RC_BYTES_NUMBER_LIMIT))
        bytes->size = (size_t)(rc_bytes_encode_number(bytes->data + bytes->size, value) - bytes->data);
}

static inline void rc_bytes_put_signed(rc_bytes *bytes, int64_t value)
{
    rc_bytes_put_number(bytes, ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0));
}

static inline void rc_bytes_put_word(rc_bytes *bytes, uint64_t value)
{
    rc_bytes_put(bytes, &value, sizeof value);
}

/* With its terminator. NULL is written as "". */
static inline void rc_bytes_put_string(rc_bytes *bytes, const char *text)
{
    if (text && *text)
        rc_bytes_put(bytes, text, strlen(text) + 1);
    else
        rc_bytes_put(bytes, "", 1);
}

typedef struct rc_cursor {
    const uint8_t *at;
    size_t left;
    bool failed; /* a read went past the end */
} rc_cursor;

/* NULL past the end. */
static inline const void *rc_cursor_take(rc_cursor *cursor, size_t size)
{
    if (size > cursor->left || !cursor->at) {
        cursor->failed = true;
        cursor->left = 0;
        return NULL;
    }
    cursor->at += size;
    cursor->left -= size;
    return cursor->at - size;
}

static inline uint64_t rc_cursor_number(rc_cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->left; shift += 7) {
        uint8_t byte = *cursor->at++;
        cursor->left--;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

static inline int64_t rc_cursor_signed(rc_cursor *cursor)
{
    uint64_t value = rc_cursor_number(cursor);
    return (int64_t)((value >> 1) ^ (value & 1 ? UINT64_MAX : 0));
}

/* Copies the next bytes out, or zeros past the end. */
static inline void rc_cursor_read(rc_cursor *cursor, void *out, size_t size)
{
    const void *data = rc_cursor_take(cursor, size);
    if (data)
        memcpy(out, data, size);
    else
        memset(out, 0, size);
}

static inline uint64_t rc_cursor_word(rc_cursor *cursor)
{
    uint64_t value;
    rc_cursor_read(cursor, &value, sizeof value);
    return value;
}

/* Points into the cursor's bytes; "" past the end. */
const char *rc_cursor_string(rc_cursor *cursor);

/* A number that must be below `limit`; 0 if it is not. */
uint64_t rc_cursor_below(rc_cursor *cursor, uint64_t limit);

#endif
