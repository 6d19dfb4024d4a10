/* The encoding of a block of events.
 *
 * A block has two columns. The first holds the structure as small numbers, each relative to its
 * neighbours, so that it repeats from step to step and compresses to almost nothing. The second holds the
 * 64-bit words and the sketches that are new. A digest, scalar, buffer or sketch that the block has met
 * before is stored as the distance back to its last use. */
#ifndef RC_STORE_BLOCK_H
#define RC_STORE_BLOCK_H

#include "trace/bytes.h"
#include "trace/event.h"
#include "trace/map.h"

typedef struct rc_block_history {
    rc_map last_use;
    uint64_t uses;
} rc_block_history;

/* All zero is an empty block. */
typedef struct rc_block_encoder {
    rc_bytes structure, words;
    rc_block_history values, buffers, sketches;
    uint64_t events, operands, writers, scalars;
    uint64_t step, site, buffer; /* the last of each */
} rc_block_encoder;

/* `self` is the event's own process and index. */
void rc_block_add(rc_block_encoder *encoder, const rc_event *event, rc_ref self);

/* Replaces `out` with the block as it stands. More events may follow. */
void rc_block_encode(const rc_block_encoder *encoder, rc_bytes *out);

/* Both leave an empty block. The first keeps its memory for the next. */
void rc_block_restart(rc_block_encoder *encoder);
void rc_block_clear(rc_block_encoder *encoder);

/* Returns `count` events in one allocation, or NULL if the bytes are malformed. `first` is the process and
 * index of the first. Every writer is an earlier event, or one of an earlier process. */
rc_event *rc_block_decode(const void *data, size_t size, rc_ref first, uint64_t count, bool has_sketches);

#endif
