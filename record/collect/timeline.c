/* Every moment of the program's time is charged to one activity, so a step time's activities add up to it.
 *
 * The time is that of the foreground: the thread that takes the steps, and any that runs a forward pass, a
 * backward pass or an optimizer. What other threads do overlaps it, and shows only among the kernels.
 *
 * With a device, the clock on the wall would count the digests. So the two are replayed without them: a
 * kernel's time on the device is charged in full, and puts the device that far `ahead`. The host's time is
 * charged only once it has used that up, and a wait for the device leaves nothing ahead. */
#include "record/collect/timeline.h"

#include "base/table.h"
#include "record/collect/activity.h"

struct rc_timeline {
    rc_writer *writer;
    uint32_t process;
    rc_tick tick; /* of the next event, if `has_tick` */
    bool has_tick;
    uint32_t main_thread;
    rc_map foreground; /* the other threads, in this step time */
    uint64_t now, running, queueing;
    uint64_t gap;      /* that has yet to be charged */
    uint64_t unplaced; /* that has yet to be put before a kernel */
    uint64_t ahead;
    uint64_t ticks; /* in this step time, whose `probe` is their sum until it ends */
    bool has_device, has_collectives;
    bool in_backward, has_worked; /* since the last step time that each of these ended */
    rc_situation situation;
    rc_step_time step_time;
    RC_ARRAY(rc_step_time_entry) entries;
    rc_map entry_of; /* by rc_site_key: 1 + the index */
    rc_bytes encoding;
};

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t excess(uint64_t a, uint64_t b)
{
    return a - least(a, b);
}

rc_timeline *rc_timeline_new(rc_writer *writer, uint32_t process)
{
    rc_timeline *timeline = rc_memory_new(1, sizeof *timeline);
    timeline->writer = writer;
    timeline->process = process;
    timeline->situation.last = RC_ACTIVITY_OTHER;
    return timeline;
}

static const rc_process *manifest(const rc_timeline *timeline)
{
    return rc_writer_peek(timeline->writer, timeline->process);
}

/* A loader's time shows in the process that waits for it. */
static void end_step_time(rc_timeline *timeline, rc_step_time_end end, uint64_t key)
{
    timeline->step_time.end = end;
    timeline->step_time.key = key;
    timeline->step_time.probe =
        timeline->ticks ? timeline->step_time.probe / timeline->ticks : timeline->tick.probe;
    timeline->ticks = 0;
    rc_step_time_encode(&timeline->encoding, &timeline->step_time, timeline->entries.items,
                        timeline->entries.count);
    if (!rc_process_is_loader(manifest(timeline)))
        rc_writer_add_step_time(timeline->writer, timeline->process, &timeline->encoding);
    timeline->step_time = (rc_step_time){0};
    timeline->entries.count = 0;
    rc_map_clear(&timeline->entry_of);
    rc_map_clear(&timeline->foreground);
}

/* A process that takes steps needs no other step times. */
static void end_turn(rc_timeline *timeline, rc_step_time_end end, uint64_t key)
{
    if (!manifest(timeline)->steps)
        end_step_time(timeline, end, key);
}

/* Returns how much of it the device did not hide. */
static uint64_t charge_host(rc_timeline *timeline, rc_activity activity, uint64_t time)
{
    uint64_t exposed = excess(time, timeline->ahead);
    timeline->ahead = excess(timeline->ahead, time);
    timeline->step_time.activities[activity] += exposed;
    return exposed;
}

static void charge_device(rc_timeline *timeline, rc_activity activity, uint64_t time)
{
    timeline->has_device = true;
    timeline->ahead += time;
    timeline->step_time.activities[activity] += time;
}

static void charge_gap(rc_timeline *timeline, rc_activity activity)
{
    uint64_t exposed = charge_host(timeline, activity, timeline->gap);
    timeline->gap = 0;
    if (activity != RC_ACTIVITY_COLLECTIVES && activity != RC_ACTIVITY_COMPILING &&
        timeline->situation.span != RC_SPAN_DATA)
        timeline->unplaced += exposed;
}

static bool is_stamped(const rc_tick *tick)
{
    return tick->stamps[0] && tick->stamps[1];
}

static bool is_foreground(const rc_timeline *timeline, const rc_tick *tick)
{
    return tick->thread == timeline->main_thread || rc_map_find(&timeline->foreground, tick->thread);
}

/* Returns the share of the tick's duration that no other thread's kernel has been charged for. */
static uint64_t advance(rc_timeline *timeline, const rc_tick *tick)
{
    uint64_t elapsed = excess(tick->now, timeline->now), passed = excess(elapsed, tick->own);
    timeline->now += elapsed;
    timeline->step_time.own += elapsed - passed;
    timeline->gap += excess(passed, tick->duration);
    return least(passed, tick->duration);
}

static void enter_span(rc_timeline *timeline, rc_span span)
{
    rc_situation *situation = &timeline->situation;
    if (situation->span == RC_SPAN_DEVICE && timeline->has_device)
        timeline->gap = timeline->ahead = 0;
    charge_gap(timeline, rc_activity_before_span(situation, span));
    if (span == RC_SPAN_DATA && timeline->has_worked) {
        timeline->has_worked = false;
        end_turn(timeline, RC_STEP_TIME_BATCH, 0);
    }
    rc_situation_enter(situation, span);
}

