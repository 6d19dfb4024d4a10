#include "record/guest/timer.h"

#include "record/guest/channel.h"
#include "record/guest/contention.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FIRST_TICKET (UINT64_C(1) << 63) /* far from the digests' */

bool rc_timed;

static rc_timer_stamper *_Atomic stamper;
static _Atomic uint32_t last_device; /* that ran a kernel */

static _Thread_local struct {
    uint32_t number; /* from 1 */
    uint32_t stops;
    uint64_t stopped_at;
    uint64_t own, reported; /* the recorder's time, and how much of it the ticks have told */
    rc_span span, before_pause;
    struct {
        bool open, ended, reads_device, drained;
        uint32_t device;
        void *stream;
        uint64_t began, duration, stamps[2];
    } kernel;
} here;

__attribute__((constructor)) static void read_switch(void)
{
    const char *text = getenv(RC_TICK_VARIABLE);
    rc_timed = text && strcmp(text, "1") == 0;
}

static uint64_t wall_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

/* While the clock is stopped. */
static uint64_t program_time(void)
{
    return here.stopped_at - here.own;
}

bool rc_timer_is_on(void)
{
    return rc_timed;
}

void rc_timer_stop(void)
{
    if (rc_timed && !here.stops++)
        here.stopped_at = wall_time();
}

void rc_timer_start(void)
{
    if (here.stops && !--here.stops)
        here.own += wall_time() - here.stopped_at;
}

/* With the clock stopped and the channel locked. */
static void write_tick(rc_tick tick)
{
    static uint32_t threads;
    here.number = here.number ? here.number : ++threads;
    tick.thread = here.number;
    rc_contention_read(here.stopped_at, &tick);
    tick.now = wall_time();
    here.own += tick.now - here.stopped_at;
    here.stopped_at = tick.now;
    tick.own = here.own - here.reported;
    here.reported = here.own;
    rc_channel_write(RC_RECORD_TICK, &tick, sizeof tick, NULL, 0);
}

/* A process that has run no kernel has no ring, and gets none for this. */
static void send_tick(rc_tick tick)
{
    int saved = errno;
    rc_channel_lock();
    if (rc_channel_in_flight(0))
        write_tick(tick);
    rc_channel_unlock();
    errno = saved;
}

rc_span rc_timer_enter(rc_span span)
{
    rc_span before = here.span;
    if (!rc_timed || span == before || before == RC_SPAN_PAUSE || span >= RC_SPAN_COUNT)
        return before;
    if (here.kernel.open && span != RC_SPAN_PAUSE) {
        here.kernel.drained |= span == RC_SPAN_DEVICE;
        return before;
    }
    rc_timer_stop();
    here.span = span;
    send_tick((rc_tick){.kind = RC_TICK_SPAN, .span = span});
    rc_timer_start();
    return before;
}

void rc_timer_set_paused(bool paused)
{
    rc_timer_stop();
    if (paused)
        here.before_pause = here.span;
    here.span = paused ? RC_SPAN_PAUSE : here.before_pause;
    send_tick((rc_tick){.kind = RC_TICK_SPAN, .span = here.span});
    here.kernel.began = program_time(); /* one that autotunes is timed from its last pause on */
    rc_timer_start();
}

void rc_timer_set_stamper(rc_timer_stamper *given)
{
    stamper = given;
}

uint64_t rc_timer_stamp(uint32_t device, void *stream)
{
    static _Atomic uint64_t tickets = FIRST_TICKET;
    rc_timer_stamper *current = stamper;
    uint64_t ticket = current && device != RC_HOST ? tickets++ : 0;
    return ticket && current(device, stream, ticket) ? ticket : 0;
}

void rc_timer_add_stall(uint64_t before, uint64_t after)
{
    rc_timer_stop();
    send_tick((rc_tick){.kind = RC_TICK_STALL, .stamps = {before, after}});
    rc_timer_start();
}

static uint32_t device_among(const rc_tensor *tensors, size_t count)
{
    for (size_t i = 0; tensors && i < count; i++)
        if (tensors[i].device != RC_HOST)
            return tensors[i].device;
    return RC_HOST;
}

void rc_timer_begin_kernel(const rc_operator *op)
{
    memset(&here.kernel, 0, sizeof here.kernel);
    here.kernel.open = true;
    if (op->kind != RC_ALLOCATE && op->kind != RC_STATE) {
        /* A fill or an upload shows its device only in its writes, by when it is too late for a stamp. */
        uint32_t device = device_among(op->reads, op->read_count);
        here.kernel.reads_device = device != RC_HOST;
        bool may_write = !op->threads && (op->kind == RC_KERNEL || op->flags & RC_OPERATOR_LAUNCH);
        here.kernel.device = device == RC_HOST && may_write ? last_device : device;
        here.kernel.stream = op->stream;
        here.kernel.stamps[0] = rc_timer_stamp(here.kernel.device, op->stream);
    }
    here.kernel.began = program_time();
    rc_timer_start();
}

void rc_timer_end_kernel(const rc_result *result)
{
    rc_timer_stop();
    here.kernel.ended = true;
    here.kernel.duration = program_time() - here.kernel.began;
    uint32_t device = here.kernel.reads_device ? here.kernel.device
                      : result                 ? device_among(result->writes, result->write_count)
                                               : RC_HOST;
    if (device == RC_HOST)
        return;
    last_device = device;
    if (here.kernel.stamps[0] && device == here.kernel.device)
        here.kernel.stamps[1] = rc_timer_stamp(device, here.kernel.stream);
}

void rc_timer_write(void)
{
    write_tick((rc_tick){.kind = RC_TICK_EVENT,
                         .duration = here.kernel.duration,
                         .stamps = {here.kernel.stamps[0], here.kernel.stamps[1]},
                         .drained = here.kernel.drained});
}

void rc_timer_leave_kernel(void)
{
    if (here.kernel.ended)
        rc_timer_start();
    here.kernel.open = here.kernel.ended = false;
}
