/* Pending digests. The device writes them to an arena of pinned memory, and a thread that never calls CUDA
 * forwards them to the guest. The arena is the recorder's own mapping, so it outlives any context. */
#ifndef RC_DIGEST_PENDING_DIGESTS_H
#define RC_DIGEST_PENDING_DIGESTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct rc_pending_digests rc_pending_digests;

/* Room in an arena for one launch of the digest kernel. */
typedef struct rc_reservation {
    uint64_t job;      /* numbers all launches in the process, from 1 */
    uint32_t position; /* of its first word */
    uint32_t sketches; /* where in the arena its sketches go, one for each result */
    uint32_t slot;
} rc_reservation;

/* With a `parent`, it counts as part of that one below. NULL if memory or threads ran out. */
rc_pending_digests *rc_pending_digests_new(uint32_t words, bool has_sketches,
                                           const rc_pending_digests *parent);

/* Page-aligned. After its `words` comes a place for the sketch of every result that those can hold, if it
 * `has_sketches`. So sketches never make it fill sooner. */
uint64_t *rc_pending_digests_arena(const rc_pending_digests *tickets);
size_t rc_pending_digests_arena_bytes(const rc_pending_digests *tickets);

/* Says, before the launch, what one of the results is the digest of, and whether a sketch comes with it. */
void rc_pending_digests_expect(rc_pending_digests *tickets, const rc_reservation *reservation, uint32_t index,
                               uint64_t bytes, bool sketched);

/* Takes room for `count` results, cleared, and then `more` words. False if the arena is full, and then the
 * reservation's `job` is the one to wait for. */
bool rc_pending_digests_reserve(rc_pending_digests *tickets, uint64_t first_ticket, uint32_t count,
                                uint32_t more, rc_reservation *reservation);

/* Says that only the first `count` results will come: none, if the launch failed. */
void rc_pending_digests_shorten(rc_pending_digests *tickets, const rc_reservation *reservation,
                                uint32_t count);

/* Forwards what has arrived, and gives up on the rest: its context is dead. */
void rc_pending_digests_abandon(const rc_pending_digests *tickets);

/* Forwards what has arrived in any arena. Returns how many jobs have ever finished. */
uint64_t rc_pending_digests_forward(void);

/* Whether any job from `first` to `last`, inclusive, is unfinished. NULL stands for every arena. */
bool rc_pending_digests_are_pending(const rc_pending_digests *tickets, uint64_t first, uint64_t last);

uint64_t rc_pending_digests_last_job(void);

#endif
