#include "record/guest/graph_launch.h"

#include "record/guest/capture.h"
#include "record/guest/outline.h"
#include "trace/event.h"
#include "trace/hash.h"

_Thread_local bool rc_is_in_graph;

static _Thread_local struct {
    rc_draw next;
    uint64_t left;
    bool is_known;
} draws_here;

void rc_graph_launch_set_generator(uint64_t seed, uint64_t state)
{
    draws_here.next = (rc_draw){seed, state, RC_DRAW_UNKNOWN};
    draws_here.is_known = true;
}

void rc_graph_launch_begin(uint64_t earlier, uint64_t draws)
{
    draws_here.left = draws_here.is_known ? draws : 0;
    draws_here.is_known = false;
    if (!rc_outline_applies(&(rc_operator){.kind = RC_KERNEL})) {
        rc_scope_begin(
            &(rc_operator){.name = RC_ACTION_GRAPH_LAUNCH,
                           .kind = RC_INSPECT,
                           .flags = RC_INSPECT_ACTION,
                           .scalars = &(rc_scalar){"value", RC_SCALAR_INTEGER, {.integer = (int64_t)earlier}},
                           .scalar_count = 1});
        rc_scope_end(NULL);
    }
    rc_is_in_graph = true;
}

void rc_graph_launch_end(void)
{
    rc_is_in_graph = false;
    draws_here.left = 0;
    rc_capture_stop_if_due();
}

bool rc_graph_launch_take_draw(rc_draw *draw)
{
    if (!draws_here.left)
        return false;
    *draw = draws_here.next;
    if (--draws_here.left)
        draws_here.next.before = draw->after = rc_hash_mix(draw->before, 1);
    return true;
}
