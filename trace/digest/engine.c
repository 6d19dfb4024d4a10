/* The digest's inner loops. This file is compiled once for each instruction set, and RC_ENGINE names the
 * result.
 *
 * Rows are hashed in place, or gathered into chunks. Where an outer dimension is the contiguous one, as in a
 * transposed or channels-last tensor, a band of rows is taken at once, so that every cache line is loaded
 * once. It is hashed by columns if its rows are whole chunks, and else transposed into scratch memory.
 * A sketch needs the elements in order, so with one, nothing is hashed where it lies scattered. */
#include "trace/digest/chunks.h"
#include "trace/digest/columns.h"
#include "trace/digest/sketcher.h"
#include "trace/digest/streams.h"

#include <stdlib.h>

#ifndef RC_ENGINE
#define RC_ENGINE rc_digest_sum_baseline
#endif

enum {
    BAND_ROWS = 32,             /* a column of a band is then a whole cache line or more, even in 16 bits */
    BAND_PREFERRED = 256 << 10, /* a band that would be larger gets half the rows, for the cache's sake */
    BAND_LIMIT = 16 << 20,      /* the most scratch memory that is taken from the program */
    BLOCK_LIMIT = 128 << 10,    /* a larger block would be prefetched too early to stay in the cache */
    BYTES_AHEAD = 4 << 10,      /* the prefetch distance in dense memory */
    ROWS_AHEAD = 6,             /* and in short rows that lie apart */
    CACHE_LINE = 64,
    PIECE = 16 << 10,           /* is hashed and then sketched, while it is in the nearest cache */
    BAND_ON_STACK = 17 << 10,   /* for bands of short rows, which then need no malloc */
    STAGE = 4 * RC_DIGEST_CHUNK /* small enough to be in the nearest cache when it is hashed */
};

typedef struct stream {
    _Alignas(CACHE_LINE) uint8_t stage[STAGE]; /* for bytes that are not whole chunks where they lie */
    uint64_t filled, index, sum;
    uintptr_t ahead;       /* what to prefetch with the view's first chunk; 0 if that cannot be said */
    rc_sketcher *sketcher; /* or NULL */
} stream;

RC_ALWAYS_INLINE uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

RC_ALWAYS_INLINE uint64_t sum_of_bytes(const uint8_t *data, uint64_t size, uint64_t index, uintptr_t next)
{
    uint64_t whole = size / RC_DIGEST_CHUNK, rest = size % RC_DIGEST_CHUNK;
    uint64_t sum = whole ? rc_chunks_sum(data, whole, index, next) : 0;
    return rest ? sum + rc_short_chunk_term(data + size - rest, rest, index + whole) : sum;
}

/* Only the stream's last bytes may be less than whole chunks. */
static void add_chunks(stream *out, const uint8_t *data, uint64_t size)
{
    uintptr_t next =
        out->ahead ? out->ahead + out->index * RC_DIGEST_CHUNK : (uintptr_t)data + RC_DIGEST_CHUNK;
    out->sum += sum_of_bytes(data, size, out->index, next);
    if (out->sketcher)
        rc_sketcher_add(out->sketcher, data, size, out->index * RC_DIGEST_CHUNK);
    out->index += size / RC_DIGEST_CHUNK;
}

static void flush(stream *out)
{
    add_chunks(out, out->stage, out->filled);
    out->filled = 0;
}

RC_ALWAYS_INLINE void advance(stream *out, uint64_t bytes)
{
    out->filled += bytes;
    if (out->filled == STAGE)
        flush(out);
}

static void add_bytes(stream *out, const uint8_t *data, uint64_t size)
{
    while (size) {
        uint64_t begun = out->filled % RC_DIGEST_CHUNK, taken = begun ? 0 : size - size % RC_DIGEST_CHUNK;
        if (taken) {
            flush(out);
            add_chunks(out, data, taken);
        } else {
            taken = smaller(size, RC_DIGEST_CHUNK - begun);
            memcpy(out->stage + out->filled, data, rc_any_size(taken));
            advance(out, taken);
        }
        data += taken;
        size -= taken;
    }
}

