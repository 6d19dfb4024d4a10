#include "record/guest/inheritance.h"

#include "record/guest/block_sums.h"
#include "record/guest/channel.h"
#include "record/guest/device_digests.h"
#include "record/guest/fragile.h"
#include "record/guest/host_digest.h"
#include "trace/hash.h"

#include <stdlib.h>

enum {
    VIEWS = 4,               /* of one buffer: a matrix, its transpose, and a few slices */
    CHECKED_ONE_IN = 16,     /* of the views that could inherit */
    CHECKED_STEPS = 2,       /* the first in which a tensor of the state could inherit */
    CHECKED_BLOCKS = 2,      /* at each use of a tensor that keeps its blocks' sums */
    BLOCKED_BYTES = 1 << 18, /* the least for which that is done */
    ROW_LIMIT = 1 << 12,     /* a strided write with more rows counts as all of its span */
    FILTER_SLOTS = 1 << 14
};

typedef struct known_view {
    uint64_t key;    /* 0 for none */
    uint64_t digest; /* on a device, its ticket */
    uintptr_t begin, end;
    bool is_result; /* of an operator, and no step has been marked with it since */
} known_view;

typedef struct known {
    uint64_t epoch, writes, maker;
    known_view views[VIEWS];
    uint32_t next_view, steps; /* the second counts up to CHECKED_STEPS */
    uint64_t checked[2];       /* 1 + two tickets that should give the same digest, or 0 */
    rc_block_sums *blocks;
    bool is_distrusted;
    bool is_busy; /* much of it was written since a step or an export last read it */
} known;

static bool rereads;
static _Atomic uint64_t epoch;
static rc_map buffers, distrusted_makers;
static _Atomic uint32_t filter[FILTER_SLOTS]; /* how many of those have each remainder, to spare the lock */

__attribute__((constructor)) static void read_setting(void)
{
    const char *text = getenv(RC_RING_REREAD_VARIABLE);
    rereads = text && *text == '1';
}

static bool may_be_known(uint64_t buffer)
{
    return atomic_load_explicit(&filter[buffer % FILTER_SLOTS], memory_order_relaxed);
}

static void forget(known *own)
{
    for (rc_block_sums *blocks = own->blocks, *next; blocks; blocks = next) {
        next = blocks->next;
        rc_block_sums_free(blocks);
    }
    own->blocks = NULL;
    own->writes++;
    for (size_t i = 0; i < VIEWS; i++)
        own->views[i].key = 0;
}

void rc_inheritance_restart(void)
{
    for (size_t i = 0; i < buffers.capacity; i++) {
        known *own = (known *)(uintptr_t)buffers.entries[i].value;
        if (!buffers.entries[i].used)
            continue;
        filter[buffers.entries[i].key % FILTER_SLOTS]--;
        forget(own);
        free(own);
    }
    rc_map_clear(&buffers);
    rc_map_clear(&distrusted_makers);
    read_setting();
}

static void distrust(known *own)
{
    forget(own);
    own->is_distrusted = true;
    if (own->maker)
        rc_map_insert(&distrusted_makers, own->maker);
}

static known *find(uint64_t buffer)
{
    known *own = (known *)(uintptr_t)rc_map_get(&buffers, buffer);
    uint64_t now = atomic_load_explicit(&epoch, memory_order_relaxed), digests[2];
    if (own && own->epoch != now) {
        forget(own);
        own->epoch = now;
    }
    if (own && own->checked[0] && rc_device_find_digest(own->checked[0] - 1, &digests[0]) &&
        rc_device_find_digest(own->checked[1] - 1, &digests[1])) {
        own->checked[0] = 0;
        if (digests[0] != digests[1])
            distrust(own);
    }
    return own;
}

static known *find_or_add(uint64_t buffer)
{
    known *own = find(buffer);
    if (own || !(own = calloc(1, sizeof *own)))
        return own;
    uint64_t *entry = rc_map_insert(&buffers, buffer);
    if (!entry) {
        free(own);
        return NULL;
    }
    *entry = (uintptr_t)own;
    own->epoch = epoch;
    own->is_busy = true;
    filter[buffer % FILTER_SLOTS]++;
    return own; // NOLINT(clang-analyzer-unix.Malloc): the map owns it
}

