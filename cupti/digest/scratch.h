/* Device memory in which the blocks of one launch leave their parts of its sketches.
 *
 * Launches on one stream, or on one branch of its graphs, never overlap, so they share one area. Another
 * stream takes that area over once they have finished, or else gets a new one. Nothing waits. */
#ifndef RC_DIGEST_SCRATCH_H
#define RC_DIGEST_SCRATCH_H

#include "cupti/streams.h"

/* RC_JOB_SCRATCH_WORDS for a job that is reserved, and will run on an open stream. They are its own until it
 * finishes. 0 if there is no memory. */
CUdeviceptr rc_scratch_take(const rc_stream *stream, uint64_t job);

#endif