RC_ALWAYS_INLINE void add_strided(stream *out, const uint8_t *data, int64_t stride, uint64_t count,
                                  uint64_t size)
{
    for (uint64_t done = 0; done < count;) {
        uint64_t taken = smaller(count - done, (STAGE - out->filled) / size);
        uint8_t *to = out->stage + out->filled;
        for (uint64_t i = 0; i < taken; i++)
            memcpy(to + i * size, data + (int64_t)(done + i) * stride, size);
        advance(out, taken * size);
        done += taken;
    }
}

/* Counts through the dimensions `from` to `to`, excluded, and keeps the byte offset. */
typedef struct odometer {
    int64_t index[RC_VIEW_RANK_LIMIT];
    int64_t offset;
    uint32_t from, to;
} odometer;

RC_ALWAYS_INLINE void odometer_start(odometer *at, const rc_view *view, uint32_t from, uint32_t to,
                                     uint64_t position)
{
    at->offset = 0;
    at->from = from;
    at->to = to;
    for (uint32_t d = to; d-- > from;) {
        at->index[d] = (int64_t)(position % (uint64_t)view->sizes[d]);
        at->offset += at->index[d] * view->strides[d];
        position /= (uint64_t)view->sizes[d];
    }
}

/* False once it has wrapped around. */
RC_ALWAYS_INLINE bool odometer_next(odometer *at, const rc_view *view)
{
    for (uint32_t d = at->to; d-- > at->from;) {
        at->offset += view->strides[d];
        if (++at->index[d] < view->sizes[d])
            return true;
        at->offset -= view->sizes[d] * view->strides[d];
        at->index[d] = 0;
    }
    return false;
}

RC_ALWAYS_INLINE void add_rows(stream *out, const rc_view *view, uint64_t begin, uint64_t end, uint64_t size)
{
    uint64_t length = (uint64_t)view->sizes[view->rank - 1];
    int64_t stride = view->strides[view->rank - 1];
    bool has_short_rows = view->rank > 1 && stride == (int64_t)size && length * size <= RC_DIGEST_CHUNK;
    int64_t ahead = has_short_rows && !out->ahead ? ROWS_AHEAD * view->strides[view->rank - 2] : 0;
    odometer row;
    odometer_start(&row, view, 0, view->rank - 1, begin / size / length);
    for (uint64_t column = begin / size % length, left = (end - begin) / size; left; column = 0) {
        uint64_t count = smaller(length - column, left);
        const uint8_t *data = view->data + row.offset + (int64_t)column * stride;
        for (uint64_t line = 0; ahead && line < count * size; line += CACHE_LINE)
            rc_prefetch((uintptr_t)data + (uintptr_t)ahead + line);
        if (stride == (int64_t)size)
            add_bytes(out, data, count * size);
        else
            add_strided(out, data, stride, count, size);
        left -= count;
        odometer_next(&row, view);
    }
}

/* Transposes `rows` consecutive indices of dimension `unit`, each with everything inside it. */
RC_ALWAYS_INLINE void fill_band(uint8_t *band, uint64_t pitch, const rc_view *view, uint32_t unit,
                                const uint8_t *data, uint64_t rows, uint64_t size)
{
    uint32_t last = view->rank - 1;
    odometer inner;
    odometer_start(&inner, view, unit + 1, last, 0);
    do {
        rc_transpose(band, (int64_t)pitch, data + inner.offset, view->strides[last], (int64_t)rows,
                     view->sizes[last], (int64_t)size);
        band += (uint64_t)view->sizes[last] * size;
    } while (odometer_next(&inner, view));
}

/* Adds up to `rows` rows by their columns, and returns how many. */
RC_ALWAYS_INLINE uint64_t add_columns(stream *out, const uint8_t *data, int64_t stride, uint64_t rows,
                                      uint64_t row_bytes, uint64_t size)
{
#ifdef RC_HAS_COLUMNS
    if (!out->sketcher && size == 4 && row_bytes % RC_DIGEST_CHUNK == 0 && rows >= RC_COLUMN_ROWS_FEWEST) {
        uint64_t row_chunks = row_bytes / RC_DIGEST_CHUNK;
        rows = smaller(rows, RC_COLUMN_ROWS_MOST);
        flush(out);
        for (uint64_t chunk = 0; chunk < row_chunks; chunk++)
            out->sum += rc_columns_sum(data + (int64_t)(chunk * RC_DIGEST_CHUNK / size) * stride, stride,
                                       rows, out->index + chunk, row_chunks);
        out->index += rows * row_chunks;
        return rows;
    }
#endif
    (void)out, (void)data, (void)stride, (void)rows, (void)row_bytes, (void)size;
    return 0;
}