void rc_inheritance_free_buffer(uint64_t buffer)
{
    known *own = may_be_known(buffer) ? (known *)(uintptr_t)rc_map_get(&buffers, buffer) : NULL;
    if (!own)
        return;
    forget(own);
    free(own);
    rc_map_remove(&buffers, buffer);
    filter[buffer % FILTER_SLOTS]--;
}

void rc_inheritance_forget_all(void)
{
    epoch++;
}

void rc_inheritance_distrust(uint64_t buffer)
{
    rc_channel_lock();
    known *own = buffer && !rereads ? find_or_add(buffer) : NULL;
    if (own) {
        forget(own);
        own->is_distrusted = true;
    }
    rc_channel_unlock();
}

void rc_buffer_note_write(uint64_t buffer)
{
    if (!may_be_known(buffer) || !rc_channel_active())
        return;
    rc_channel_lock();
    known *own = find(buffer);
    if (own) {
        forget(own);
        own->is_busy = true;
    }
    rc_channel_unlock();
}

static bool touch_rows(rc_block_sums *blocks, const rc_view *view)
{
    uint32_t outer = view->rank - (view->strides[view->rank - 1] == view->element_size);
    uint64_t row = view->element_size * (outer < view->rank ? (uint64_t)view->sizes[outer] : 1);
    uint64_t rows = view->bytes ? view->bytes / row : 0;
    if (rows > ROW_LIMIT)
        return rc_block_sums_touch(blocks, view->data, rc_view_span(view));
    bool is_worth = true;
    for (uint64_t i = 0; i < rows && is_worth; i++) {
        uint64_t offset = 0, rest = i;
        for (uint32_t d = outer; d--; rest /= (uint64_t)view->sizes[d])
            offset += rest % (uint64_t)view->sizes[d] * (uint64_t)view->strides[d];
        is_worth = rc_block_sums_touch(blocks, view->data + offset, row);
    }
    return is_worth;
}

static bool touch(rc_block_sums *blocks, const rc_view *view, const rc_touched *touched)
{
    bool is_worth = touched || touch_rows(blocks, view);
    for (size_t i = 0; touched && i < touched->count && is_worth; i++)
        is_worth =
            rc_block_sums_touch(blocks, view->data + touched->ranges[i].offset, touched->ranges[i].size);
    return is_worth;
}

static void note_write(known *own, const rc_view *view, const rc_touched *touched)
{
    uintptr_t begin = (uintptr_t)view->data, end = begin + rc_view_span(view);
    own->writes++;
    for (known_view *each = own->views; each < own->views + VIEWS; each++) {
        if (begin < each->end && each->begin < end)
            each->key = 0;
    }
    own->is_busy |= !touched && view->bytes >= BLOCKED_BYTES;
    for (rc_block_sums **link = &own->blocks, *blocks; (blocks = *link);) {
        if (touch(blocks, view, touched)) {
            link = &blocks->next;
        } else {
            *link = blocks->next;
            rc_block_sums_free(blocks);
        }
    }
}

void rc_inheritance_note_write(const rc_tensor *tensor, uint64_t buffer)
{
    rc_view view;
    if (!may_be_known(buffer))
        return;
    if (!tensor->data || !rc_view_init(&view, tensor)) {
        rc_buffer_note_write(buffer);
        return;
    }
    rc_channel_lock();
    known *own = find(buffer);
    if (own)
        note_write(own, &view, rc_tensor_touched(tensor));
    rc_channel_unlock();
}

/* Equal for views that visit the same bytes in the same order. A device's digests are in order only on their
 * own stream. */
static uint64_t key_of(const rc_use *use)
{
    const rc_view *view = use->view;
    uint64_t key = rc_hash_mix((uintptr_t)view->data, view->bytes);
    if (use->tensor->device != RC_HOST)
        key = rc_hash_mix(key, (uintptr_t)use->stream);
    for (uint32_t d = 0; d < view->rank && !rc_view_is_contiguous(view); d++)
        key = rc_hash_mix(key + (uint64_t)view->sizes[d], (uint64_t)view->strides[d]);
    return key | 1;
}

