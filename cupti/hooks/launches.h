/* The stages of recording a kernel launch, which a launch inside a graph goes through at other times. */
#ifndef RC_HOOKS_LAUNCHES_H
#define RC_HOOKS_LAUNCHES_H

#include "cupti/operands/arguments.h"
#include "trace/site.h"

/* What every form of the call comes down to. */
typedef struct rc_launch_request {
    CUfunction handle;
    rc_launch launch;
    CUstream stream;
    void **values, **extra;
    const CUlaunchConfig *configuration;
    bool cooperative;
} rc_launch_request;

/* What its arguments hold. All zero is empty, and it must not be moved afterwards. */
typedef struct rc_launch_operands {
    rc_operands operands;
    rc_argument_scalars scalars;
    const char *unseen; /* why they are not followed, or NULL */
} rc_launch_operands;

/* The hooks of a launch. */
void rc_launch_enter(rc_driver_call *call, const rc_launch_request *asked);
void rc_launch_exit(rc_driver_call *call);

/* Before the driver is called, and after it has succeeded. The second names the launch; `found` may be NULL.
 */
void rc_launch_find_operands(const rc_function *function, const rc_launch_request *asked,
                             rc_launch_operands *found);
void rc_launch_settle(rc_function *function, rc_launch *launch, rc_launch_operands *found);

/* The scope of a launch that is a kernel of its own. `operands` are those of `found`, or a copy. */
void rc_launch_begin_scope(const char *name, const rc_launch_operands *found, rc_operands *operands,
                           const rc_stream *stream);
void rc_launch_end_scope(const rc_launch_operands *found, rc_operands *operands, const rc_stream *stream);

#endif
