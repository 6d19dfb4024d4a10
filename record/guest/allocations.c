/* Finds a buffer by an address inside it. Allocations do not overlap, except that a pool's blocks lie
 * inside the pool; each knows its blocks, so the table is a tree of search trees. */
#include "record/guest/allocations.h"

#include "record/guest/channel.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

typedef struct node {
    rc_allocation allocation;
    void *blocks;
    bool located; /* by rc_buffer_locate: the front end ends the buffer's life, and may be late to notice */
} node;

static void *outermost;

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
    if (!gone->located)
        rc_channel_write(RC_RECORD_FREE, &gone->allocation.buffer, sizeof(uint64_t), NULL, 0);
    free(gone);
}

static void remove_node(void **tree, node *gone)
{
    tdelete(gone, tree, compare);
    release(gone);
}

static bool insert(const rc_allocation *allocation, bool located)
{
    void **tree = &outermost;
    for (node *met; (met = find(tree, allocation->address, allocation->size));) {
        const rc_allocation *outer = &met->allocation;
        if (!met->located && outer->address <= allocation->address &&
            allocation->address + allocation->size <= outer->address + outer->size)
            tree = &met->blocks;
        else
            remove_node(tree, met); /* its end was never reported */
    }
    node *added = calloc(1, sizeof *added);
    if (!added)
        return false;
    added->allocation = *allocation;
    added->allocation.is_block = located || tree != &outermost;
    added->located = located;
    if (tsearch(added, tree, compare))
        return true; // NOLINT(clang-analyzer-unix.Malloc): the tree owns it
    free(added);
    return false;
}

void rc_allocation_insert(const rc_allocation *allocation)
{
    rc_channel_lock();
    if (!insert(allocation, false))
        rc_channel_break();
    rc_channel_unlock();
}

void rc_buffer_locate(uint64_t buffer, const void *address, size_t size, uint32_t device)
{
    if (!rc_channel_active() || !buffer || !address || !size)
        return;
    int saved = errno;
    rc_channel_lock();
    if (!insert(&(rc_allocation){(uintptr_t)address, size, buffer, device, true}, true))
        rc_channel_break();
    rc_channel_unlock();
    errno = saved;
}

/* Sets `*holder` to the tree that the result is in. */
static node *innermost(uintptr_t address, void ***holder)
{
    node *found = NULL;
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
    node *found = innermost((uintptr_t)address, &tree);
    if (found && found->allocation.address == (uintptr_t)address)
        remove_node(tree, found);
    rc_channel_unlock();
    errno = saved;
}

bool rc_allocation_find(const void *address, rc_allocation *found)
{
    rc_channel_lock();
    void **tree;
    const node *holder = innermost((uintptr_t)address, &tree);
    if (holder)
        *found = holder->allocation;
    rc_channel_unlock();
    return holder != NULL;
}

bool rc_allocation_is_live(const void *address, uint64_t buffer)
{
    rc_channel_lock();
    const node *met = find(&outermost, (uintptr_t)address, 1);
    while (met && met->allocation.buffer != buffer)
        met = find(&met->blocks, (uintptr_t)address, 1);
    rc_channel_unlock();
    return met != NULL;
}

void rc_allocation_remove_range(const void *address, size_t size)
{
    int saved = errno;
    rc_channel_lock();
    for (node *met; (met = find(&outermost, (uintptr_t)address, size));)
        remove_node(&outermost, met);
    rc_channel_unlock();
    errno = saved;
}
