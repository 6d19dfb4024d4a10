#include "diff/distance/graph.h"

#include "diff/frameworks/operators.h"

#include <math.h>
#include <stdlib.h>

uint32_t rc_step_graph_find(const rc_step_graph *graph, rc_ref ref)
{
    return (uint32_t)rc_map_get(&graph->by_ref, rc_ref_key(ref)) - 1;
}

uint32_t rc_step_graph_original(const rc_step_graph *graph, uint32_t view)
{
    const rc_vertex *vertex = &graph->vertices.items[view];
    bool is_copy = vertex->kind == RC_VERTEX_VIEW && vertex->edge_count == 1 &&
                   graph->edges.items[vertex->first_edge].is_whole;
    return is_copy ? graph->edges.items[vertex->first_edge].from : RC_NO_VERTEX;
}

static uint64_t count_elements(const rc_slot *slot)
{
    uint64_t count = 1;
    for (uint32_t d = 0; d < slot->rank; d++)
        count *= (uint64_t)slot->sizes[d];
    return count;
}

double rc_vertex_summing_error(const rc_vertex *vertex)
{
    const rc_site *site = vertex->site;
    if (vertex->kind != RC_VERTEX_RESULT || !rc_operator_is_reduction(site))
        return 0;
    double largest = 1, smallest = (double)vertex->count;
    for (uint32_t i = 0; i < site->slot_count; i++) {
        double count = (double)count_elements(&site->slots[i]);
        largest = i < site->read_count ? fmax(largest, count) : largest;
        smallest = i >= site->read_count && count > 0 ? fmin(smallest, count) : smallest;
    }
    return RC_FLOAT32_ROUNDING * sqrt(largest / fmax(smallest, 1));
}

static uint32_t add_vertex(rc_step_graph *graph, rc_node node, uint32_t operand, rc_vertex_kind kind)
{
    const rc_operand *held = &node.event->operands[operand];
    rc_vertex vertex = {.at = {node.index, node.process, operand},
                        .site = node.site,
                        .slot = &node.site->slots[operand],
                        .kind = kind,
                        .digest = held->digest,
                        .count = count_elements(&node.site->slots[operand]),
                        .buffer = held->buffer,
                        .offset = held->offset,
                        .step = node.event->step,
                        .has_sketch = held->sketch != NULL,
                        .drew = node.event->drew,
                        .partner = RC_NO_VERTEX,
                        .witness = RC_NO_VERTEX};
    if (held->sketch)
        vertex.sketch = *held->sketch;
    for (uint32_t i = 0; kind == RC_VERTEX_RESULT && i < node.site->scalar_count; i++)
        if (node.site->scalars[i].type == RC_SCALAR_REAL)
            vertex.scalars = rc_hash_mix(vertex.scalars, node.event->scalars[i]);
    RC_PUSH(&graph->vertices, vertex);
    *rc_map_at(&graph->by_ref, rc_ref_key(vertex.at)) = graph->vertices.count;
    return (uint32_t)graph->vertices.count - 1;
}

static uint32_t find_write(rc_step_graph *graph, rc_run *run, uint32_t reader, rc_ref write)
{
    uint32_t found = rc_step_graph_find(graph, write);
    if (found != RC_NO_VERTEX)
        return found;
    rc_node node = rc_run_follow(run, &write);
    const rc_operand *operand = &node.event->operands[write.operand];
    bool is_own = node.site->kind == RC_KERNEL && write.process == reader;
    if (operand->sight == RC_IGNORED || !(is_own || operand->sketch))
        return RC_NO_VERTEX;
    return add_vertex(graph, node, write.operand, is_own ? RC_VERTEX_OLD : RC_VERTEX_OUTSIDE);
}

/* Appends the edges from a read to its writers, and returns how many. */
static uint32_t add_edges(rc_step_graph *graph, rc_run *run, rc_node node, uint32_t slot)
{
    const rc_operand *read = &node.event->operands[slot];
    const rc_slot *form = &node.site->slots[slot];
    size_t first = graph->edges.count;
    rc_writers_of(run, (rc_ref){node.index, node.process, slot}, NULL, &graph->writers);
    for (size_t i = 0; i < graph->writers.count; i++) {
        uint32_t from = find_write(graph, run, node.process, graph->writers.items[i]);
        if (from == RC_NO_VERTEX)
            continue;
        const rc_vertex *write = &graph->vertices.items[from];
        /* A checkpoint takes the bytes of a storage, in whatever order they lie. */
        bool is_whole = write->has_sketch &&
                        (form->dtype == RC_BYTES ? form->span == write->slot->span
                                                 : read->sight == RC_SEEN && read->digest == write->digest);
        RC_PUSH(&graph->edges, (rc_edge){from, slot, read->offset, is_whole});
    }
    return (uint32_t)(graph->edges.count - first);
}

