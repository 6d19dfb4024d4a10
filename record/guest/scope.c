/* Operator scopes. Each builds two things as it goes: its site and its event. */
#include "record/guest/scope.h"
#include "record/guest/capture.h"
#include "record/guest/channel.h"
#include "record/guest/device.h"
#include "record/guest/graph_launch.h"
#include "record/guest/inheritance.h"
#include "record/guest/libraries.h"
#include "record/guest/operands.h"
#include "record/guest/outline.h"
#include "record/guest/site_builder.h"
#include "record/guest/timer.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct scope {
    uint32_t thread, launches;
    rc_bytes operands, scalars;
    rc_bytes trace_operands; /* kept apart, to come after the operator's own writes */
    rc_operand_scratch scratch;
    rc_site_builder site;
} scope;

static _Thread_local struct {
    scope *scope;
    uint32_t depth, pauses;
    bool open;             /* the outermost scope is being recorded */
    rc_saved_scope *saved; /* or else it is being saved for a graph */
} here;

static pthread_key_t scope_key;
static pthread_once_t scope_key_once = PTHREAD_ONCE_INIT;

static void free_scope(void *pointer)
{
    scope *gone = pointer;
    rc_site_builder_clear(&gone->site);
    rc_bytes_clear(&gone->operands);
    rc_bytes_clear(&gone->scalars);
    rc_bytes_clear(&gone->trace_operands);
    rc_bytes_clear(&gone->scratch.views);
    rc_bytes_clear(&gone->scratch.owners);
    rc_bytes_clear(&gone->scratch.sketches);
    free(gone->scratch.cache);
    free(gone);
    here.scope = NULL;
}

static void make_scope_key(void)
{
    pthread_key_create(&scope_key, free_scope);
}

static scope *thread_scope(void)
{
    static _Atomic uint32_t threads;
    if (!here.scope && (here.scope = calloc(1, sizeof *here.scope))) {
        here.scope->thread = threads++;
        pthread_once(&scope_key_once, make_scope_key);
        pthread_setspecific(scope_key, here.scope);
    }
    return here.scope;
}

bool rc_recording(void)
{
    return rc_channel_active() && !here.pauses;
}

void rc_pause(void)
{
    if (!here.pauses++ && rc_timed)
        rc_timer_set_paused(true);
}

void rc_resume(void)
{
    rc_inheritance_forget_all();
    if (here.pauses && !--here.pauses && rc_timed)
        rc_timer_set_paused(false);
}

bool rc_scope_is_open(void)
{
    return here.depth > 0;
}

static void add_operands(scope *current, rc_operand_role role, const rc_tensor *tensors, size_t count,
                         const rc_scalar *scalars, size_t scalar_count)
{
    for (size_t i = 0; scalars && i < scalar_count; i++)
        if (!current->site.outlined || rc_outline_keep_scalar(&current->site.items, &scalars[i]))
            rc_bytes_put(&current->scalars, &scalars[i].value, sizeof(uint64_t));
    size_t size = count * sizeof(rc_record_operand);
    if (!tensors || !count || !rc_bytes_reserve(&current->operands, size))
        return;
    rc_record_operand *records = (rc_record_operand *)(current->operands.data + current->operands.size);
    if (current->site.outlined)
        rc_operands_defer(records, tensors, count, role, &current->scratch);
    else
        rc_operands_digest(records, tensors, count, role, &current->scratch);
    current->operands.size += size;
}

static void break_recording(void)
{
    rc_channel_lock();
    rc_channel_break();
    rc_channel_unlock();
}

__attribute__((noinline)) static void begin_saving(const rc_operator *op, bool lasting)
{
    if ((here.saved = rc_saved_scope_new(op, lasting)) && !here.saved->failed)
        rc_device()->begin_captured(here.saved);
    else
        break_recording();
}

