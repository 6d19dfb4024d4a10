/* The buffers that a launch or a graph may use, as the reads and writes of an operator scope.
 *
 * Nothing says which of them it reads or writes. So each is digested before and after; the collector drops
 * the writes that changed nothing, and the reads of memory that nothing wrote. */
#ifndef RC_OPERANDS_OPERANDS_H
#define RC_OPERANDS_OPERANDS_H

#include "cupti/operands/buffers.h"
#include "trace/bytes.h"
#include "trace/map.h"

/* A reason to think that a buffer is used. */
typedef struct rc_pointer {
    char name[64];
    uint64_t address;
    bool doubtful; /* it was found among other bytes, and may be stale */
} rc_pointer;

/* All zero is empty. */
typedef struct rc_operands {
    rc_bytes entries, tensors, masks;
    rc_map buffers;
    rc_bytes strays; /* arguments that look like addresses, but are in no allocation */
    bool incomplete; /* the work may use others */
} rc_operands;

/* Adds the allocation that it points into, if there is one. Returns whether there is. */
bool rc_operands_add(rc_operands *operands, const rc_pointer *pointer);

/* Adds the buffers that `from` has found, even if others lie at their addresses now, unless their memory has
 * been freed. */
void rc_operands_copy(rc_operands *to, const rc_operands *from);

size_t rc_operands_count(const rc_operands *operands);
const rc_pointer *rc_operands_pointer(const rc_operands *operands, size_t index);
const rc_holder *rc_operands_holder(const rc_operands *operands, size_t index);
const rc_contents *rc_operands_contents(const rc_operands *operands, size_t index); /* once prepared */

/* Adds what the buffers point to, and readies them all for work on an open stream. */
void rc_operands_prepare(rc_operands *operands, const rc_stream *stream);

/* Opens a scope for `op`, with the buffers as its reads. */
void rc_operands_begin(rc_operands *operands, const rc_stream *stream, rc_operator *op);

/* Ends it, with them as its writes. Those that were added after it began are writes alone. */
void rc_operands_end(rc_operands *operands, const rc_stream *stream);

/* Instead of those two, inside an operator's scope: digests the buffers after one of its launches. */
void rc_operands_trace(rc_operands *operands, const rc_stream *stream, const char *launch);

void rc_operands_clear(rc_operands *operands);

#endif
