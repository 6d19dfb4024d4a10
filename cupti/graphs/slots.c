#include "cupti/graphs/slots.h"

#include "cupti/digest/digest.h"
#include "cupti/digest/scratch.h"
#include "cupti/graphs/arena.h"

#include <stdlib.h>

enum {
    PLACES_WORDS = sizeof(rc_job_places) / sizeof(uint64_t),
    SPARE_VIEWS = 1024,  /* that launches may reach through pointers which are stored after the capture */
    VIEW_LIMIT = 1 << 20 /* of one graph, so that the words of a launch can be counted in 32 bits */
};

struct rc_slots {
    rc_context *context;
    uint32_t word;         /* its index in rc_graph_slots */
    uint32_t views, words; /* that its slots have room for */
    uint32_t count;
    bool has_spare;   /* the room includes SPARE_VIEWS */
    rc_bytes streams; /* that were captured */

    pthread_mutex_t launching;
    CUevent done; /* of the last launch that was prepared */
    CUstream last_stream;
    rc_graph_arena arena;    /* of the launch under way */
    rc_reservation reserved; /* likewise, and its `job` stays afterwards */
    bool is_uploaded;
};

static _Thread_local struct {
    rc_slots *slots;
    rc_stream stream;
    rc_slot_pair selected;
    uint64_t first_ticket;
    uint32_t results, end; /* how many are taken, and where in the arena the next job's words go */
} filling;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool words_in_use[RC_JOB_GRAPHS];

