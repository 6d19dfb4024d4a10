#include "record/collect/flow_inside.h"

#include <inttypes.h>

rc_flow *rc_flow_new(rc_writer *writer, rc_sites *sites)
{
    rc_flow *flow = rc_memory_new(1, sizeof *flow);
    flow->writer = writer;
    flow->sites = sites;
    flow->process = rc_writer_add_process(writer);
    flow->manifest = rc_writer_process(writer, flow->process);
    return flow;
}

uint32_t rc_flow_process(const rc_flow *flow)
{
    return flow->process;
}

void rc_flow_log_files(rc_flow *flow, rc_file_log *files)
{
    flow->files = files;
}

void rc_flow_add_file(rc_flow *flow, const char *path, rc_file_use use)
{
    if (flow->files)
        rc_file_log_open(flow->files, path, use, rc_process_is_loader(flow->manifest));
}

void rc_flow_inherit(rc_flow *flow, rc_flow *parent, uint64_t last)
{
    flow->parent = parent;
    flow->inherited = last;
}

/* Stores an outcome's event with nothing but its site, which takes almost no room. */
static void store_bare(rc_flow *flow, const rc_known_site *known, rc_event *event)
{
    uint64_t *zeros = rc_memory_new(known->site->scalar_count, sizeof *zeros);
    for (uint32_t i = 0; i < known->site->slot_count; i++)
        event->operands[i] = (rc_operand){.sight = RC_DEFERRED};
    rc_writer_add_event(flow->writer, flow->process,
                        &(rc_event){.step = event->step,
                                    .site = known->id,
                                    .thread = event->thread,
                                    .operand_count = known->site->slot_count,
                                    .scalar_count = known->site->scalar_count,
                                    .operands = event->operands,
                                    .scalars = zeros});
    free(zeros);
}

static void store_action(rc_flow *flow, const rc_event *event)
{
    uint64_t numbers[2] = {0, 0};
    for (uint32_t i = 0; i < RC_COUNT(numbers) && i < event->scalar_count; i++)
        numbers[i] = event->scalars[i];
    rc_writer_add_action(flow->writer, flow->process,
                         &(rc_action){.event = flow->manifest->events,
                                      .step = event->step,
                                      .site = event->site,
                                      .value = event->operand_count ? event->operands[0].buffer : numbers[0],
                                      .other = numbers[1]});
}

void rc_flow_add_tick(rc_flow *flow, const rc_tick *tick)
{
    if (!flow->timeline)
        flow->timeline = rc_timeline_new(flow->writer, flow->process);
    rc_timeline_add_tick(flow->timeline, tick);
}

void rc_flow_add(rc_flow *flow, const rc_known_site *known, rc_event *event)
{
    const rc_site *site = known->site;
    flow->last_kernel = site->kind == RC_KERNEL ? site : flow->last_kernel;
    if (flow->timeline)
        event->duration = rc_timeline_add_event(flow->timeline, known, event);
    event->site = known->id;
    event->step = rc_flow_step(flow);
    if (site->kind == RC_INSPECT && site->flags & RC_INSPECT_ACTION) {
        store_action(flow, event);
        return;
    }
    rc_trainings_begin_event(flow);
    if (site->flags & RC_OPERATOR_OUTLINE) {
        rc_buffers_outline(&flow->buffers, site, event, event->step);
        rc_non_finite_follow(flow, site, event);
        rc_history_add(flow, known, event);
        flow->manifest->outlined += site->kind == RC_KERNEL;
        return;
    }
    bool only_reads = site->kind == RC_STATE || site->kind == RC_READBACK || site->kind == RC_INSPECT;
    bool bare = only_reads && !rc_flow_is_in_window(flow), needed = true;
    rc_edges_add(flow, known, event, !bare);
    if (site->kind == RC_KERNEL) {
        flow->manifest->kernels++;
        flow->step.kernels++;
    } else if (site->kind == RC_STATE) {
        rc_trainings_add_step(flow, site, event);
        rc_steps_add(flow, known, event);
    } else if (site->kind == RC_READBACK) {
        needed = rc_outcomes_add_readback(flow, known, event) || !bare;
    } else if (site->kind == RC_INSPECT) {
        needed = rc_outcomes_add_inspection(flow, known, event);
    }
    rc_non_finite_follow(flow, site, event);
    rc_history_add(flow, known, event);
    /* Without --measure, an outcome's sketch has only served to count its NaNs and infinities. */
    for (uint32_t i = 0; i < site->read_count && !rc_writer_part(flow->writer)->measured; i++)
        event->operands[i].sketch = NULL;
    if (needed && !bare)
        rc_writer_add_event(flow->writer, flow->process, event);
    else if (needed)
        store_bare(flow, site->kind == RC_STATE ? rc_sites_add_bare_state(flow->sites, site->name) : known,
                   event);
}

void rc_flow_note_last_kernel(rc_flow *flow)
{
    const rc_site *site = flow->last_kernel;
    if (!site)
        return;
    char *text = rc_string_copy(site->name);
    if (site->line_count) {
        const char *file = site->lines[0].file, *slash = strrchr(file, '/');
        rc_string_append(&text, " at %s:%" PRIu32, slash ? slash + 1 : file, site->lines[0].number);
    }
    free(flow->manifest->last_kernel);
    rc_writer_process(flow->writer, flow->process)->last_kernel = text;
    flow->last_kernel = NULL;
}

void rc_flow_free_buffer(rc_flow *flow, uint64_t serial)
{
    const rc_buffer *buffer = rc_buffers_find(&flow->buffers, serial);
    if (buffer && buffer->parameter)
        rc_unread_results_add_freed(flow, buffer);
    rc_buffers_remove(&flow->buffers, serial);
}

void rc_flow_end(rc_flow *flow, bool ended)
{
    rc_flow_note_last_kernel(flow);
    rc_outcomes_flush(flow);
    if (ended)
        rc_unread_results_add_live(flow);
    rc_trainings_end(flow);
    rc_timeline_end(flow->timeline);
    rc_writer_end_process(flow->writer, flow->process);
    rc_buffers_clear(&flow->buffers);
    rc_map_clear(&flow->saves);
    free(flow->writers.items);
    free(flow->writer_kinds.items);
    free(flow);
}
