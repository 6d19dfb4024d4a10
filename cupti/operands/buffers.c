#include "cupti/operands/buffers.h"

#include "cupti/operands/initial_contents.h"
#include "record/guest/allocations.h"
#include "trace/bytes.h"
#include "trace/hash.h"
#include "trace/map.h"

#include <stdlib.h>

enum {
    SCAN_LIMIT = 256 << 10, /* a larger copy is taken for data, and not searched for pointers word by word */
    HOST_COPY_LIMIT = 16 << 20, /* bounds the memory that hiding one host buffer's leftovers takes */
    FEWEST_BEFORE_SWEEP = 64    /* so that a small table is not swept at nearly every allocation */
};

typedef struct state {
    uint64_t address, defined_bytes, low, high;
    uint64_t pointer_bytes; /* from its start, in which the host has stored pointers */
    uintptr_t user;         /* stands for the stream that used it last, apart from the legacy one */
    bool touched, used, pool, contended;
    rc_initial_copy initial_copy;
    void *host_copy; /* becomes the initial copy */
    rc_bytes links;
} state;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rc_map states;   /* by serial */
static rc_bytes copied; /* the serials of buffers with an initial copy */
static size_t next_sweep = FEWEST_BEFORE_SWEEP;

bool rc_holder_is_readable(const rc_holder *holder, const rc_stream *stream)
{
    return stream->context && !rc_area_is_foreign(&holder->area, stream->context) &&
           rc_area_are_readable(holder->allocation.address, holder->allocation.size, stream->context, 0);
}

bool rc_holder_find(uint64_t address, rc_holder *holder)
{
    return rc_area_find(address, &holder->area) &&
           rc_allocation_find((const void *)address, &holder->allocation);
}

static state *find(uint64_t buffer)
{
    return (state *)(uintptr_t)rc_map_get(&states, buffer);
}

static void forget(uint64_t buffer)
{
    state *gone = find(buffer);
    if (!gone)
        return;
    rc_initial_copy_give_back(&gone->initial_copy);
    rc_bytes_clear(&gone->links);
    free(gone->host_copy);
    free(gone);
    rc_map_remove(&states, buffer);
}

/* A pool's blocks end without a call to the driver. Keeps the serials of those that have not. */
static void sweep(rc_bytes *serials)
{
    uint64_t *list = (uint64_t *)serials->data;
    size_t kept = 0;
    for (size_t i = 0; i < serials->size / sizeof *list; i++) {
        const state *each = find(list[i]);
        if (each && rc_allocation_is_live((const void *)each->address, list[i]))
            list[kept++] = list[i];
        else
            forget(list[i]);
    }
    serials->size = kept * sizeof *list;
}

static void sweep_all(void)
{
    rc_bytes serials = {0};
    for (size_t i = 0; i < states.capacity; i++)
        if (states.entries[i].used)
            rc_bytes_put_word(&serials, states.entries[i].key);
    sweep(&serials);
    rc_bytes_clear(&serials);
    next_sweep = 2 * states.count + FEWEST_BEFORE_SWEEP;
}

/* Takes the lock. NULL if memory ran out. */
static state *lock_state(const rc_allocation *allocation)
{
    pthread_mutex_lock(&lock);
    state *found = find(allocation->buffer);
    if (found)
        return found;
    if (states.count >= next_sweep)
        sweep_all();
    found = calloc(1, sizeof *found);
    uint64_t *entry = found ? rc_map_insert(&states, allocation->buffer) : NULL;
    if (!entry) {
        free(found);
        return NULL;
    }
    found->address = allocation->address;
    *entry = (uintptr_t)found;
    return found; // NOLINT(clang-analyzer-unix.Malloc): the map owns it
}

void rc_buffers_forget(uint64_t buffer)
{
    pthread_mutex_lock(&lock);
    forget(buffer);
    pthread_mutex_unlock(&lock);
}

void rc_buffers_keep_leftovers(const rc_holder *holder)
{
    const uint8_t *bytes = (const uint8_t *)holder->allocation.address;
    size_t size = holder->allocation.size;
    /* Pages from the operating system are zeros, which need no copy. */
    if (size > HOST_COPY_LIMIT || (!bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0))
        return;
    state *own = lock_state(&holder->allocation);
    if (own && (own->host_copy = malloc(size)))
        memcpy(own->host_copy, bytes, size);
    pthread_mutex_unlock(&lock);
}

static void take_initial_copy(const rc_allocation *allocation, const rc_stream *stream, const void *host_copy)
{
    pthread_mutex_lock(&lock);
    sweep(&copied);
    pthread_mutex_unlock(&lock);

    rc_initial_copy initial_copy = rc_initial_copy_take(stream, allocation->size);
    if (!initial_copy.address)
        return;
    /* A copy from pageable memory has left it by the time that the call returns. */
    CUresult result = host_copy ? RC_DRIVER(cuMemcpyHtoDAsync_v2, initial_copy.address, host_copy,
                                            allocation->size, stream->handle)
                                : RC_DRIVER(cuMemcpyDtoDAsync_v2, initial_copy.address, allocation->address,
                                            allocation->size, stream->handle);
    state *own = lock_state(allocation);
    if (own && !result) {
        own->initial_copy = initial_copy;
        rc_bytes_put_word(&copied, allocation->buffer);
    } else {
        rc_initial_copy_give_back(&initial_copy);
    }
    pthread_mutex_unlock(&lock);
}