/* They are taken in turn, so a word's last graph has long finished when it is used again. */
static bool take_word(uint32_t *word)
{
    static uint32_t next;
    bool found = false;
    pthread_mutex_lock(&lock);
    for (uint32_t tries = 0; tries < RC_JOB_GRAPHS && !found; tries++) {
        *word = next++ % RC_JOB_GRAPHS;
        found = !words_in_use[*word];
        words_in_use[*word] = true;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

rc_slots *rc_slots_new(rc_context *context)
{
    rc_slots *slots = malloc(sizeof *slots);
    if (slots)
        *slots = (rc_slots){.context = context, .launching = PTHREAD_MUTEX_INITIALIZER};
    if (slots && take_word(&slots->word))
        return slots;
    free(slots);
    return NULL;
}

void rc_slots_free(rc_slots *slots, bool shared)
{
    if (!slots)
        return;
    pthread_mutex_lock(&lock);
    words_in_use[slots->word] = shared;
    pthread_mutex_unlock(&lock);
    if (slots->done && !slots->context->dead)
        (void)RC_DRIVER(cuEventDestroy_v2, slots->done);

    rc_bytes_clear(&slots->streams);
    free(slots);
}

size_t rc_slots_count(const rc_slots *slots)
{
    return slots ? slots->count : 0;
}

static CUfunction kernel_of(const rc_context *context)
{
    return context->sketch_kernel ? context->sketch_kernel : context->kernel;
}

static uint32_t branch_of(rc_slots *slots, CUstream stream)
{
    uint32_t branch = 0;
    for (rc_cursor in = {.at = slots->streams.data, .left = slots->streams.size}; in.left; branch++)
        if (rc_cursor_word(&in) == (uintptr_t)stream)
            return branch;
    rc_bytes_put_word(&slots->streams, (uintptr_t)stream);
    return branch;
}

bool rc_slots_add(rc_slots *slots, CUstream stream, const rc_view *views, size_t count, bool may_gain,
                  rc_slot_pair *pair, bool after)
{
    const rc_context *context = slots->context;
    uint32_t spare = may_gain ? count + (slots->has_spare ? 0 : SPARE_VIEWS) : 0;
    uint32_t blocks = !count, words = spare * rc_batch_view_words(&(rc_view){.rank = 1}, context);
    for (size_t i = 0; i < count; i++) {
        blocks += rc_batch_view_blocks(&views[i], context);
        words += rc_batch_view_words(&views[i], context);
    }
    rc_job job = {.graph = rc_job_word(context->graph_slots, slots->word), .slot = rc_slots_count(slots)};
    pair->branch = branch_of(slots, stream);
    if (slots->views + count + spare > VIEW_LIMIT || slots->streams.failed ||

        !RC_DRIVER_DID(cuLaunchKernel, kernel_of(context), blocks, 1, 1, RC_JOB_THREADS, 1, 1, 0, stream,
                       (void *[]){&job}, NULL))
        return false;
    slots->count++;
    slots->has_spare |= may_gain;
    slots->views += count + spare;
    slots->words += PLACES_WORDS + words;
    pair->at[after] = (uint32_t)rc_slots_count(slots);
    return true;
}

bool rc_slots_has_node(const rc_slots *slots, CUgraphNode node)
{
    CUgraphNodeType type;
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    return RC_DRIVER_DID(cuGraphNodeGetType, node, &type) && type == CU_GRAPH_NODE_TYPE_KERNEL &&
           RC_DRIVER_DID(cuGraphKernelNodeGetParams_v2, node, &kernel) &&
           kernel.func == kernel_of(slots->context);
}

void rc_slots_start(rc_slots *slots, const rc_stream *stream)
{
    pthread_mutex_lock(&slots->launching);
    if (slots->last_stream &&
        (slots->last_stream != stream->handle || stream->handle == CU_STREAM_PER_THREAD))
        (void)RC_DRIVER(cuStreamWaitEvent, stream->handle, slots->done, 0);
}

const char *rc_slots_open(rc_slots *slots, const rc_stream *stream)
{
    uint32_t result_words = RC_RESULT_WORDS * slots->views;
    if (stream->context != slots->context)
        return "it is launched in another context than it was captured in";
    if ((!slots->done && !RC_DRIVER_DID(cuEventCreate, &slots->done, CU_EVENT_DISABLE_TIMING)) ||
        !rc_graph_arena_get(slots->context, result_words + slots->words, &slots->arena))
        return "there is no memory for its digests";
    uint64_t first_ticket = rc_digest_take_tickets(slots->views);
    if (!rc_digest_reserve(slots->context, slots->arena.tickets, first_ticket, slots->views, slots->words,
                           &slots->reserved))
        return "too many earlier digests have not finished";
    uint32_t places = slots->reserved.position + result_words, length = PLACES_WORDS * rc_slots_count(slots);
    memset(rc_pending_digests_arena(slots->arena.tickets) + places, 0, length * sizeof(uint64_t));
    filling = (__typeof__(filling)){slots, *stream, .first_ticket = first_ticket, .end = places + length};
    return NULL;
}

bool rc_slots_are_open(void)
{
    return filling.slots != NULL;
}

void rc_slots_select(rc_slot_pair pair)
{
    filling.selected = pair;
    filling.stream.branch = pair.branch;
}

/* Where in the arena the places of the launch under way begin. */
static uint32_t places_of(const rc_slots *slots)
{
    return slots->reserved.position + RC_RESULT_WORDS * slots->views;
}

const char *rc_slots_fill(const rc_device_request *request, uint64_t *first_ticket)
{
    static const char no_room[] = "a CUDA graph that reaches far more buffers than when it was captured";
    const rc_slots *slots = filling.slots;
    const rc_graph_arena *arena = &slots->arena;
    uint32_t slot = filling.selected.at[request->written];
    if ((int)request->device != RC_CUDA(slots->context->device))
        return RC_DIGEST_ELSEWHERE;
    if (!slot || filling.results + request->count > slots->views)
        return no_room;
    rc_batch all = rc_batch_take_all(request->views, request->count, slots->context);
    if (filling.end + all.words > places_of(slots) + slots->words)
        return no_room;

    uint32_t result = slots->reserved.position + RC_RESULT_WORDS * filling.results;
    rc_job_places places = {
        .table = rc_job_word(arena->mirror, filling.end),
        .results = rc_job_word(arena->pinned, result),
        .accumulators = rc_job_word(arena->mirror, result),
        .sketches = rc_job_word(arena->pinned, slots->reserved.sketches + RC_TALLY_WORDS * filling.results),
        .scratch = all.scratch_words ? rc_scratch_take(&filling.stream, slots->reserved.job) : 0,
        .count = all.count};
    uint64_t *words = rc_pending_digests_arena(arena->tickets);
    if (all.scratch_words && !places.scratch)
        all.block_limit = 1;
    if (!rc_batch_encode(words + filling.end, &all, slots->context, slots->reserved.job))
        return RC_BATCH_UNREADABLE;
    memcpy(words + places_of(slots) + PLACES_WORDS * (slot - 1), &places, sizeof places);
    *first_ticket = filling.first_ticket + filling.results;
    for (uint32_t i = 0; i < all.count; i++)
        rc_pending_digests_expect(arena->tickets, &slots->reserved, filling.results++, all.views[i].bytes,
                                  all.sketching && all.views[i].wants_sketch);
    filling.selected.at[request->written] = 0;
    filling.end += all.words;
    return NULL;
}

void rc_slots_upload(void)
{
    rc_slots *slots = filling.slots;
    uint32_t first = slots->reserved.position;
    rc_staging staging = {.from = rc_job_word(slots->arena.pinned, first),
                          .to = rc_job_word(slots->arena.mirror, first),
                          .zeros = places_of(slots) - first,
                          .count = filling.end - first,
                          .graph = rc_job_word(slots->context->graph_slots, slots->word),
                          .slots = rc_job_word(slots->arena.mirror, places_of(slots))};
    slots->is_uploaded = filling.results && rc_digest_stage(&filling.stream, staging);
    rc_pending_digests_shorten(slots->arena.tickets, &slots->reserved,
                               slots->is_uploaded ? filling.results : 0);
    filling.slots = NULL;
}

void rc_slots_finish(rc_slots *slots, const rc_stream *stream, bool launched)
{
    if (slots->is_uploaded) {
        rc_digest_stage(stream, (rc_staging){.graph = rc_job_word(slots->context->graph_slots, slots->word)});
        (void)RC_DRIVER(cuEventRecord, slots->done, stream->handle);
        slots->last_stream = stream->handle;
    }
    if (slots->is_uploaded && !launched)
        rc_pending_digests_shorten(slots->arena.tickets, &slots->reserved, 0);
    slots->is_uploaded = false;
    pthread_mutex_unlock(&slots->launching);
}

void rc_slots_wait(const rc_slots *slots)
{
    if (slots && slots->reserved.job)
        rc_contexts_wait(slots->reserved.job, slots->reserved.job);
}
