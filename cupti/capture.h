/* Saves the launches of the kernel that `replay` is waiting for: code, arguments and memory. */
#ifndef RC_CUPTI_CAPTURE_H
#define RC_CUPTI_CAPTURE_H

#include "cupti/operands/arguments.h"
#include "trace/site.h"

typedef struct rc_launch_capture {
    const rc_launch *launch;
    const rc_function *function;
    const rc_operands *operands; /* prepared */
    const rc_stream *stream;     /* open */
    void *const *values, *const *extra;
    const CUlaunchConfig *configuration; /* or NULL */
    bool cooperative;
    bool is_bare; /* it is a kernel of its own, whose digests leave out leftovers */
} rc_launch_capture;

/* Before the launch, while rc_capture_folder is set. Waits for the stream. A failure is left in the folder.
 */
void rc_launch_capture_begin(const rc_launch_capture *capture);

/* After it, when the function is settled. */
void rc_launch_capture_end(const rc_function *function);

#endif