void rc_timeline_add_tick(rc_timeline *timeline, const rc_tick *tick)
{
    if (!timeline->now) {
        timeline->main_thread = tick->thread;
        timeline->now = excess(tick->now, tick->own + tick->duration);
    } else {
        /* The counts fall when a thread ends. */
        timeline->step_time.running += excess(tick->running, timeline->running);
        timeline->step_time.queueing += excess(tick->queueing, timeline->queueing);
    }
    timeline->running = tick->running;
    timeline->queueing = tick->queueing;
    timeline->step_time.probe += tick->probe;
    timeline->ticks++;
    timeline->tick = *tick;
    timeline->has_tick = tick->kind == RC_TICK_EVENT;
    if (timeline->has_tick || !is_foreground(timeline, tick))
        return;
    advance(timeline, tick);
    if (tick->kind == RC_TICK_SPAN && tick->span < RC_SPAN_COUNT)
        enter_span(timeline, tick->span);
    else if (tick->kind == RC_TICK_STALL && is_stamped(tick))
        charge_device(timeline, timeline->has_collectives ? RC_ACTIVITY_COLLECTIVES : RC_ACTIVITY_OTHER,
                      excess(tick->stamps[1], tick->stamps[0]));
}

static rc_step_time_entry *entry_for(rc_timeline *timeline, const rc_known_site *known)
{
    uint64_t *index = rc_map_at(&timeline->entry_of, known->key);
    if (!*index) {
        RC_PUSH(&timeline->entries, (rc_step_time_entry){.site = known->id});
        *index = timeline->entries.count;
    }
    return &timeline->entries.items[*index - 1];
}

static void note_thread(rc_timeline *timeline, const rc_site *site, uint32_t thread)
{
    bool trains = site->phase != RC_PHASE_OTHER && site->phase != RC_PHASE_DATA;
    if (site->kind == RC_STATE)
        timeline->main_thread = thread;
    else if (thread != timeline->main_thread &&
             (trains ||
              (site->kind == RC_READBACK && site->phase == RC_PHASE_OTHER && !manifest(timeline)->steps)))
        rc_map_add(&timeline->foreground, thread);
}

static void charge_event(rc_timeline *timeline, const rc_known_site *known, const rc_event *event,
                         uint64_t host, uint64_t duration)
{
    const rc_site *site = known->site;
    rc_situation *situation = &timeline->situation;
    rc_situation_note_weights(situation, site, event);
    rc_activity activity = rc_activity_of(situation, site, event);
    bool backward = activity == RC_ACTIVITY_BACKWARD;
    if (timeline->in_backward && !backward && activity != RC_ACTIVITY_COLLECTIVES && site->kind != RC_STATE) {
        timeline->in_backward = false;
        end_turn(timeline, RC_STEP_TIME_BACKWARD, 0);
    }
    timeline->in_backward |= backward;
    timeline->has_worked |= activity != RC_ACTIVITY_DATA;
    timeline->has_collectives |= activity == RC_ACTIVITY_COLLECTIVES;

    charge_gap(timeline, rc_activity_before(situation, activity));
    rc_situation_note(situation, activity);
    entry_for(timeline, known)->before += timeline->unplaced;
    timeline->unplaced = 0;
    /* A launch that took longer than its kernel has waited for the device, and so for digests. */
    bool on_device = is_stamped(&timeline->tick);
    if (on_device)
        charge_device(timeline, activity, duration);
    charge_host(timeline, activity, on_device ? least(host, duration) : host);
    if (on_device && site->kind == RC_IMPORT)
        timeline->ahead = excess(timeline->ahead, excess(host, duration));
    if (timeline->tick.drained || (on_device && site->kind == RC_READBACK))
        timeline->ahead = 0;
}

uint64_t rc_timeline_add_event(rc_timeline *timeline, const rc_known_site *known, const rc_event *event)
{
    const rc_site *site = known->site;
    const rc_tick *tick = &timeline->tick;
    if (!timeline->has_tick)
        return 0;
    timeline->has_tick = false;
    uint64_t duration = is_stamped(tick) ? excess(tick->stamps[1], tick->stamps[0]) : tick->duration;
    note_thread(timeline, site, tick->thread);
    bool foreground = is_foreground(timeline, tick);
    uint64_t host = foreground ? advance(timeline, tick) : 0;
    if (site->kind == RC_ALLOCATE) {
        timeline->gap += host;
        return duration;
    }
    if (foreground)
        charge_event(timeline, known, event, host, duration);
    if (site->kind != RC_STATE) {
        rc_step_time_entry *entry = entry_for(timeline, known);
        entry->calls++;
        entry->inside += duration;
    }
    if (site->kind == RC_STATE) {
        timeline->in_backward = false;
        end_step_time(timeline, RC_STEP_TIME_STEP, site->signature);
    } else if (site->kind == RC_READBACK && foreground && site->phase == RC_PHASE_OTHER) {
        end_turn(timeline, RC_STEP_TIME_READBACK, known->key);
    }
    return duration;
}

void rc_timeline_end(rc_timeline *timeline)
{
    if (!timeline)
        return;
    charge_gap(timeline, RC_ACTIVITY_OTHER);
    if (timeline->in_backward)
        end_turn(timeline, RC_STEP_TIME_BACKWARD, 0);
    end_step_time(timeline, RC_STEP_TIME_PROCESS, 0);
    free(timeline->entries.items);
    rc_map_clear(&timeline->situation.weights);
    rc_bytes_clear(&timeline->encoding);
    free(timeline);
}
