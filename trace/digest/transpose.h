/* Transposes a band of a matrix, with the widest vectors that the including file is compiled for. */
#ifndef RC_DIGEST_TRANSPOSE_H
#define RC_DIGEST_TRANSPOSE_H

#include <stdint.h>
#include <string.h>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define RC_ALWAYS_INLINE static inline __attribute__((always_inline))

#if defined(__AVX512F__)
#define RC_TILE 16

/* Takes fewer columns too: a channels-last convolution's weights have nine. */
#define RC_TILE_FEWEST_COLUMNS 3

RC_ALWAYS_INLINE void rc_transpose_tile(uint8_t *out, int64_t out_stride, const uint8_t *in,
                                        int64_t in_stride, int columns)
{
    __m512i a[16], b[16];
    __mmask16 used = (__mmask16)((1U << columns) - 1);
#pragma GCC unroll 16
    for (int i = 0; i < 16; i++)
        a[i] = _mm512_loadu_si512(in + (i < columns ? i : 0) * in_stride);
#pragma GCC unroll 8
    for (int i = 0; i < 16; i += 2) {
        b[i] = _mm512_unpacklo_epi32(a[i], a[i + 1]);
        b[i + 1] = _mm512_unpackhi_epi32(a[i], a[i + 1]);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 16; i += 4) {
        a[i] = _mm512_unpacklo_epi64(b[i], b[i + 2]);
        a[i + 1] = _mm512_unpackhi_epi64(b[i], b[i + 2]);
        a[i + 2] = _mm512_unpacklo_epi64(b[i + 1], b[i + 3]);
        a[i + 3] = _mm512_unpackhi_epi64(b[i + 1], b[i + 3]);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        __m512i even_low = _mm512_shuffle_i32x4(a[i], a[i + 4], 0x88);
        __m512i odd_low = _mm512_shuffle_i32x4(a[i], a[i + 4], 0xDD);
        __m512i even_high = _mm512_shuffle_i32x4(a[i + 8], a[i + 12], 0x88);
        __m512i odd_high = _mm512_shuffle_i32x4(a[i + 8], a[i + 12], 0xDD);
        _mm512_mask_storeu_epi32(out + i * out_stride, used, _mm512_shuffle_i32x4(even_low, even_high, 0x88));
        _mm512_mask_storeu_epi32(out + (i + 4) * out_stride, used,
                                 _mm512_shuffle_i32x4(odd_low, odd_high, 0x88));
        _mm512_mask_storeu_epi32(out + (i + 8) * out_stride, used,
                                 _mm512_shuffle_i32x4(even_low, even_high, 0xDD));
        _mm512_mask_storeu_epi32(out + (i + 12) * out_stride, used,
                                 _mm512_shuffle_i32x4(odd_low, odd_high, 0xDD));
    }
}

#elif defined(__AVX2__)
#define RC_TILE 8
#define RC_TILE_FEWEST_COLUMNS 8

RC_ALWAYS_INLINE void rc_transpose_tile(uint8_t *out, int64_t out_stride, const uint8_t *in,
                                        int64_t in_stride, int columns)
{
    (void)columns;
    __m256i a[8], b[8];
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
        a[i] = _mm256_loadu_si256((const void *)(in + i * in_stride));
#pragma GCC unroll 4
    for (int i = 0; i < 8; i += 2) {
        b[i] = _mm256_unpacklo_epi32(a[i], a[i + 1]);
        b[i + 1] = _mm256_unpackhi_epi32(a[i], a[i + 1]);
    }
#pragma GCC unroll 2
    for (int i = 0; i < 8; i += 4) {
        a[i] = _mm256_unpacklo_epi64(b[i], b[i + 2]);
        a[i + 1] = _mm256_unpackhi_epi64(b[i], b[i + 2]);
        a[i + 2] = _mm256_unpacklo_epi64(b[i + 1], b[i + 3]);
        a[i + 3] = _mm256_unpackhi_epi64(b[i + 1], b[i + 3]);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        _mm256_storeu_si256((void *)(out + i * out_stride), _mm256_permute2x128_si256(a[i], a[i + 4], 0x20));
        _mm256_storeu_si256((void *)(out + (i + 4) * out_stride),
                            _mm256_permute2x128_si256(a[i], a[i + 4], 0x31));
    }
}
#endif

/* out[row][column] = in[column][row], for elements of `size` bytes and strides in bytes. */
RC_ALWAYS_INLINE void rc_transpose(uint8_t *out, int64_t out_stride, const uint8_t *in, int64_t in_stride,
                                   int64_t rows, int64_t columns, int64_t size)
{
#ifdef RC_TILE
    if (size == 4 && rows >= RC_TILE && columns >= RC_TILE_FEWEST_COLUMNS && columns < RC_TILE) {
        for (int64_t r = 0; r < rows; r += RC_TILE) {
            int64_t row = r + RC_TILE <= rows ? r : rows - RC_TILE;
            rc_transpose_tile(out + row * out_stride, out_stride, in + row * 4, in_stride, (int)columns);
        }
        return;
    }
    if (size == 4 && rows >= RC_TILE && columns >= RC_TILE) {
        /* The last tile of each direction overlaps the one before it. */
        for (int64_t c = 0; c < columns; c += RC_TILE) {
            int64_t column = c + RC_TILE <= columns ? c : columns - RC_TILE;
            for (int64_t r = 0; r < rows; r += RC_TILE) {
                int64_t row = r + RC_TILE <= rows ? r : rows - RC_TILE;
                rc_transpose_tile(out + row * out_stride + column * 4, out_stride,
                                  in + column * in_stride + row * 4, in_stride, RC_TILE);
            }
        }
        return;
    }
#endif
    /* 16 columns at a time, so that their cache lines stay loaded from one row to the next. */
    for (int64_t c = 0; c < columns; c += 16)
        for (int64_t row = 0; row < rows; row++)
            for (int64_t column = c; column < c + 16 && column < columns; column++)
                memcpy(out + row * out_stride + column * size, in + column * in_stride + row * size,
                       (size_t)size);
}

#endif