/* Takes over the last `edges`. */
static uint32_t add_view(rc_step_graph *graph, rc_node node, uint32_t slot, uint32_t edges)
{
    uint32_t index = add_vertex(graph, node, slot, edges ? RC_VERTEX_VIEW : RC_VERTEX_OUTSIDE);
    rc_vertex *view = &graph->vertices.items[index];
    view->first_edge = (uint32_t)graph->edges.count - edges;
    view->edge_count = edges;
    uint32_t original = rc_step_graph_original(graph, index);
    if (original != RC_NO_VERTEX) {
        view->sketch = graph->vertices.items[original].sketch;
        view->count = graph->vertices.items[original].count;
        view->has_sketch = true;
    }
    return index;
}

/* A kernel's read gets a vertex of its own if its writer's does not do. */
static void add_own_input(rc_step_graph *graph, rc_run *run, rc_node node, uint32_t slot)
{
    uint32_t edges = add_edges(graph, run, node, slot);
    if (edges == 1 && graph->edges.items[graph->edges.count - 1].is_whole &&
        !(node.site->slots[slot].flags & RC_TENSOR_SCORES))
        graph->edges.count--;
    else
        add_view(graph, node, slot, edges);
}

typedef struct place_in_list {
    uint32_t position, length;
} place_in_list;

/* The tensors of a list share a name. For free(). */
static place_in_list *find_places(const rc_site *site)
{
    place_in_list *places = rc_memory_new(site->slot_count, sizeof *places);
    for (uint32_t i = 1; i < site->slot_count; i++)
        if (i != site->read_count && strcmp(site->slots[i].name, site->slots[i - 1].name) == 0)
            places[i].position = places[i - 1].position + 1;
    for (uint32_t i = site->slot_count; i--;)
        places[i].length = i + 1 < site->slot_count && places[i + 1].position ? places[i + 1].length
                                                                              : places[i].position + 1;
    return places;
}

/* The n-th result of a list comes from the n-th tensor of each list, and from the arguments that are none.
 * The kernel's results are the last vertices, and share the edges from `first` to `end` so far. */
static void keep_own_edges(rc_step_graph *graph, const rc_site *site, uint64_t event, uint32_t first,
                           uint32_t end)
{
    place_in_list *places = find_places(site);
    for (size_t i = graph->vertices.count; i-- && graph->vertices.items[i].at.event == event &&
                                           graph->vertices.items[i].kind == RC_VERTEX_RESULT;) {
        rc_vertex *result = &graph->vertices.items[i];
        place_in_list own = places[result->at.operand];
        result->first_edge = (uint32_t)graph->edges.count;
        for (uint32_t e = first; e < end; e++) {
            rc_edge edge = graph->edges.items[e];
            if (places[edge.slot].length != own.length || places[edge.slot].position == own.position)
                RC_PUSH(&graph->edges, edge);
        }
        result->edge_count = (uint32_t)graph->edges.count - result->first_edge;
    }
    free(places);
}

