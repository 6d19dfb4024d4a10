/* What is known about the contents of each allocation.
 *
 * A launch says nothing of which bytes it uses, so whole allocations are digested. Two things in them change
 * from run to run and mean nothing:
 *
 *   leftovers   What a fresh buffer held. Before anything writes to it, an initial copy is taken, and words
 *               that still equal the copy's count as zeros. The buffer itself is never changed, so a kernel
 *               that reads leftovers still gives different results.
 *   addresses   Pointers stored in a buffer. They count as zeros too. Those that come from the host are
 *               remembered, since a launch that is given the buffer may use what they point to. */
#ifndef RC_OPERANDS_BUFFERS_H
#define RC_OPERANDS_BUFFERS_H

#include "cupti/operands/memory_map.h"
#include "cupti/streams.h"
#include "record/guest/allocations.h"

enum {
    RC_BUFFER_LINK_LIMIT = 128 /* allocations that one may point to, each of which a launch has to digest */
};

/* The innermost allocation around an address, which is a pool's block if the pool declares them. */
typedef struct rc_holder {
    rc_area area;
    rc_allocation allocation;
} rc_holder;

bool rc_holder_find(uint64_t address, rc_holder *holder);

/* Whether all of it may be digested for a launch on an open stream. */
bool rc_holder_is_readable(const rc_holder *holder, const rc_stream *stream);

typedef struct rc_contents {
    uint64_t initial_copy; /* of the allocation's first byte, or 0 */
    uint64_t low, span;    /* around the pointers that it is known to hold */
    bool defined;          /* copies and fills have covered all of it, so it has no leftovers */
    bool pool;             /* operators use parts of it, which nobody declared */
    bool contended;        /* several streams have used it */
    bool first_use;
} rc_contents;

/* For new host-visible memory, which the host may write before any kernel sees it. */
void rc_buffers_keep_leftovers(const rc_holder *holder);

/* Call before work on an open stream uses the allocation. If `overwrites`, the work replaces all of it. */
rc_contents rc_buffers_prepare(const rc_holder *holder, const rc_stream *stream, bool overwrites);

/* A copy or fill has given these bytes values. */
void rc_buffers_note_defined(const rc_holder *holder, uint64_t address, uint64_t size);

/* An operator, or work that is not recorded, uses these bytes: it is too late to take an initial copy. */
void rc_buffers_note_operand(uint64_t address, uint64_t size);

/* Spares most words a lookup: allocations lie above 4 GiB, and no address has more than 57 bits. */
static inline bool rc_word_could_point(uint64_t word)
{
    return word >> 32 && !(word >> 57);
}

/* Looks for pointers in host bytes that are, or are becoming, its contents from `address` on. */
void rc_buffers_note_pointers(const rc_holder *holder, uint64_t address, const void *bytes, uint64_t size);

/* Copies out one pointer into each allocation that this one points to. Returns their number. */
size_t rc_buffers_links(const rc_holder *holder, uint64_t links[RC_BUFFER_LINK_LIMIT]);

/* Call after allocations have ended. Calls no driver function. */
void rc_buffers_forget(uint64_t buffer);

#endif
