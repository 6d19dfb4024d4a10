/* Where a piece of the program's work goes, and whether the recorder may add to it. */
#ifndef RC_CUPTI_STREAMS_H
#define RC_CUPTI_STREAMS_H

#include "cupti/contexts.h"

typedef struct rc_stream {
    CUstream handle;     /* never 0, whose meaning depends on the call */
    rc_context *context; /* NULL if nothing may be added; `refusal` then says why */
    const char *refusal;
    CUgraph capture; /* the graph that the work goes into instead of running */
    bool pushed;
    bool is_ahead; /* the work is in a graph that is about to be launched, so earlier work may not have run */
    uint32_t branch; /* of that graph: 0, or a number for a further stream that was captured */
} rc_stream;

static inline CUstream rc_stream_name(CUstream handle, bool per_thread)
{
    return handle ? handle : per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

/* Makes the stream's context current until rc_stream_close. A default stream is that of the current context,
 * or if `device` is not negative and that context is on another, of the device's primary context. */
rc_stream rc_stream_open(CUstream handle, int device);
void rc_stream_close(rc_stream *stream);

/* The graph that the stream is being captured into, or NULL. */
CUgraph rc_stream_capture(CUstream handle);

/* Whether its work does not run, which also holds once the capture has failed. */
bool rc_stream_is_captured(CUstream handle);

/* A capture begins or ends. While there is none, no stream is asked. */
void rc_streams_count_capture(int change);

/* A stream or a context ends, and its handle may be used again. Calls no driver function. */
void rc_streams_forget(void);

/* Waits for all that is on an open stream. */
void rc_stream_wait(const rc_stream *stream);

/* The ordinal of an open stream's device; 0 if that is unknown. */
static inline int rc_stream_device(const rc_stream *stream)
{
    return stream->context ? stream->context->device : 0;
}

#endif