/* Returns how far it came, which is `begin` if the view has no band that is worth taking at once. */
RC_ALWAYS_INLINE uint64_t add_bands(stream *out, const rc_view *view, uint64_t begin, uint64_t end,
                                    uint64_t size)
{
    uint32_t unit = view->rank - 1;
    uint64_t row_bytes = size;
    while (unit && view->strides[unit] != (int64_t)size)
        row_bytes *= (uint64_t)view->sizes[unit--];
    /* Fewer than 8 rows fill no tile of a transposition. */
    if (unit == view->rank - 1 || view->strides[unit] != (int64_t)size || view->sizes[unit] < 8)
        return begin;

    /* Rows that lie a multiple of 4 KiB apart would compete for one set of the cache. */
    uint64_t pitch = row_bytes % RC_DIGEST_CHUNK ? row_bytes : row_bytes + CACHE_LINE;
    uint64_t height = (uint64_t)view->sizes[unit];
    uint64_t fitting = BAND_ON_STACK / pitch / BAND_ROWS * BAND_ROWS; /* short rows come many at a time */
    uint64_t band_rows = fitting ? fitting : pitch * BAND_ROWS <= BAND_PREFERRED ? BAND_ROWS : BAND_ROWS / 2;
    band_rows = smaller(height, band_rows);
    _Alignas(CACHE_LINE) uint8_t small[BAND_ON_STACK];
    uint8_t *large = NULL, *band = pitch <= sizeof small / band_rows ? small : NULL;

    while (begin < end) {
        uint64_t row = begin / row_bytes, within = row % height;
        odometer outer;
        odometer_start(&outer, view, 0, unit, row / height);
        const uint8_t *data = view->data + outer.offset + within * size;
        uint64_t rows =
            unit + 2 == view->rank && begin % row_bytes == 0
                ? add_columns(out, data, view->strides[unit + 1],
                              smaller(height - within, (end - begin) / row_bytes), row_bytes, size)
                : 0;
        begin += rows * row_bytes;
        if (rows)
            continue;
        if (!band && pitch <= BAND_LIMIT / band_rows && (large = malloc(pitch * band_rows + CACHE_LINE)))
            band = large + (CACHE_LINE - (uintptr_t)large % CACHE_LINE);
        if (!band)
            break;
        rows = smaller(band_rows, height - within);
        fill_band(band, pitch, view, unit, data, rows, size);
        uint64_t piece = pitch == row_bytes ? rows * row_bytes : row_bytes;
        for (uint64_t skip = begin % row_bytes, r = 0; r < rows && begin < end; skip = 0) {
            uint64_t taken = smaller(piece - skip, end - begin);
            add_bytes(out, band + r * pitch + skip, taken);
            begin += taken;
            r += piece / row_bytes;
        }
    }
    free(large);
    return begin;
}

RC_ALWAYS_INLINE void add_range(stream *out, const rc_view *view, uint64_t begin, uint64_t end, uint64_t size)
{
    begin = add_bands(out, view, begin, end, size);
    if (begin < end)
        add_rows(out, view, begin, end, size);
}

/* Many views are blocks in a row, each in an order of its own. While one is hashed, the next is prefetched.
 */
static uintptr_t second_block(const rc_view *view)
{
    uint64_t block = view->bytes / (uint64_t)view->sizes[0];
    bool in_a_row = (uint64_t)view->strides[0] == block && block <= BLOCK_LIMIT && rc_view_is_dense(view);
    return in_a_row ? (uintptr_t)view->data + block + RC_DIGEST_CHUNK : 0;
}

/* Each element size gets its own copy of the loops, in which memcpy is one move. */
__attribute__((noinline)) static uint64_t sum_of_scattered(const rc_view *view, uint64_t begin, uint64_t end,
                                                           rc_sketcher *sketcher)
{
    stream out;
    out.filled = out.sum = 0;
    out.index = begin / RC_DIGEST_CHUNK;
    out.ahead = second_block(view);
    out.sketcher = sketcher;
    switch (view->element_size) {
    case 1:
        add_range(&out, view, begin, end, 1);
        break;
    case 2:
        add_range(&out, view, begin, end, 2);
        break;
    case 4:
        add_range(&out, view, begin, end, 4);
        break;
    case 8:
        add_range(&out, view, begin, end, 8);
        break;
    default:
        add_range(&out, view, begin, end, 16);
    }
    flush(&out);
    return out.sum;
}

