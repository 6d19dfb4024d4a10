// The guest's interface, with what its headers that are not installed add to it.
#pragma once

#include <reprocheck.h>

extern "C" {
// From record/guest/scope.h.
RC_API void rc_scope_begin_lasting(const rc_operator *op);
RC_API void rc_step_mark_lasting(const char *optimizer, uint64_t signature, const rc_tensor *state,
                                 size_t count, void *stream);

// From record/guest/allocations.h, device.h, graph_buffers.h and graph_launch.h.
RC_API uint32_t rc_allocation_device(const void *address);
RC_API bool rc_device_is_capturing(void *stream);
RC_API uint64_t rc_buffer_new_at(const void *address);
RC_API void rc_graph_launch_set_generator(uint64_t seed, uint64_t state);

// From record/guest/graft.h.
RC_API bool rc_graft_is_open(void);

// From record/guest/timer.h.
RC_API bool rc_timer_is_on(void);
RC_API void rc_timer_stop(void);
RC_API void rc_timer_start(void);
RC_API unsigned rc_timer_enter(unsigned span);
}