static known_view *find_view(known *own, uint64_t key)
{
    for (size_t i = 0; own && i < VIEWS; i++)
        if (own->views[i].key == key)
            return &own->views[i];
    return NULL;
}

static void keep(known *own, const rc_use *use, uint64_t key, uint64_t digest)
{
    if (!own || own->is_distrusted || (use->written && rc_map_find(&distrusted_makers, use->maker)))
        return;
    known_view *place = find_view(own, key);
    place = place ? place : find_view(own, 0);
    place = place ? place : &own->views[own->next_view++ % VIEWS];
    uintptr_t begin = (uintptr_t)use->view->data;
    *place = (known_view){key, digest, begin, begin + rc_view_span(use->view), use->written};
    own->maker = use->written ? use->maker : own->maker;
}

/* Zeros and other fills are what programs hand to native code to be filled. */
static bool is_kept(const rc_use *use)
{
    return use->tensor->flags & RC_TENSOR_PRIVATE && use->kind == RC_KERNEL && (!use->written || use->maker);
}

/* Scattered, so that a step whose number of reads is a multiple of it does not check the same ones forever.
 */
static bool is_due_for_check(void)
{
    static _Thread_local uint64_t turn;
    return ++turn * 0x9E3779B97F4A7C15U < UINT64_MAX / CHECKED_ONE_IN;
}

static bool digest_afresh(const rc_use *use, rc_record_operand *record)
{
    if (use->tensor->flags & RC_TENSOR_FRAGILE)
        return rc_fragile_digest(use->view, &record->digest);
    record->digest = rc_host_digest(use->view);
    return true;
}

static bool digest_by_view(const rc_use *use, rc_record_operand *record)
{
    uint64_t key = key_of(use), writes = 0, before = 0;
    if (!use->written) {
        rc_channel_lock();
        known *own = find_or_add(use->buffer);
        const known_view *found = find_view(own, key);
        writes = own ? own->writes : 0;
        record->digest = before = found ? found->digest : 0;
        record->is_inherited = found != NULL;
        rc_channel_unlock();
    }
    if (record->is_inherited && !is_due_for_check())
        return true;
    if (!digest_afresh(use, record))
        return false;
    if (record->is_inherited && record->digest == before)
        return true;
    rc_channel_lock();
    known *own = find_or_add(use->buffer);
    if (own && record->is_inherited)
        distrust(own);
    else if (own && (use->written || own->writes == writes))
        keep(own, use, key, record->digest);
    record->is_inherited = false;
    rc_channel_unlock();
    return true;
}

/* A step's state is an outcome. So it inherits only what an operator has written in this very step, and only
 * after that has proved right: an optimizer that goes on in native code is caught by then. */
static bool digest_result_again(const rc_use *use, rc_record_operand *record)
{
    if (!may_be_known(use->buffer))
        return false;
    rc_channel_lock();
    known *own = find(use->buffer);
    known_view *found = find_view(own, key_of(use));
    bool is_known = found && found->is_result, is_checked = false;
    if (is_known) {
        found->is_result = false;
        record->digest = found->digest;
        is_checked = own->steps < CHECKED_STEPS;
        own->steps += is_checked;
    }
    rc_channel_unlock();
    record->is_inherited = is_known;
    uint64_t afresh =
        is_known && (is_checked || is_due_for_check()) ? rc_host_digest(use->view) : record->digest;
    if (afresh != record->digest) {
        rc_inheritance_distrust(use->buffer);
        record->digest = afresh;
        record->is_inherited = false;
    }
    return is_known;
}

typedef struct update {
    rc_block_sums *blocks;
    uint64_t checks;
    bool holds;
} update;

static void run_update(void *context)
{
    update *job = context;
    job->holds = rc_block_sums_update(job->blocks, job->checks);
}

/* While one thread reads a tensor, its sums are that thread's own. */
static rc_block_sums *take_blocks(known *own, const rc_view *view)
{
    for (rc_block_sums **link = &own->blocks, *blocks; (blocks = *link); link = &blocks->next) {
        if (blocks->data == view->data && blocks->bytes == view->bytes) {
            *link = blocks->next;
            return blocks;
        }
    }
    return NULL;
}

