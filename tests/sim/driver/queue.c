/* Queued work, and the device thread that runs it.
 *
 * Nothing runs until the host waits, polls or fills the queue, or the oldest work has waited SIM_DELAY_MS.
 * Then the thread takes turns, a block at a time and in seeded order, among the work whose predecessors are
 * done. */
#include "driver.h"

#include <sched.h>
#include <signal.h>
#include <time.h>

static struct sim_work **pending;
static size_t pending_count, awaited_count;
static double last_progress;
static bool stopped;
static pthread_cond_t device_wakes = PTHREAD_COND_INITIALIZER, host_wakes = PTHREAD_COND_INITIALIZER;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void sleep_on(pthread_cond_t *condition, double seconds)
{
    double end = now() + seconds;
    struct timespec deadline = {(time_t)end, (long)((end - (double)(time_t)end) * 1e9)};
    pthread_cond_clockwait(condition, &sim_mutex, CLOCK_MONOTONIC, &deadline);
}

struct sim_action *sim_action_create(enum sim_outcome (*run)(struct sim_work *), size_t byte_count)
{
    struct sim_action *action = sim_allocate(sizeof *action + byte_count);
    action->run = run;
    action->byte_count = byte_count;
    return action;
}

struct sim_action *sim_action_copy(const struct sim_action *action)
{
    return sim_duplicate(action, sizeof *action + action->byte_count);
}

void sim_work_keep(struct sim_work **holder, struct sim_work *work)
{
    if (work)
        work->references++;
    if (*holder && --(*holder)->references == 0)
        free(*holder);
    *holder = work;
}

void sim_work_follow(struct sim_work *work, struct sim_work *earlier)
{
    if (earlier && !earlier->done)
        sim_work_keep(SIM_APPEND(work->after, work->after_count), earlier);
}

static bool is_ready(struct sim_work *work)
{
    while (work->after_count && work->after[work->after_count - 1]->done)
        sim_work_keep(&work->after[--work->after_count], NULL);
    return work->after_count == 0;
}

static void finish(size_t index)
{
    struct sim_work *work = pending[index];
    memmove(pending + index, pending + index + 1, (--pending_count - index) * sizeof *pending);
    work->done = true;
    work->time = now();
    awaited_count -= work->awaited;
    if (work->awaited)
        pthread_cond_broadcast(&host_wakes);
    sim_grid_free(work->grid);
    free(work->action);
    free(work->after);
    sim_work_keep(&work, NULL);
}

static enum sim_outcome take_turn(uint64_t *random)
{
    static const CUresult errors[] = {[SIM_ILLEGAL_ADDRESS] = CUDA_ERROR_ILLEGAL_ADDRESS,
                                      [SIM_MISALIGNED_ADDRESS] = CUDA_ERROR_MISALIGNED_ADDRESS,
                                      [SIM_ASSERTED] = CUDA_ERROR_ASSERT,
                                      [SIM_TRAPPED] = CUDA_ERROR_LAUNCH_FAILED};
    size_t chosen = 0, ready = 0;
    for (size_t index = 0; index < pending_count; index++)
        if (is_ready(pending[index]) && sim_random(random) % ++ready == 0)
            chosen = index;
    struct sim_work *work = pending[chosen];
    bool skipped = !work->action || !work->action->run || (work->context->sticky_error && !work->started);
    enum sim_outcome outcome = skipped ? SIM_FINISHED : work->action->run(work);
    if (errors[outcome])
        work->context->sticky_error = errors[outcome];
    if (outcome != SIM_ADVANCED && outcome != SIM_STALLED)
        finish(chosen);
    return outcome;
}

static void *run_device(void *unused)
{
    uint64_t random = sim_switch("SIM_SEED", 0), stalls = 0;
    double delay = (double)sim_switch("SIM_DELAY_MS", 20) / 1000;
    sim_lock();
    while (!stopped) {
        double idle = !pending_count ? 3600 : awaited_count ? 0 : pending[0]->time + delay - now();
        if (idle > 0) {
            sleep_on(&device_wakes, idle);
        } else if (take_turn(&random) != SIM_STALLED) {
            last_progress = now();
            stalls = 0;
        } else if (++stalls > 4096) {
            sleep_on(&device_wakes, 0.0002);
        }
        if (sim_contenders) {
            sim_unlock();
            sched_yield();
            sim_lock();
        }
    }
    sim_unlock();
    return unused;
}

static void start_device(void)
{
    pthread_t thread;
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    if (pthread_create(&thread, NULL, run_device, NULL) != 0)
        sim_fail("cannot start the device thread");
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_detach(thread);
}

void sim_queue_wake(void)
{
    pthread_cond_signal(&device_wakes);
}

void sim_queue_stop(void)
{
    stopped = true;
    sim_queue_wake();
}

struct sim_work *sim_work_create(CUcontext context, struct sim_action *action)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_device);
    struct sim_work *work = sim_allocate(sizeof *work);
    *work = (struct sim_work){.action = action, .context = context, .references = 1, .time = now()};
    if (!pending_count)
        sim_queue_wake();
    return *SIM_APPEND(pending, pending_count) = work;
}

bool sim_work_poll(struct sim_work *work)
{
    if (!work || work->done)
        return true;
    awaited_count += !work->awaited;
    work->awaited = true;
    sim_queue_wake();
    return false;
}

void sim_work_wait(struct sim_work *work)
{
    double start = now(), patience = (double)sim_switch("SIM_DEADLOCK_MS", 10000) / 1000;
    struct sim_work *held = NULL;
    sim_work_keep(&held, work);
    while (!sim_work_poll(work)) {
        if (!stopped && now() - (last_progress > start ? last_progress : start) > patience)
            sim_fail("deadlock: the host waits for device work that has made no progress for %g s", patience);
        sleep_on(&host_wakes, 0.05);
    }
    sim_work_keep(&held, NULL);
}

void sim_queue_drain(CUcontext context)
{
    size_t count = pending_count;
    struct sim_work *marker = NULL;
    for (size_t index = 0; index < count; index++) {
        if (pending[index]->context != context)
            continue;
        marker = marker ? marker : sim_work_create(context, NULL);
        sim_work_follow(marker, pending[index]);
    }
    sim_work_wait(marker);
}

void sim_queue_throttle(CUcontext context)
{
    size_t limit = sim_switch("SIM_QUEUE_DEPTH", 1024), count = 0;
    struct sim_work *oldest = NULL;
    for (size_t index = 0; pending_count >= limit && index < pending_count; index++)
        if (pending[index]->context == context && count++ == 0)
            oldest = pending[index];
    if (count >= limit)
        sim_work_wait(oldest);
}
