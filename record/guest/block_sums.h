/* The digest of a large contiguous tensor, kept as one sum for each block. A digest is a sum over chunks, so
 * after a small write only the blocks that it touched are read again, and the result is exact. */
#ifndef RC_GUEST_BLOCK_SUMS_H
#define RC_GUEST_BLOCK_SUMS_H

#include "trace/bytes.h"
#include "trace/view.h"

#define RC_BLOCK_BYTES 4096 /* the sums then take a 450th of the tensor's memory */

typedef struct rc_block_sums {
    const uint8_t *data;
    uint64_t bytes, count, total;
    uint64_t next_check;
    uint64_t *sums;
    bool *is_stale;
    rc_bytes stale;              /* their numbers */
    bool is_filled, is_verified; /* the second is for the caller */
    bool is_private;             /* likewise */
    struct rc_block_sums *next;  /* likewise */
} rc_block_sums;

/* It reads nothing yet. NULL if memory ran out. */
rc_block_sums *rc_block_sums_new(const rc_view *view);
void rc_block_sums_free(rc_block_sums *blocks);

/* Says that these bytes have been written, wherever they lie. False if so much is stale that the sums are no
 * longer worth keeping. */
bool rc_block_sums_touch(rc_block_sums *blocks, const uint8_t *data, uint64_t bytes);

/* Reads what is stale, and `checks` further blocks in turn. False if one of those has changed. */
bool rc_block_sums_update(rc_block_sums *blocks, uint64_t checks);

uint64_t rc_block_sums_digest(const rc_block_sums *blocks);

#endif
