#include "record/guest/block_sums.h"

#include "record/guest/host_digest.h"
#include "trace/digest/digest.h"

#include <stdlib.h>

enum {
    BLOCK_CHUNKS = RC_BLOCK_BYTES / RC_DIGEST_CHUNK
};

rc_block_sums *rc_block_sums_new(const rc_view *view)
{
    uint64_t count = (view->bytes + RC_BLOCK_BYTES - 1) / RC_BLOCK_BYTES;
    rc_block_sums *made = calloc(1, sizeof *made + count * (sizeof *made->sums + sizeof *made->is_stale));
    if (!made)
        return NULL;
    *made = (rc_block_sums){.data = view->data, .bytes = view->bytes, .count = count};
    made->sums = (uint64_t *)(made + 1);
    made->is_stale = (bool *)(made->sums + count);
    return made;
}

void rc_block_sums_free(rc_block_sums *blocks)
{
    if (blocks)
        rc_bytes_clear(&blocks->stale);
    free(blocks);
}

bool rc_block_sums_touch(rc_block_sums *blocks, const uint8_t *data, uint64_t bytes)
{
    uintptr_t start = (uintptr_t)blocks->data, from = (uintptr_t)data, to = from + bytes;
    if (!bytes || to <= start || from >= start + blocks->bytes)
        return true;
    uint64_t first = from > start ? (from - start) / RC_BLOCK_BYTES : 0,
             last = (to - 1 - start) / RC_BLOCK_BYTES;
    last = last < blocks->count ? last : blocks->count - 1;
    if (last - first > blocks->count / 2)
        return false;
    for (uint64_t block = first; block <= last; block++) {
        if (!blocks->is_stale[block])
            rc_bytes_put_word(&blocks->stale, block);
        blocks->is_stale[block] = true;
    }
    return !blocks->stale.failed;
}

/* Returns whether its sum was right. */
static bool read_block(rc_block_sums *blocks, const rc_view *view, uint64_t block)
{
    uint64_t chunks = rc_digest_chunks(view), end = (block + 1) * BLOCK_CHUNKS, before = blocks->sums[block];
    blocks->sums[block] = rc_digest_sum(view, block * BLOCK_CHUNKS, end < chunks ? end : chunks, NULL);
    blocks->total += blocks->sums[block] - before;
    blocks->is_stale[block] = false;
    return blocks->sums[block] == before;
}

bool rc_block_sums_update(rc_block_sums *blocks, uint64_t checks)
{
    rc_view view;
    rc_view_init(&view,
                 &(rc_tensor){.data = blocks->data, .rank = 1, .sizes = &(int64_t){(int64_t)blocks->bytes}});
    checks = blocks->is_filled && checks < blocks->count ? checks : blocks->count;
    rc_host_digest_count((checks + blocks->stale.size / sizeof(uint64_t)) * RC_BLOCK_BYTES);
    for (rc_cursor in = {.at = blocks->stale.data, .left = blocks->stale.size}; in.left;)
        read_block(blocks, &view, rc_cursor_word(&in));
    blocks->stale.size = 0;
    bool holds = true;
    for (uint64_t i = 0; i < checks; i++)
        holds &= read_block(blocks, &view, blocks->next_check++ % blocks->count);
    holds |= !blocks->is_filled;
    blocks->is_filled = true;
    return holds;
}

uint64_t rc_block_sums_digest(const rc_block_sums *blocks)
{
    return rc_digest_finish(blocks->total, blocks->bytes);
}