static void add_kernel(rc_step_graph *graph, rc_run *run, rc_node node)
{
    const rc_site *site = node.site;
    const rc_operand *operands = node.event->operands;
    for (uint32_t i = 0; i < site->read_count; i++)
        if (operands[i].sketch)
            add_own_input(graph, run, node, i);
    uint32_t first = (uint32_t)graph->edges.count;
    for (uint32_t i = 0; i < site->read_count; i++) {
        uint32_t own = operands[i].sketch ? rc_step_graph_find(graph, (rc_ref){node.index, node.process, i})
                                          : RC_NO_VERTEX;
        if (own != RC_NO_VERTEX)
            RC_PUSH(&graph->edges, (rc_edge){own, i, operands[i].offset, true});
        else if (operands[i].sight != RC_IGNORED)
            add_edges(graph, run, node, i);
    }
    for (size_t i = first; i < graph->edges.count; i++) {
        rc_vertex *input = &graph->vertices.items[graph->edges.items[i].from];
        input->feeds_optimizer |= site->phase == RC_PHASE_OPTIMIZER;
        input->feeds_backward |= site->phase == RC_PHASE_BACKWARD;
    }
    uint32_t end = (uint32_t)graph->edges.count;
    bool takes_lists = site->slot_count > site->read_count + 1 && rc_operator_takes_lists(site);
    for (uint32_t i = site->read_count; i < site->slot_count; i++) {
        if (operands[i].sight == RC_IGNORED || site->slots[i].flags & RC_TENSOR_TRACE)
            continue;
        uint32_t index = add_vertex(graph, node, i, RC_VERTEX_RESULT);
        rc_vertex *result = &graph->vertices.items[index];
        result->is_of_list = takes_lists;
        result->first_edge = first;
        result->edge_count = end - first;
    }
    if (takes_lists)
        keep_own_edges(graph, site, node.index, first, end);
}

static void add_reads(rc_step_graph *graph, rc_run *run, rc_node node)
{
    /* Their writers come first, so that the tensors of a state lie side by side. */
    size_t edges = graph->edges.count;
    for (uint32_t i = 0; i < node.site->read_count; i++)
        add_edges(graph, run, node, i);
    graph->edges.count = edges;
    if (node.site->kind == RC_STATE) {
        graph->first_state = (uint32_t)graph->vertices.count;
        graph->state_count = node.site->read_count;
    }
    for (uint32_t i = 0; i < node.site->read_count; i++) {
        uint32_t view = add_view(graph, node, i, add_edges(graph, run, node, i));
        rc_vertex *vertex = &graph->vertices.items[view];
        vertex->is_state = node.site->kind == RC_STATE || node.site->flags & RC_INSPECT_WEIGHT;
        RC_EACH_EDGE (graph, vertex, edge)
            graph->vertices.items[edge->from].is_state |= vertex->is_state;
    }
}

void rc_step_graph_load(rc_step_graph *graph, rc_run *run, uint32_t process, uint64_t first, uint64_t end)
{
    graph->vertices.count = graph->edges.count = graph->state_count = 0;
    /* The first step is often much the largest, and emptying its table would slow every other. */
    rc_map_clear(&graph->by_ref);

    for (uint64_t i = first; i < end && !rc_run_is_damaged(run); i++) {
        rc_node node = rc_run_node(run, process, i);
        if (node.site->kind == RC_KERNEL)
            add_kernel(graph, run, node);
        else if (node.site->kind != RC_JOIN)
            add_reads(graph, run, node);
        rc_run_trim(run);
    }
}

void rc_step_graph_clear(rc_step_graph *graph)
{
    free(graph->vertices.items);
    free(graph->edges.items);
    free(graph->writers.items);
    rc_map_clear(&graph->by_ref);
    *graph = (rc_step_graph){0};
}

void rc_lasting_writes_find(rc_run *run, uint32_t process, rc_map *lasting)
{
    rc_map state = {0}; /* the writes in the last step's state */
    rc_ref_list writers = {0};
    uint64_t step_start = 0;
    for (uint64_t i = rc_run_first_event(run, process);
         i < rc_run_process(run, process)->events && !rc_run_is_damaged(run); i++) {
        const rc_site *site = rc_run_node(run, process, i).site;
        rc_map next = {0};
        for (uint32_t slot = 0; site->kind != RC_JOIN && slot < site->read_count; slot++) {
            rc_writers_of(run, (rc_ref){i, process, slot}, NULL, &writers);
            for (size_t j = 0; j < writers.count; j++) {
                uint64_t key = rc_ref_key(writers.items[j]);
                if (writers.items[j].event < step_start && !rc_map_find(&state, key))
                    rc_map_add(lasting, key);
                if (site->kind == RC_STATE)
                    rc_map_add(&next, key);
            }
        }
        if (site->kind == RC_STATE) {
            rc_map_clear(&state);
            state = next;
            step_start = i + 1;
        }
        rc_run_trim(run);
    }
    rc_map_clear(&state);
    free(writers.items);
}
