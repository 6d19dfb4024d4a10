/* Finds a buffer by an address inside it. Allocations do not overlap, except that a pool's blocks lie
 * inside the pool; each knows its blocks, so the table is a tree of search trees.
 *
 * A pool that grows is several allocations side by side, and a tensor may lie across them. So buffers that
 * are located, and blocks that cross, are kept in a tree of their own, which is asked first. */
#include "record/guest/allocations.h"

#include "record/guest/channel.h"
#include "record/guest/graph_buffers.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

typedef struct node {
    rc_allocation allocation;
    void *blocks;
} node;

static void *outermost, *overlaid;

/* Ranges that overlap compare equal. */
static int compare(const void *left, const void *right)
{
    const rc_allocation *a = left, *b = right;
    return a->address + a->size <= b->address ? -1 : b->address + b->size <= a->address;
}

static node *find(void *const *tree, uintptr_t address, size_t size)
{
    node **found = tfind(&(rc_allocation){.address = address, .size = size}, tree, compare);
    return found ? *found : NULL;
}

static void release(void *pointer)
{
    node *gone = pointer;
    tdestroy(gone->blocks, release);
    if (!gone->allocation.is_located)
        rc_graph_buffers_free(gone->allocation.buffer);
    free(gone);
}

static void remove_node(void **tree, node *gone)
{
    tdelete(gone, tree, compare);
    release(gone);
}

static void remove_range(void **tree, uintptr_t address, size_t size)
{
    for (node *met; (met = find(tree, address, size));)
        remove_node(tree, met);
}

static void add_node(void **tree, const rc_allocation *allocation)
{
    node *added = calloc(1, sizeof *added);
    if (added) {
        added->allocation = *allocation;
        added->allocation.is_block = tree != &outermost;
        if (tsearch(added, tree, compare))
            return; // NOLINT(clang-analyzer-unix.Malloc): the tree owns it
    }
    free(added);
    rc_channel_break();
}

/* Whether it lies in several allocations, with no gap between them. */
static bool crosses(const rc_allocation *block)
{
    size_t count = 0;
    for (uintptr_t at = block->address; at < block->address + block->size; count++) {
        const node *met = find(&outermost, at, 1);
        if (!met)
            return false;
        at = met->allocation.address + met->allocation.size;
    }
    return count > 1;
}

void rc_allocation_insert(const rc_allocation *allocation)
{
    rc_channel_lock();
    remove_range(&overlaid, allocation->address, allocation->size);
    void **tree = crosses(allocation) ? &overlaid : &outermost;
    for (node *met; (met = find(tree, allocation->address, allocation->size));) {
        const rc_allocation *outer = &met->allocation;
        if (outer->address <= allocation->address &&
            allocation->address + allocation->size <= outer->address + outer->size)
            tree = &met->blocks;
        else
            remove_node(tree, met); /* its end was never reported */
    }
    add_node(tree, allocation);
    rc_channel_unlock();
}

void rc_buffer_locate(uint64_t buffer, const void *address, size_t size, uint32_t device)
{
    if (!rc_channel_active() || !buffer || !address || !size)
        return;
    int saved = errno;
    rc_allocation located = {(uintptr_t)address, size, buffer, device, true, true};
    rc_channel_lock();
    node *met = find(&overlaid, located.address, size);
    if (met && met->allocation.is_located && met->allocation.address == located.address &&
        met->allocation.size == size) {
        met->allocation = located;
    } else {
        remove_range(&overlaid, located.address, size);
        add_node(&overlaid, &located);
    }
    rc_channel_unlock();
    errno = saved;
}

/* Sets `*holder` to the tree that the result is in. */
static node *innermost(uintptr_t address, bool may_be_located, void ***holder)
{
    node *found = find(*holder = &overlaid, address, 1);
    if (found && (may_be_located || !found->allocation.is_located))
        return found;
    found = NULL;
    void **tree = &outermost;
    for (node *met; (met = find(tree, address, 1)); tree = &met->blocks) {
        found = met;
        *holder = tree;
    }
    return found;
}

void rc_allocation_remove(const void *address)
{
    if (!rc_channel_active())
        return;
    int saved = errno;
    rc_channel_lock();
    void **tree;
    node *found = innermost((uintptr_t)address, false, &tree);
    if (found && found->allocation.address == (uintptr_t)address) {
        rc_allocation gone = found->allocation;
        remove_node(tree, found);
        remove_range(&overlaid, gone.address, gone.size);
    }
    rc_channel_unlock();
    errno = saved;
}

bool rc_allocation_find(const void *address, rc_allocation *found)
{
    rc_channel_lock();
    void **tree;
    const node *holder = innermost((uintptr_t)address, true, &tree);
    if (holder)
        *found = holder->allocation;
    rc_channel_unlock();
    return holder != NULL;
}

uint32_t rc_allocation_device(const void *address)
{
    rc_allocation found;
    return rc_allocation_find(address, &found) ? found.device : RC_HOST;
}

bool rc_allocation_is_live(const void *address, uint64_t buffer)
{
    rc_channel_lock();
    const node *met = find(&overlaid, (uintptr_t)address, 1);
    if (!met || met->allocation.buffer != buffer)
        met = find(&outermost, (uintptr_t)address, 1);
    while (met && met->allocation.buffer != buffer)
        met = find(&met->blocks, (uintptr_t)address, 1);
    rc_channel_unlock();
    return met != NULL;
}

void rc_allocation_remove_range(const void *address, size_t size)
{
    int saved = errno;
    rc_channel_lock();
    remove_range(&overlaid, (uintptr_t)address, size);
    remove_range(&outermost, (uintptr_t)address, size);
    rc_channel_unlock();
    errno = saved;
}