/* A step's state and an export are outcomes. So their sums are kept only if the tensor has lain nearly idle,
 * and are trusted only after they have held once in full. Native code that writes in every step is caught by
 * then. */
static bool digest_by_blocks(const rc_use *use, rc_record_operand *record)
{
    bool is_outcome = use->kind != RC_KERNEL, is_private = use->tensor->flags & RC_TENSOR_PRIVATE;
    update job = {0};
    rc_channel_lock();
    known *own = find_or_add(use->buffer);
    bool is_worth = own && !own->is_distrusted && !(is_outcome && own->is_busy);
    uint64_t writes = own ? own->writes : 0;
    job.blocks = own ? take_blocks(own, use->view) : NULL;
    if (own && is_outcome)
        own->is_busy = false;
    rc_channel_unlock();
    if (!job.blocks && (!is_worth || !(job.blocks = rc_block_sums_new(use->view))))
        return digest_afresh(use, record);

    bool is_trusted = !is_outcome || (job.blocks->is_verified && job.blocks->is_private == is_private);
    record->is_inherited = job.blocks->is_filled && is_trusted;
    job.blocks->is_verified |= job.blocks->is_filled && !is_trusted;
    job.blocks->is_private = is_private;
    job.checks = is_trusted ? CHECKED_BLOCKS : UINT64_MAX;
    bool is_read = true;
    if (use->tensor->flags & RC_TENSOR_FRAGILE)
        is_read = rc_fragile_run(run_update, &job);
    else
        run_update(&job);
    record->digest = rc_block_sums_digest(job.blocks);

    rc_channel_lock();
    own = find(use->buffer);
    if (own && is_read && !job.holds)
        distrust(own);
    if (own && is_read && own->writes == writes) {
        rc_block_sums_free(take_blocks(own, use->view));
        job.blocks->next = own->blocks;
        own->blocks = job.blocks;
        job.blocks = NULL;
    }
    rc_channel_unlock();
    rc_block_sums_free(job.blocks);
    record->is_inherited &= job.holds;
    return is_read && (job.holds || digest_afresh(use, record));
}

bool rc_inheritance_digest(const rc_use *use, rc_record_operand *record)
{
    if (rereads || !use->buffer)
        return digest_afresh(use, record);
    if (use->kind == RC_STATE && use->tensor->flags & RC_TENSOR_PRIVATE && digest_result_again(use, record))
        return true;
    bool is_little_used = use->tensor->flags & RC_TENSOR_LITTLE_USED && use->view->bytes >= BLOCKED_BYTES &&
                          rc_view_is_contiguous(use->view);
    if (is_little_used && (use->kind != RC_KERNEL || use->tensor->flags & RC_TENSOR_PRIVATE))
        return digest_by_blocks(use, record);
    return is_kept(use) ? digest_by_view(use, record) : digest_afresh(use, record);
}

bool rc_inheritance_find(const rc_use *use, rc_record_operand *record)
{
    if (rereads || use->written || !is_kept(use) || !may_be_known(use->buffer))
        return false;
    rc_channel_lock();
    const known_view *found = find_view(find(use->buffer), key_of(use));
    bool inherits = found && rc_device_is_recent(found->digest) && !is_due_for_check();
    if (inherits)
        *record = (rc_record_operand){record->buffer, record->offset, found->digest, RC_PENDING,
                                      .is_inherited = true};
    rc_channel_unlock();
    return inherits;
}

void rc_inheritance_keep(const rc_use *use, uint64_t digest)
{
    if (rereads || !use->buffer || !is_kept(use))
        return;
    uint64_t key = key_of(use);
    rc_channel_lock();
    known *own = find_or_add(use->buffer);
    const known_view *before = use->tensor->device != RC_HOST ? find_view(own, key) : NULL;
    if (before) {
        own->checked[0] = before->digest + 1;
        own->checked[1] = digest + 1;
    }
    keep(own, use, key, digest);
    rc_channel_unlock();
}