#ifdef RC_HAS_SHORT_ROWS

/* Whether each of the view's matrices is whole chunks of short rows. */
RC_ALWAYS_INLINE bool has_short_rows(const rc_view *view)
{
    uint32_t last = view->rank - 1;
    uint64_t row_bytes = (uint64_t)view->sizes[last] * view->element_size;
    return last && view->strides[last] == view->element_size && rc_are_short_rows(row_bytes) &&
           (uint64_t)view->sizes[last - 1] * row_bytes % RC_DIGEST_CHUNK == 0;
}

__attribute__((noinline)) static uint64_t sum_of_short_rows(const rc_view *view, uint64_t begin, uint64_t end)
{
    uint32_t last = view->rank - 1;
    uint64_t row_bytes = (uint64_t)view->sizes[last] * view->element_size;
    uint64_t matrix_bytes = (uint64_t)view->sizes[last - 1] * row_bytes, sum = 0;
    int64_t stride = view->strides[last - 1];
    odometer matrix;
    odometer_start(&matrix, view, 0, last - 1, begin / matrix_bytes);
    for (uint64_t skip = begin % matrix_bytes; begin < end; skip = 0) {
        uint64_t count = smaller(matrix_bytes - skip, end - begin) / RC_DIGEST_CHUNK;
        const uint8_t *data = view->data + matrix.offset + (int64_t)(skip / row_bytes) * stride;
        sum += rc_short_rows_sum(data, row_bytes, stride, count, begin / RC_DIGEST_CHUNK);
        begin += count * RC_DIGEST_CHUNK;
        odometer_next(&matrix, view);
    }
    return sum;
}

#endif

RC_ALWAYS_INLINE uint64_t sum_of_contiguous(const rc_view *view, uint64_t begin, uint64_t end)
{
    const uint8_t *data = view->data + begin;
    uint64_t size = end - begin, index = begin / RC_DIGEST_CHUNK;
#ifdef RC_HAS_STREAMS
    uint64_t length = size / RC_DIGEST_CHUNK / RC_STREAMS, taken = RC_STREAMS * length * RC_DIGEST_CHUNK;
    uint64_t sum = length ? rc_streams_sum(data, length, index) : 0;
    return sum + sum_of_bytes(data + taken, size - taken, index + RC_STREAMS * length, 0);
#else
    /* A small tensor is likely to be in the cache, where prefetching only costs. */
    return sum_of_bytes(data, size, index, view->bytes > 8 * BYTES_AHEAD ? (uintptr_t)data + BYTES_AHEAD : 0);
#endif
}

__attribute__((noinline)) static uint64_t sum_and_sketch(const rc_view *view, uint64_t begin, uint64_t end,
                                                         rc_sketch *sketch)
{
    rc_sketcher sketcher;
    rc_sketcher_start(&sketcher, sketch, view->dtype);
    uint64_t sum = 0;
    if (rc_view_is_contiguous(view)) {
        for (; begin < end; begin += PIECE) {
            sum += sum_of_contiguous(view, begin, smaller(begin + PIECE, end));
            rc_sketcher_add(&sketcher, view->data + begin, smaller(PIECE, end - begin), begin);
        }
    } else {
        sum = sum_of_scattered(view, begin, end, &sketcher);
    }
    rc_sketcher_empty_rows(&sketcher);
    return sum;
}

uint64_t RC_ENGINE(const rc_view *view, uint64_t first, uint64_t last, rc_sketch *sketch)
{
    uint64_t begin = first * RC_DIGEST_CHUNK, end = smaller(last * RC_DIGEST_CHUNK, view->bytes);
    if (begin >= end)
        return 0;
    if (sketch)
        return sum_and_sketch(view, begin, end, sketch);
    if (rc_view_is_contiguous(view))
        return sum_of_contiguous(view, begin, end);
#ifdef RC_HAS_SHORT_ROWS
    if (has_short_rows(view))
        return sum_of_short_rows(view, begin, end);
#endif
    return sum_of_scattered(view, begin, end, NULL);
}
