/* Follows the plan of `replay` or `check` (trace/plan.h). Under `record` there is none, and these do nothing.
 */
#ifndef RC_GUEST_CAPTURE_H
#define RC_GUEST_CAPTURE_H

#include "trace/ring.h"

/* After a scope's reads were digested into `reads`: decides whether it is to be captured. */
void rc_capture_consider(const rc_operator *op, const rc_record_operand *reads);

/* After a scope has closed, with its result if it has one. If it was the one to capture, or ended the last
 * step, this never returns. */
void rc_capture_leave(const rc_result *result);

/* Inside a graph's launch the process cannot stop, since its digests would never come. This follows it. */
void rc_capture_stop_if_due(void);

/* Whether `replay` waits for a kernel of this name, or with NULL for any. */
RC_API bool rc_capture_awaits(const char *name);

/* The one that the environment names, in place of any other. Loading the library does this too. */
void rc_capture_read_plan(void);

#endif
