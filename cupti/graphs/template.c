#include "cupti/graphs/template.h"

#include <stdio.h>
#include <stdlib.h>

void rc_work_list_add(rc_work_list *list, rc_work *work)
{
    *(list->last ? &list->last->next : &list->first) = work;
    list->last = work;
}

void rc_work_list_clear(rc_work_list *list)
{
    for (rc_work *work = list->first, *next; work; work = next) {
        next = work->next;
        work->kind->free(work);
    }
    *list = (rc_work_list){0};
}

rc_template *rc_template_new(rc_context *context, CUstream origin, const char *whole)
{
    rc_template *made = malloc(sizeof *made);
    if (!made)
        return NULL;
    *made = (rc_template){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .users = 1,
                          .origin = origin,
                          .context = context,
                          .slots = context && !whole ? rc_slots_new(context) : NULL,
                          .whole = whole,
                          .can_run = true};
    if (!made->slots)
        rc_template_make_whole(made, "no digest could be added to it");
    return made;
}

void rc_template_release(rc_template *template)
{
    if (!template || --template->users)
        return;
    rc_slots_free(template->slots, template->shared);
    rc_work_list_clear(&template->work);
    rc_map_clear(&template->areas);
    rc_bytes_clear(&template->launches);
    rc_bytes_clear(&template->pointers);
    free(template);
}

void rc_template_make_whole(rc_template *template, const char *reason)
{
    const char *none = NULL;
    atomic_compare_exchange_strong(&template->whole, &none, reason);
}

/* A graph that is to be whole after all keeps getting its slots, so that it can still update another. */
void rc_template_add_slot(rc_template *template, CUstream stream, const rc_view *views, size_t count,
                          bool may_gain, rc_work *work, bool after)
{
    if (!template->slots)
        return;
    pthread_mutex_lock(&template->lock);
    bool added = rc_slots_add(template->slots, stream, views, count, may_gain, &work->slots, after);
    pthread_mutex_unlock(&template->lock);
    if (!added)
        rc_template_make_whole(template, "no digest could be added to it");
}

void rc_template_add_slot_for(rc_template *template, CUstream stream, const rc_operands *operands,
                              rc_work *work, bool after)
{
    CUcontext current = NULL;
    if (!template->slots)
        return;
    if (!RC_DRIVER_DID(cuCtxGetCurrent, &current) || current != template->context->handle) {
        rc_template_make_whole(template, "it works in several contexts");
        return;
    }
    rc_bytes views = {0};

    for (size_t i = 0; i < rc_operands_count(operands); i++) {
        const rc_allocation *allocation = &rc_operands_holder(operands, i)->allocation;
        rc_view view;
        rc_view_init(&view, &(rc_tensor){.data = (const void *)allocation->address,
                                         .rank = 1,
                                         .sizes = &(int64_t){(int64_t)allocation->size}});
        rc_bytes_put(&views, &view, sizeof view);
    }
    rc_template_add_slot(template, stream, (const rc_view *)views.data, views.size / sizeof(rc_view), true,
                         work, after);
    rc_bytes_clear(&views);
}

void rc_template_add_node(rc_template *template, const rc_launch *launch, const rc_operands *operands)
{
    pthread_mutex_lock(&template->lock);
    for (size_t i = 0; i < rc_operands_count(operands); i++) {
        rc_pointer pointer = *rc_operands_pointer(operands, i);
        snprintf(pointer.name, sizeof pointer.name, "node %u, %.40s", (unsigned)template->nodes,
                 rc_operands_pointer(operands, i)->name);
        pointer.doubtful = true; /* by the time that it runs, the program may have updated the node */
        rc_bytes_put(&template->pointers, &pointer, sizeof pointer);
    }
    rc_bytes_put(&template->launches, launch, launch ? sizeof *launch : 0);
    template->incomplete |= operands->incomplete || template->pointers.failed;
    template->nodes++;
    pthread_mutex_unlock(&template->lock);
    for (size_t i = 0; i < rc_operands_count(operands); i++)
        if (!rc_operands_pointer(operands, i)->doubtful)
            rc_template_add_memory(template, rc_operands_pointer(operands, i)->address);
}

void rc_template_add_work(rc_template *template, rc_work *work, bool draws)
{
    pthread_mutex_lock(&template->lock);
    rc_work_list_add(&template->work, work);
    template->draws += draws;
    pthread_mutex_unlock(&template->lock);
}

void rc_template_add_memory(rc_template *template, uint64_t address)
{
    rc_area area;
    if (!rc_area_find(address, &area))
        return;
    pthread_mutex_lock(&template->lock);
    uint64_t *serial = rc_map_insert(&template->areas, area.address);
    if (serial && !*serial)
        *serial = area.serial;
    pthread_mutex_unlock(&template->lock);
    if (!serial)
        rc_template_make_whole(template, "the recorder's memory ran out");
}

bool rc_template_has_its_memory(const rc_template *template)
{
    for (size_t i = 0; i < template->areas.capacity; i++) {
        const rc_map_entry *entry = &template->areas.entries[i];
        rc_area area;
        if (entry->used && (!rc_area_find(entry->key, &area) || area.serial != entry->value))
            return false;
    }
    return true;
}