__attribute__((noinline)) static void end_saving(const rc_result *result, bool cancelled)
{
    int saved = errno;
    rc_saved_scope *kept = here.saved;
    here.saved = NULL;
    if (result)
        rc_saved_scope_set_result(kept, result);
    if (kept->failed || kept->launches.failed || kept->buffers.failed) {
        break_recording();
        cancelled = true;
    }
    rc_device()->end_captured(cancelled ? NULL : kept);
    if (cancelled)
        rc_saved_scope_free(kept);
    errno = saved;
}

__attribute__((noinline)) static void begin(const rc_operator *op, bool lasting)
{
    if (here.depth++ || !op || !rc_recording())
        return;
    int saved = errno;
    rc_operator in_graph;
    if (rc_is_in_graph) {
        in_graph = *op;
        in_graph.flags |= RC_OPERATOR_IN_GRAPH;
        op = &in_graph;
    }
    scope *current = thread_scope();
    if (op->stream && !rc_is_in_graph && rc_device_is_capturing(op->stream)) {
        begin_saving(op, lasting);
    } else if (current) {
        if (rc_timed)
            rc_timer_stop();
        here.open = true;
        current->scratch.stream = op->stream;
        current->scratch.kind = op->kind;
        current->scratch.is_collective = op->flags & RC_OPERATOR_COLLECTIVE;
        current->scratch.maker = op->read_count ? (uint64_t)op->place << 32 | op->read_count : 0;
        current->operands.size = current->scalars.size = current->trace_operands.size = current->launches = 0;
        current->scratch.sketches.size = 0;
        rc_site_builder_open(&current->site, op, lasting);
        rc_in_flight_set(current->thread, op, current->site.cached ? &current->site.cached->label : NULL);
        add_operands(current, rc_sketches_role_of_reads(op), op->reads, op->read_count, op->scalars,
                     op->scalar_count);
        if (!current->site.outlined && current->operands.size == op->read_count * sizeof(rc_record_operand))
            rc_capture_consider(op, (const rc_record_operand *)current->operands.data);
        if (rc_timed)
            rc_timer_begin_kernel(op);
    } else {
        break_recording();
    }
    errno = saved;
}

void rc_scope_begin(const rc_operator *op)
{
    begin(op, false);
}

void rc_scope_begin_lasting(const rc_operator *op)
{
    begin(op, true);
}

void rc_scope_set_variant(const char *variant)
{
    if (here.open && here.depth == 1)
        rc_site_put_variant(&here.scope->site.items, variant);
    else if (here.saved && here.depth == 1)
        rc_saved_scope_set_variant(here.saved, variant);
}

void rc_scope_add_launch(const rc_launch *launch)
{
    if (here.saved && !here.pauses)
        rc_bytes_put(&here.saved->launches, launch, sizeof *launch);
    if (!here.open || here.pauses)
        return;
    (here.scope->site.outlined ? rc_outline_put_launch : rc_site_put_launch)(&here.scope->site.items, launch);
    here.scope->launches++;
}

void rc_scope_add_trace(const rc_tensor *tensors, size_t count, void *stream)
{
    scope *current = here.scope;
    size_t size = count * sizeof(rc_record_operand);
    if (!here.open || current->site.outlined || !count || !rc_bytes_reserve(&current->trace_operands, size))
        return;
    rc_record_operand *records =
        (rc_record_operand *)(current->trace_operands.data + current->trace_operands.size);
    void *own_stream = current->scratch.stream;
    current->scratch.stream = stream;
    rc_operands_digest(records, tensors, count, RC_ROLE_TRACE, &current->scratch);
    current->scratch.stream = own_stream;
    current->trace_operands.size += size;
    for (size_t i = 0; i < count; i++) {
        char name[96];
        snprintf(name, sizeof name, "launch %u, %s", current->launches, tensors[i].name);
        rc_tensor slot = tensors[i];
        slot.name = name;
        slot.flags = RC_TENSOR_TRACE | RC_TENSOR_SECONDARY;
        rc_site_put_slot(&current->site.trace_slots, &slot, true);
        records[i].buffer = 0;
    }
}

