#include "cupti/graphs/handles.h"

#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rc_map graphs; /* by handle */

static rc_graph *find(const void *handle)
{
    return (rc_graph *)(uintptr_t)rc_map_get(&graphs, (uintptr_t)handle);
}

static rc_graph *at(size_t position)
{
    return graphs.entries[position].used ? (rc_graph *)(uintptr_t)graphs.entries[position].value : NULL;
}

void rc_graphs_forget(const void *handle)
{
    pthread_mutex_lock(&lock);
    rc_graph *gone = find(handle);
    rc_map_remove(&graphs, (uintptr_t)handle);
    pthread_mutex_unlock(&lock);
    if (gone)
        rc_template_release(gone->template);
    free(gone);
}

void rc_graphs_set(const void *handle, rc_graph graph)
{
    rc_graphs_forget(handle);
    rc_graph *kept = malloc(sizeof *kept);
    pthread_mutex_lock(&lock);
    uint64_t *entry = kept ? rc_map_insert(&graphs, (uintptr_t)handle) : NULL;
    if (entry) {
        *kept = graph;
        *entry = (uintptr_t)kept;
    }
    pthread_mutex_unlock(&lock);
    if (entry)
        return; // NOLINT(clang-analyzer-unix.Malloc): the map owns it
    free(kept);
    if (graph.template)
        graph.template->shared = true;
    rc_template_release(graph.template);
}

rc_graph rc_graphs_get(const void *handle, bool launch)
{
    pthread_mutex_lock(&lock);
    rc_graph *known = find(handle), found = known ? *known : (rc_graph){0};
    if (known)
        known->launches += launch;
    if (found.template)
        found.template->users++;
    pthread_mutex_unlock(&lock);
    found.incomplete |= !found.template;
    found.whole = found.template ? found.whole : "it was not made by capturing a stream";
    return found;
}

bool rc_graphs_note_change(const void *handle, const char *reason)
{
    bool has_slots = false;
    pthread_mutex_lock(&lock);
    rc_graph *named = find(handle);
    for (size_t i = 0; i < (handle ? 1 : graphs.capacity); i++) {
        rc_graph *each = handle ? named : at(i);
        if (!each || (!handle && each->is_executable))
            continue;
        each->whole = each->whole ? each->whole : reason;
        each->incomplete = true;
        has_slots |= each->template && each->template->slots;
    }
    pthread_mutex_unlock(&lock);
    return has_slots;
}

void rc_graphs_end_capture(CUstream origin, const void *finished)
{
    const void *failed = NULL;
    pthread_mutex_lock(&lock);
    const rc_graph *own = find(finished);
    if (own && own->template)
        own->template->origin = NULL;
    for (size_t i = 0; !own && origin != CU_STREAM_PER_THREAD && i < graphs.capacity; i++)
        if (at(i) && at(i)->template && at(i)->template->origin == origin)
            failed = (const void *)graphs.entries[i].key;
    pthread_mutex_unlock(&lock);
    if (failed)
        rc_graphs_forget(failed);
}

rc_template *rc_graphs_template_of(CUgraph capture)
{
    pthread_mutex_lock(&lock);
    const rc_graph *known = capture ? find(capture) : NULL;
    rc_template *template = known ? known->template : NULL;
    pthread_mutex_unlock(&lock);
    return template;
}

bool rc_graphs_have_slots(void)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < graphs.capacity && !found; i++)
        found = at(i) && !at(i)->is_executable && at(i)->template && at(i)->template->slots;
    pthread_mutex_unlock(&lock);
    return found;
}
