/* Results that reach the host without a copy, through managed or pinned memory.
 *
 * The host can rely on them only after it has waited for the device. So at each wait, the buffers that
 * kernels have used since the last one are recorded as read back. That takes no new digest: the collector
 * uses that of the last write. Only where streams may have overlapped in a buffer is it digested again, once
 * all of them are known to be done. */
#ifndef RC_HOOKS_HOST_VISIBLE_H
#define RC_HOOKS_HOST_VISIBLE_H

#include "cupti/operands/buffers.h"

/* Work on this open stream may have written the allocation. */
void rc_host_visible_add(const rc_holder *holder, const rc_stream *stream);

/* Work may have written host memory that cannot be digested. The run is then never found identical. */
void rc_host_visible_add_unknown(void);

/* Whether such work may be unfinished. */
bool rc_host_visible_is_dirty(const rc_holder *holder);

/* The host has waited for this stream. */
void rc_host_visible_note_wait(CUstream stream);

/* Before an area is released. */
void rc_host_visible_end_area(const rc_area *area, bool may_call_driver);

/* Before a context or the process ends: waits for all digests, and records all that is left. */
void rc_host_visible_end(void);

#endif
