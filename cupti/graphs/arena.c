#include "cupti/graphs/arena.h"

#include "trace/bytes.h"

enum {
    LAUNCHES = 4, /* that the host may be ahead of the device before it has to wait */
    SMALLEST = 1 << 15
};

typedef struct entry {
    const rc_context *context;
    uint32_t words;
    rc_graph_arena arena; /* with no mirror if it could not be made, which is not tried again */
} entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rc_bytes entries;

static rc_graph_arena make(const rc_context *context, uint32_t words)
{
    rc_graph_arena made = {
        .tickets = rc_pending_digests_new(words, context->sketch_kernel != NULL, context->tickets)};
    CUstreamCaptureMode mode = rc_driver_relax_capture();
    if (!made.tickets || rc_context_pin(made.tickets, &made.pinned) != CUDA_SUCCESS ||
        !RC_DRIVER_DID(cuMemAlloc_v2, &made.mirror, words * sizeof(uint64_t)))
        made.mirror = 0;
    rc_driver_restore_capture(mode);
    return made;
}

bool rc_graph_arena_get(rc_context *context, uint32_t words, rc_graph_arena *arena)
{
    entry wanted = {context, SMALLEST, {0}};
    while (wanted.words / LAUNCHES < words)
        wanted.words *= 2;
    bool known = false;
    pthread_mutex_lock(&lock);
    const entry *all = (const entry *)entries.data;
    for (size_t i = 0; i < entries.size / sizeof *all && !wanted.arena.mirror; i++) {
        if (all[i].context == context && all[i].words >= wanted.words) {
            known |= all[i].words == wanted.words || all[i].arena.mirror;
            wanted.arena = all[i].arena;
        }
    }
    if (!known) {
        wanted.arena = make(context, wanted.words);
        rc_bytes_put(&entries, &wanted, sizeof wanted);
    }
    pthread_mutex_unlock(&lock);
    *arena = wanted.arena;
    return arena->mirror != 0;
}
