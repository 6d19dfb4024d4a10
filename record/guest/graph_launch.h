/* One launch of a CUDA graph. Its kernels are recorded just before it, so none of their digests can arrive
 * until it ends. Like device.h, this is no stable interface. */
#ifndef RC_GUEST_GRAPH_LAUNCH_H
#define RC_GUEST_GRAPH_LAUNCH_H

#include "record/guest/reprocheck.h"

/* Until rc_graph_launch_end, what this thread records is inside a graph, which has been launched `earlier`
 * times. `draws` of its operators draw random numbers. */
RC_API void rc_graph_launch_begin(uint64_t earlier, uint64_t draws);

/* Once the driver has the graph. Under a plan, the process may stop here. */
RC_API void rc_graph_launch_end(void);

/* The seed and state of the generator, before the graph that this thread is about to launch advances it. */
RC_API void rc_graph_launch_set_generator(uint64_t seed, uint64_t state);

/* For the guest itself. */

extern _Thread_local bool rc_is_in_graph;

/* The next operator's draw. Only the first begins in a state that the generator had. Made-up ones link it to
 * the others, and the last ends in RC_DRAW_UNKNOWN. */
bool rc_graph_launch_take_draw(rc_draw *draw);

#endif
