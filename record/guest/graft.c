#include "record/guest/graft.h"

#include "record/guest/channel.h"
#include "trace/map.h"
#include "trace/plan.h"

#include <stdatomic.h>

static rc_graft_visitor *_Atomic current_visitor;
static rc_map planned;
static rc_map counts; /* of the calls of each form, in this step */
static uint64_t counted_step;

static _Thread_local struct {
    uint64_t call;
    bool is_open;
} here;

void rc_graft_set_visitor(rc_graft_visitor *visitor)
{
    current_visitor = visitor;
}

bool rc_graft_is_open(void)
{
    return planned.count && here.is_open;
}

void rc_graft_expect(const uint64_t *calls, size_t count)
{
    rc_map_clear(&planned);
    rc_map_clear(&counts);
    for (size_t i = 0; i < count; i++)
        rc_map_insert(&planned, calls[i]);
}

void rc_graft_enter(const rc_operator *op, uint64_t step)
{
    uint64_t form = rc_form_of_operator(op);
    rc_channel_lock();
    if (step != counted_step)
        rc_map_empty(&counts);
    counted_step = step;
    uint64_t *count = rc_map_insert(&counts, form);
    here.call = count ? rc_plan_call(step, form, (*count)++) : 0;
    rc_channel_unlock();
    rc_graft_visitor *visitor = current_visitor;
    here.is_open = visitor && rc_map_find(&planned, here.call);
    if (here.is_open)
        visitor(here.call, false, op->reads, op->read_count);
}

void rc_graft_leave(const rc_result *result)
{
    rc_graft_visitor *visitor = current_visitor;
    if (result && visitor && rc_graft_is_open())
        visitor(here.call, true, result->writes, result->write_count);
    here.is_open = false;
}