static void note_user(state *own, const rc_stream *stream)
{
    uintptr_t user = stream->handle == CU_STREAM_PER_THREAD ? (uintptr_t)&rc_here : (uintptr_t)stream->handle;
    if (stream->handle == CU_STREAM_LEGACY && !stream->is_ahead)
        return;
    user = rc_hash_mix(user, stream->branch);
    own->contended |= own->user && own->user != user;
    own->user = user;
}

rc_contents rc_buffers_prepare(const rc_holder *holder, const rc_stream *stream, bool overwrites)
{
    const rc_allocation *allocation = &holder->allocation;
    /* A graph puts several of a framework's tensors at one address, and a copy could only be taken before
     * all. */
    bool readable = rc_holder_is_readable(holder, stream) && !(stream->is_ahead && allocation->is_located);
    bool on_device = !rc_area_is_host_visible(&holder->area) && !holder->area.variable;
    rc_contents contents = {0};
    state *own = lock_state(allocation);
    void *host_copy = own ? own->host_copy : NULL;
    bool wants_initial_copy = own && !own->touched && readable && !overwrites && (on_device || host_copy);
    if (own) {
        contents.first_use = !own->used;
        own->touched = own->used = true;
        own->host_copy = NULL;
        note_user(own, stream);
    }
    if (wants_initial_copy) {
        pthread_mutex_unlock(&lock);
        take_initial_copy(allocation, stream, host_copy);
        own = lock_state(allocation);
    }
    if (own) {
        if (own->initial_copy.context == stream->context) {
            contents.initial_copy = own->initial_copy.address;
            own->initial_copy.stream = stream->handle;
        }
        contents.low = own->low;
        contents.span = own->high - own->low;
        contents.defined = own->defined_bytes >= allocation->size || holder->area.variable;
        contents.pool = own->pool;
        contents.contended = own->contended;
    }
    pthread_mutex_unlock(&lock);
    free(host_copy);
    return contents;
}

void rc_buffers_note_defined(const rc_holder *holder, uint64_t address, uint64_t size)
{
    uint64_t offset = address - holder->allocation.address;
    state *own = lock_state(&holder->allocation);
    if (own && offset <= own->defined_bytes && offset + size > own->defined_bytes)
        own->defined_bytes = offset + size;
    if (own && own->defined_bytes >= holder->allocation.size)
        rc_initial_copy_give_back(&own->initial_copy);
    pthread_mutex_unlock(&lock);
}

void rc_buffers_note_operand(uint64_t address, uint64_t size)
{
    rc_allocation allocation;
    if (!rc_allocation_find((const void *)address, &allocation))
        return;
    state *own = lock_state(&allocation);
    if (own) {
        own->touched = true;
        own->pool |= !allocation.is_block && size <= allocation.size / 2;
    }
    pthread_mutex_unlock(&lock);
}

static void add_link(state *own, uint64_t pointer, const rc_allocation *target)
{
    own->low = own->high && own->low < pointer ? own->low : pointer;
    own->high = own->high > pointer ? own->high : pointer + 1;
    const uint64_t *links = (const uint64_t *)own->links.data;
    size_t count = own->links.size / sizeof *links;
    for (size_t i = 0; i < count; i++)
        if (links[i] - target->address < target->size)
            return;
    /* The oldest are the most likely to be stale. */
    if (count == RC_BUFFER_LINK_LIMIT)
        memmove(own->links.data, links + 1, own->links.size -= sizeof *links);
    rc_bytes_put_word(&own->links, pointer);
}

/* Plain integers can fall inside an allocation by chance, but hardly on its first byte. So words are taken
 * for pointers only if one of them does. */
void rc_buffers_note_pointers(const rc_holder *holder, uint64_t address, const void *bytes, uint64_t size)
{
    rc_bytes found = {0};
    bool certain = false;
    for (rc_cursor in = {.at = bytes, .left = size <= SCAN_LIMIT ? size : 0}; in.left >= sizeof(uint64_t);) {
        uint64_t word = rc_cursor_word(&in);
        rc_holder target;
        if (rc_word_could_point(word) && rc_holder_find(word, &target)) {
            rc_bytes_put_word(&found, word);
            certain |= word == target.allocation.address;
        }
    }
    if (certain) {
        state *own = lock_state(&holder->allocation);
        /* A table that is written anew gives its buffers in its own order, whatever addresses they reuse. */
        uint64_t offset = address - holder->allocation.address;
        if (own && !offset && size >= own->pointer_bytes)
            own->links.size = 0;
        if (own && offset + size > own->pointer_bytes)
            own->pointer_bytes = offset + size;
        for (rc_cursor in = {.at = found.data, .left = found.size}; own && in.left;) {
            uint64_t pointer = rc_cursor_word(&in);
            rc_allocation target;
            if (rc_allocation_find((const void *)pointer, &target))
                add_link(own, pointer, &target);
        }
        pthread_mutex_unlock(&lock);
    }
    rc_bytes_clear(&found);
}

size_t rc_buffers_links(const rc_holder *holder, uint64_t links[RC_BUFFER_LINK_LIMIT])
{
    pthread_mutex_lock(&lock);
    const state *own = find(holder->allocation.buffer);
    size_t size = own ? own->links.size : 0;
    if (size)
        memcpy(links, own->links.data, size);
    pthread_mutex_unlock(&lock);
    return size / sizeof *links;
}