static void send(scope *current, const rc_result *result)
{
    const rc_draw *draw = result ? result->draw : NULL;
    rc_record_event event = {.site = rc_site_builder_close(&current->site, result),
                             .thread = current->thread,
                             .drew = draw != NULL};
    if (draw)
        event.draw = *draw;
    rc_bytes_put(&current->operands, current->trace_operands.data, current->trace_operands.size);
    rc_bytes_put(&current->operands, current->scalars.data, current->scalars.size);
    rc_bytes_put(&current->operands, current->scratch.sketches.data, current->scratch.sketches.size);
    rc_channel_lock();
    if (current->site.items.failed || current->site.trace_slots.failed || current->operands.failed ||
        current->scalars.failed || current->scratch.sketches.failed)
        rc_channel_break();
    if (rc_timed)
        rc_timer_write();
    rc_channel_write(RC_RECORD_EVENT, &event, sizeof event, current->operands.data, current->operands.size);
    rc_channel_unlock();
}

static void leave(const rc_result *result)
{
    if (!here.depth || --here.depth || !here.open)
        return;
    here.open = false;
    rc_in_flight_clear(here.scope->thread);
    rc_capture_leave(result);
    if (rc_timed)
        rc_timer_leave_kernel();
}

void rc_scope_cancel(void)
{
    if (here.depth == 1 && here.saved)
        end_saving(NULL, true);
    /* An operator that failed may have changed some of its arguments. */
    if (here.depth == 1 && here.open) {
        const rc_bytes *reads = &here.scope->operands;
        for (size_t i = 0; i < reads->size / sizeof(rc_record_operand); i++)
            rc_buffer_note_write(((const rc_record_operand *)reads->data)[i].buffer);
    }
    leave(NULL);
}

void rc_scope_end(const rc_result *result)
{
    if (here.depth == 1 && here.open) {
        int saved = errno;
        if (rc_timed)
            rc_timer_end_kernel(result);
        if (result)
            add_operands(here.scope, RC_ROLE_WRITE, result->writes, result->write_count, result->scalars,
                         result->scalar_count);
        send(here.scope, result);
        errno = saved;
    } else if (here.depth == 1 && here.saved) {
        end_saving(result, false);
    } else if (result && result->writes && !here.saved) {
        for (size_t i = 0; i < result->write_count; i++)
            rc_buffer_note_write(result->writes[i].buffer);
    }
    leave(result);
}

static void mark_step(const char *optimizer, uint64_t signature, const rc_tensor *state, size_t count,
                      void *stream, bool lasting)
{
    static atomic_flag libraries_noted = ATOMIC_FLAG_INIT;
    if (!rc_recording())
        return;
    if (here.depth) {
        rc_fact_set("process.missed", "a step that ended inside an operator");
        rc_unseen_add("a step that ended inside an operator");
        return;
    }
    int saved = errno;
    rc_operator op = {
        .name = optimizer, .kind = RC_STATE, .stream = stream, .reads = state, .read_count = count};
    begin(&op, lasting);
    if (here.open)
        rc_site_put_signature(&here.scope->site.items, signature);
    bool is_saved = here.saved != NULL;
    if (is_saved)
        here.saved->signature = signature;
    rc_scope_end(NULL);
    if (!is_saved)
        rc_outline_count_step();
    if (!atomic_flag_test_and_set(&libraries_noted))
        rc_libraries_note(); /* now as well as at the end, which a killed run never reaches */
    errno = saved;
}

void rc_step_mark(const char *optimizer, uint64_t signature, const rc_tensor *state, size_t count,
                  void *stream)
{
    mark_step(optimizer, signature, state, count, stream, false);
}

void rc_step_mark_lasting(const char *optimizer, uint64_t signature, const rc_tensor *state, size_t count,
                          void *stream)
{
    mark_step(optimizer, signature, state, count, stream, true);
}
