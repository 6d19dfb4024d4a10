#include "cupti/digest/pending_digests.h"

#include "cupti/digest/job.h"
#include "record/guest/device_digests.h"
#include "trace/digest/digest.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    QUEUE_LENGTH = 1 << 13,    /* jobs that the host may be ahead of the device before it has to wait */
    FORWARD_BATCH = 256,       /* digests that go to the guest at once, from an array on the stack */
    POLL_NANOSECONDS = 1000000 /* the forwarder sleeps between looks, so that it does not take a core */
};

/* Added to a result's RC_RESULT_BYTES. No view has that many. */
#define SKETCHED (UINT64_C(1) << 63)

_Static_assert(RC_TALLY_SUMS == RC_SKETCH_SUMS, "the kernel has its own name for this number");

typedef struct pending_job {
    uint64_t job, first_ticket;
    uint64_t start;            /* in words since the arena was made */
    uint32_t count, forwarded; /* equal once it is finished */
} pending_job;

struct rc_pending_digests {
    uint64_t *arena;
    size_t arena_bytes;
    uint32_t words;
    const rc_pending_digests *parent;
    uint64_t cursor, head, tail;
    rc_pending_digests *next;
    pending_job queue[QUEUE_LENGTH];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static rc_pending_digests *arenas;
static uint64_t started, finished;
static bool asleep;

static void finish(pending_job *one)
{
    finished += one->forwarded < one->count;
    one->forwarded = one->count;
}

/* False if it has not arrived. */
static bool read_result(const uint64_t *result, uint64_t *value)
{
    const uint64_t count_unit = UINT64_C(1) << RC_RESULT_COUNT_SHIFT;
    uint64_t low = __atomic_load_n(&result[RC_RESULT_LOW], __ATOMIC_ACQUIRE);
    uint64_t high = __atomic_load_n(&result[RC_RESULT_HIGH], __ATOMIC_ACQUIRE);
    if (!low || !high)
        return false;
    *value = low % count_unit + (high << 32);
    if (result[RC_RESULT_BYTES])
        *value = rc_digest_finish(*value, result[RC_RESULT_BYTES] & ~SKETCHED);
    return true;
}

/* Two results never overlap, so they never share a place. */
static uint32_t sketch_position(const rc_pending_digests *tickets, uint32_t result_position)
{
    return tickets->words + result_position / RC_RESULT_WORDS * RC_TALLY_WORDS;
}

/* False if it has not arrived. */
static bool read_sketch(const uint64_t *words, rc_sketch *sketch)
{
    double numbers[RC_TALLY_WORDS];
    for (size_t i = 0; i < RC_TALLY_WORDS; i++) {
        uint64_t bits = ~__atomic_load_n(&words[i], __ATOMIC_ACQUIRE);
        if (bits == UINT64_MAX)
            return false;
        memcpy(&numbers[i], &bits, sizeof bits);
    }
    memcpy(sketch->sums, numbers, sizeof sketch->sums);
    sketch->squares = numbers[RC_TALLY_SQUARES];
    sketch->nans = (uint64_t)numbers[RC_TALLY_NANS];
    sketch->infinities = (uint64_t)numbers[RC_TALLY_INFINITIES];
    return true;
}

/* Gives a digest once its sketch has arrived too, and hands that in first. */
static bool take_result(const rc_pending_digests *tickets, const pending_job *one, uint32_t index,
                        uint64_t *digest)
{
    uint32_t position = one->start % tickets->words + RC_RESULT_WORDS * index;
    if (!read_result(tickets->arena + position, digest))
        return false;
    if (!(tickets->arena[position + RC_RESULT_BYTES] & SKETCHED))
        return true;
    rc_sketch sketch;
    if (!read_sketch(tickets->arena + sketch_position(tickets, position), &sketch))
        return false;
    rc_device_add_sketch(one->first_ticket + index, &sketch);
    return true;
}

static void forward_job(const rc_pending_digests *tickets, pending_job *one)
{
    while (one->forwarded < one->count) {
        uint64_t digests[FORWARD_BATCH];
        uint32_t ready = 0;
        for (uint32_t i = one->forwarded;
             i < one->count && ready < FORWARD_BATCH && take_result(tickets, one, i, &digests[ready]); i++)
            ready++;
        if (!ready)
            return;
        rc_device_redeem(one->first_ticket + one->forwarded, digests, ready);
        one->forwarded += ready;
        finished += one->forwarded == one->count;
    }
}

/* Streams overtake each other, so every pending job is looked at. */
static void forward_arena(rc_pending_digests *tickets)
{
    for (uint64_t i = tickets->tail; i < tickets->head; i++) {
        pending_job *one = &tickets->queue[i % QUEUE_LENGTH];
        forward_job(tickets, one);
        tickets->tail += i == tickets->tail && one->forwarded == one->count;
    }
}

uint64_t rc_pending_digests_forward(void)
{
    pthread_mutex_lock(&lock);
    for (rc_pending_digests *tickets = arenas; tickets; tickets = tickets->next)
        forward_arena(tickets);
    uint64_t count = finished;
    pthread_mutex_unlock(&lock);
    return count;
}

static void *run_forwarder(void *unused)
{
    for (;;) {
        nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
        rc_pending_digests_forward();
        pthread_mutex_lock(&lock);
        while ((asleep = started == finished))
            pthread_cond_wait(&has_work, &lock);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

/* It must take none of the program's signals. */
static bool start_forwarder(void)
{
    pthread_t thread;
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool made = pthread_create(&thread, NULL, run_forwarder, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (made) {
        pthread_setname_np(thread, "reprocheck");
        pthread_detach(thread);
    }
    return made;
}

rc_pending_digests *rc_pending_digests_new(uint32_t words, bool has_sketches,
                                           const rc_pending_digests *parent)
{
    size_t all = words + (has_sketches ? (size_t)words / RC_RESULT_WORDS * RC_TALLY_WORDS : 0);
    size_t page = (size_t)getpagesize(), size = (all * sizeof(uint64_t) + page - 1) / page * page;
    rc_pending_digests *tickets = calloc(1, sizeof *tickets);
    void *arena = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_mutex_lock(&lock);
    /* After a fork, copy-on-write could move a page away from where the device writes. */
    bool made = tickets && arena != MAP_FAILED && madvise(arena, size, MADV_DONTFORK) == 0 &&
                (arenas || start_forwarder());
    if (made) {
        tickets->arena = arena;
        tickets->arena_bytes = size;
        tickets->words = words;
        tickets->parent = parent;
        tickets->next = arenas;
        arenas = tickets;
    }
    pthread_mutex_unlock(&lock);
    if (made)
        return tickets;
    if (arena != MAP_FAILED)
        munmap(arena, size);
    free(tickets);
    return NULL;
}

uint64_t *rc_pending_digests_arena(const rc_pending_digests *tickets)
{
    return tickets->arena;
}

size_t rc_pending_digests_arena_bytes(const rc_pending_digests *tickets)
{
    return tickets->arena_bytes;
}

void rc_pending_digests_expect(rc_pending_digests *tickets, const rc_reservation *reservation, uint32_t index,
                               uint64_t bytes, bool sketched)
{
    uint32_t position = reservation->position + RC_RESULT_WORDS * index;
    tickets->arena[position + RC_RESULT_BYTES] = bytes | (sketched ? SKETCHED : 0);
    if (sketched)
        memset(tickets->arena + sketch_position(tickets, position), 0, RC_TALLY_WORDS * sizeof(uint64_t));
}

bool rc_pending_digests_reserve(rc_pending_digests *tickets, uint64_t first_ticket, uint32_t count,
                                uint32_t more, rc_reservation *reservation)
{
    pthread_mutex_lock(&lock);
    uint64_t words = RC_RESULT_WORDS * count + more, start = tickets->cursor;
    if (start % tickets->words + words > tickets->words)
        start += tickets->words - start % tickets->words;
    uint64_t oldest =
        tickets->tail < tickets->head ? tickets->queue[tickets->tail % QUEUE_LENGTH].start : start;
    bool fits = start + words - oldest <= tickets->words && tickets->head - tickets->tail < QUEUE_LENGTH;
    if (fits) {
        uint32_t position = start % tickets->words;
        *reservation = (rc_reservation){++started, position, sketch_position(tickets, position),
                                        tickets->head++ % QUEUE_LENGTH};
        tickets->queue[reservation->slot] = (pending_job){started, first_ticket, start, count, 0};
        tickets->cursor = start + words;
        memset(tickets->arena + reservation->position, 0, RC_RESULT_WORDS * sizeof(uint64_t) * count);
        if (asleep)
            pthread_cond_signal(&has_work);
    } else {
        reservation->job = tickets->queue[tickets->tail % QUEUE_LENGTH].job;
        forward_arena(tickets);
    }
    pthread_mutex_unlock(&lock);
    return fits;
}

void rc_pending_digests_shorten(rc_pending_digests *tickets, const rc_reservation *reservation,
                                uint32_t count)
{
    pthread_mutex_lock(&lock);
    pending_job *one = &tickets->queue[reservation->slot];
    if (one->job == reservation->job && count <= one->forwarded)
        finish(one);
    else if (one->job == reservation->job)
        one->count = count;
    pthread_mutex_unlock(&lock);
}

static bool is_part_of(const rc_pending_digests *part, const rc_pending_digests *tickets)
{
    return part == tickets || part->parent == tickets;
}

void rc_pending_digests_abandon(const rc_pending_digests *tickets)
{
    pthread_mutex_lock(&lock);
    for (rc_pending_digests *each = arenas; each; each = each->next) {
        if (!is_part_of(each, tickets))
            continue;
        forward_arena(each);
        for (; each->tail < each->head; each->tail++)
            finish(&each->queue[each->tail % QUEUE_LENGTH]);
    }
    pthread_mutex_unlock(&lock);
}

static bool has_pending(const rc_pending_digests *tickets, uint64_t first, uint64_t last)
{
    for (uint64_t i = tickets->tail; i < tickets->head; i++) {
        const pending_job *one = &tickets->queue[i % QUEUE_LENGTH];
        if (one->job > last)
            break;
        if (one->job >= first && one->forwarded < one->count)
            return true;
    }
    return false;
}

bool rc_pending_digests_are_pending(const rc_pending_digests *tickets, uint64_t first, uint64_t last)
{
    bool pending = false;
    pthread_mutex_lock(&lock);
    for (const rc_pending_digests *each = arenas; each && !pending; each = each->next)
        pending = (!tickets || is_part_of(each, tickets)) && has_pending(each, first, last);
    pthread_mutex_unlock(&lock);
    return pending;
}

uint64_t rc_pending_digests_last_job(void)
{
    pthread_mutex_lock(&lock);
    uint64_t last = started;
    pthread_mutex_unlock(&lock);
    return last;
}
