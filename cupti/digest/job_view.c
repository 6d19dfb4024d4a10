#include "cupti/digest/job_view.h"

#include "cupti/digest/job.h"
#include "trace/digest/digest.h"

enum {
    WIDEST_LOAD = 16, /* the bytes that one thread takes of a stripe */
    SECTOR = 32       /* the least that a GPU reads from its memory */
};

_Static_assert(RC_JOB_RANK_LIMIT > RC_VIEW_RANK_LIMIT, "an element may become a dimension");
_Static_assert((int)RC_JOB_VIEW_WORDS <= (int)RC_JOB_THREADS, "each thread loads one word of the view");

static uint64_t divide_up(uint64_t amount, uint64_t part)
{
    return (amount + part - 1) / part;
}

uint32_t rc_job_view_words(const rc_view *view)
{
    return RC_JOB_DIMENSIONS + RC_DIMENSION_WORDS * (view->rank + 1);
}

static uint64_t *dimension(uint64_t *words, uint64_t d)
{
    return words + RC_JOB_DIMENSIONS + RC_DIMENSION_WORDS * d;
}

static void add_dimension(uint64_t *words, uint64_t size, uint64_t stride)
{
    if (words[RC_JOB_RANK]) {
        uint64_t *inner = dimension(words, words[RC_JOB_RANK] - 1);
        inner[RC_DIMENSION_RECIPROCAL] = UINT64_MAX / inner[RC_DIMENSION_SIZE] + 1;
    }
    uint64_t *added = dimension(words, words[RC_JOB_RANK]++);
    added[RC_DIMENSION_SIZE] = size;
    added[RC_DIMENSION_STRIDE] = stride;
    added[RC_DIMENSION_RECIPROCAL] = 0;
    words[RC_JOB_IS_SIMPLE] &= stride <= UINT32_MAX && words[RC_JOB_RANK] <= RC_JOB_SIMPLE_RANK;
}

/* In a transposed or channels-last view, the neighbours in a sector lie a whole row apart in logical order.
 */
static uint64_t choose_pitch(uint64_t *words)
{
    uint64_t pitch = 0, least = SECTOR, inside = words[RC_JOB_UNIT];
    for (uint64_t d = 0; d < words[RC_JOB_RANK]; inside *= dimension(words, d++)[RC_DIMENSION_SIZE]) {
        uint64_t stride = dimension(words, d)[RC_DIMENSION_STRIDE];
        if (stride && stride < least) {
            least = stride;
            pitch = inside;
        }
    }
    return pitch > RC_DIGEST_CHUNK && words[RC_JOB_BYTES] / pitch >= RC_JOB_BLOCK_CHUNKS ? pitch
                                                                                         : RC_DIGEST_CHUNK;
}

/* Restates the view in the widest units that its addresses allow. */
uint32_t rc_job_view_encode(uint64_t *words, const rc_view *view, const rc_mask *mask)
{
    bool has_rows = view->strides[view->rank - 1] == view->element_size;
    uint32_t outer = view->rank - has_rows;
    uint64_t run = view->element_size * (has_rows ? (uint64_t)view->sizes[outer] : 1);
    uint64_t bits = WIDEST_LOAD | (uintptr_t)view->data | mask->initial_copy | run;
    for (uint32_t d = 0; d < outer; d++)
        bits |= (uint64_t)view->strides[d];
    uint64_t unit = bits & -bits;

    words[RC_JOB_DATA] = (uintptr_t)view->data;
    words[RC_JOB_BYTES] = view->bytes;
    words[RC_JOB_INITIAL_COPY] = mask->initial_copy;
    words[RC_JOB_MASK_LOW] = mask->low;
    words[RC_JOB_MASK_SPAN] = mask->span;
    words[RC_JOB_UNIT] = unit;
    words[RC_JOB_IS_SIMPLE] =
        !mask->initial_copy && !mask->span && view->bytes / unit <= UINT32_MAX - RC_DIGEST_CHUNK;
    words[RC_JOB_RANK] = 0;
    if (run > unit || !outer)
        add_dimension(words, run / unit, unit);
    while (outer--)
        add_dimension(words, (uint64_t)view->sizes[outer], (uint64_t)view->strides[outer]);
    words[RC_JOB_PITCH] = choose_pitch(words);
    return (uint32_t)(dimension(words, words[RC_JOB_RANK]) - words);
}

uint64_t rc_job_view_turns(const uint64_t *words)
{
    uint64_t pitch = words[RC_JOB_PITCH];
    return divide_up(divide_up(words[RC_JOB_BYTES], pitch), RC_JOB_BLOCK_CHUNKS) *
           divide_up(pitch, RC_DIGEST_CHUNK);
}
