/* Operator scopes. A scope builds two things as it goes: the encoding of its site, whose hash is the site's
 * key, and its event. The site is sent only the first time that its key comes up. */
#include "record/guest/capture.h"
#include "record/guest/channel.h"
#include "record/guest/device.h"
#include "record/guest/libraries.h"
#include "record/guest/openings.h"
#include "record/guest/operands.h"
#include "record/guest/outline.h"
#include "record/guest/places.h"
#include "record/guest/timer.h"
#include "trace/hash.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct scope {
    uint32_t thread, place, launches;
    bool outlined;
    void *stream;
    rc_opening *opening; /* if there is one, `site` holds only what comes after it */
    rc_bytes site, operands, scalars;
    rc_bytes trace_slots, trace_operands; /* kept apart, to come after the operator's own writes */
    rc_openings openings;
    rc_operand_scratch scratch;
    rc_bytes spare; /* for joining the opening to the rest */
} scope;

static _Thread_local struct {
    scope *scope;
    uint32_t depth, pauses;
    bool open; /* the outermost scope is being recorded */
} here;

static pthread_key_t scope_key;
static pthread_once_t scope_key_once = PTHREAD_ONCE_INIT;

static void free_scope(void *pointer)
{
    scope *gone = pointer;
    rc_bytes_clear(&gone->site);
    rc_bytes_clear(&gone->operands);
    rc_bytes_clear(&gone->scalars);
    rc_bytes_clear(&gone->trace_slots);
    rc_bytes_clear(&gone->trace_operands);
    rc_bytes_clear(&gone->scratch.views);
    rc_bytes_clear(&gone->scratch.owners);
    rc_bytes_clear(&gone->spare);
    rc_openings_clear(&gone->openings);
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
    if (here.pauses && !--here.pauses && rc_timed)
        rc_timer_set_paused(false);
}

bool rc_scope_is_open(void)
{
    return here.depth > 0;
}

static void add_operands(scope *current, const rc_tensor *tensors, size_t count, const rc_scalar *scalars,
                         size_t scalar_count)
{
    for (size_t i = 0; scalars && i < scalar_count && !current->outlined; i++)
        rc_bytes_put(&current->scalars, &scalars[i].value, sizeof(uint64_t));
    size_t size = count * sizeof(rc_record_operand);
    if (!tensors || !count || !rc_bytes_reserve(&current->operands, size))
        return;
    rc_record_operand *records = (rc_record_operand *)(current->operands.data + current->operands.size);
    if (current->outlined)
        rc_operands_defer(records, tensors, count);
    else
        rc_operands_digest(records, tensors, count, current->stream, &current->scratch);
    current->operands.size += size;
}

static void encode_operands(scope *current, const rc_tensor *tensors, size_t count, const rc_scalar *scalars,
                            size_t scalar_count, bool written)
{
    for (size_t i = 0; scalars && i < scalar_count && !current->outlined; i++)
        rc_site_put_scalar(&current->site, &scalars[i]);
    for (size_t i = 0; tensors && i < count; i++)
        (current->outlined ? rc_outline_put_slot : rc_site_put_slot)(&current->site, &tensors[i], written);
}

__attribute__((noinline)) static void encode_opening(scope *current, const rc_operator *op)
{
    (current->outlined ? rc_outline_put_operator : rc_site_put_operator)(&current->site, op);
    encode_operands(current, op->reads, op->read_count, op->scalars, op->scalar_count, false);
}

static rc_opening *recall_opening(scope *current, const rc_operator *op)
{
    uint64_t fingerprint = rc_opening_fingerprint(op, current->outlined);
    rc_opening *opening = rc_openings_find(&current->openings, fingerprint);
    if (!opening) {
        encode_opening(current, op);
        if ((opening = rc_openings_add(&current->openings, fingerprint, &current->site)))
            current->site.size = 0;
    }
    return opening;
}

static void break_recording(void)
{
    rc_channel_lock();
    rc_channel_break();
    rc_channel_unlock();
}

__attribute__((noinline)) static void begin(const rc_operator *op, bool lasting)
{
    if (here.depth++ || !op || !rc_recording())
        return;
    int saved = errno;
    scope *current = thread_scope();
    if (current) {
        if (rc_timed)
            rc_timer_stop();
        here.open = true;
        current->place = op->place;
        current->stream = op->stream;
        current->site.size = current->operands.size = current->scalars.size = 0;
        current->trace_slots.size = current->trace_operands.size = current->launches = 0;
        current->outlined = rc_outline_applies(op);
        current->opening = lasting ? recall_opening(current, op) : NULL;
        if (!lasting)
            encode_opening(current, op);
        rc_flight_take_off(current->thread, op, current->opening ? &current->opening->label : NULL);
        add_operands(current, op->reads, op->read_count, op->scalars, op->scalar_count);
        if (!current->outlined && current->operands.size == op->read_count * sizeof(rc_record_operand))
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
        rc_site_put_variant(&here.scope->site, variant);
}

void rc_scope_add_launch(const rc_launch *launch)
{
    if (!here.open || here.pauses)
        return;
    (here.scope->outlined ? rc_outline_put_launch : rc_site_put_launch)(&here.scope->site, launch);
    here.scope->launches++;
}

void rc_scope_add_trace(const rc_tensor *tensors, size_t count, void *stream)
{
    scope *current = here.scope;
    size_t size = count * sizeof(rc_record_operand);
    if (!here.open || current->outlined || !count || !rc_bytes_reserve(&current->trace_operands, size))
        return;
    rc_record_operand *records =
        (rc_record_operand *)(current->trace_operands.data + current->trace_operands.size);
    rc_operands_digest(records, tensors, count, stream, &current->scratch);
    current->trace_operands.size += size;
    for (size_t i = 0; i < count; i++) {
        char name[96];
        snprintf(name, sizeof name, "launch %u, %s", current->launches, tensors[i].name);
        rc_tensor slot = tensors[i];
        slot.name = name;
        slot.flags = RC_TENSOR_TRACE | RC_TENSOR_SECONDARY;
        rc_site_put_slot(&current->trace_slots, &slot, true);
        records[i].buffer = 0;
    }
}

/* Completes the site, and returns its key. */
__attribute__((noinline)) static uint64_t send_site(scope *current, const rc_result *result)
{
    if (current->opening) {
        rc_bytes rest = current->site;
        current->site = current->spare;
        current->spare = rest;
        current->site.size = 0;
        current->site.failed |= rest.failed;
        rc_openings_put_encoding(&current->openings, current->opening, &current->site);
        rc_bytes_put(&current->site, rest.data, rest.size);
    }
    if (result)
        encode_operands(current, result->writes, result->write_count, result->scalars, result->scalar_count,
                        true);
    rc_bytes_put(&current->site, current->trace_slots.data, current->trace_slots.size);
    const rc_interned_place *place = rc_place_find(current->place);
    uint64_t key = rc_hash_mix(rc_hash_bytes(current->site.data, current->site.size), place ? place->key : 0);

    rc_channel_lock();
    bool is_new = rc_channel_first_use(key);
    if (is_new && place)
        rc_bytes_put(&current->site, place->encoding, place->size);
    if (current->site.failed)
        rc_channel_break();
    if (is_new)
        rc_channel_write(RC_RECORD_SITE, &key, sizeof key, current->site.data, current->site.size);
    rc_channel_unlock();
    return key;
}

/* The key of the scope's site, which the collector then knows. */
static uint64_t close_site(scope *current, const rc_result *result)
{
    rc_opening *opening = current->opening;
    if (!opening || current->trace_slots.size)
        return send_site(current, result);
    uint64_t rest = current->site.size ? rc_hash_bytes(current->site.data, current->site.size) : 0;
    uint64_t closing = rc_closing_fingerprint(rest + rc_channel_forks(), result, current->outlined);
    if (opening->closing != closing) {
        opening->site = send_site(current, result);
        opening->closing = closing;
    }
    return opening->site;
}

static void send(scope *current, const rc_result *result)
{
    const rc_draw *draw = result ? result->draw : NULL;
    rc_record_event event = {
        .site = close_site(current, result), .thread = current->thread, .drew = draw != NULL};
    if (draw)
        event.draw = *draw;
    rc_bytes_put(&current->operands, current->trace_operands.data, current->trace_operands.size);
    rc_bytes_put(&current->operands, current->scalars.data, current->scalars.size);

    rc_channel_lock();
    if (current->site.failed || current->trace_slots.failed || current->operands.failed ||
        current->scalars.failed)
        rc_channel_break();
    if (rc_timed)
        rc_timer_write();
    rc_channel_write(RC_RECORD_EVENT, &event, sizeof event, current->operands.data, current->operands.size);
    rc_channel_unlock();
}

void rc_scope_cancel(void)
{
    if (!here.depth || --here.depth || !here.open)
        return;
    here.open = false;
    rc_flight_land(here.scope->thread);
    rc_capture_leave();
    if (rc_timed)
        rc_timer_leave_kernel();
}

void rc_scope_end(const rc_result *result)
{
    if (here.depth == 1 && here.open) {
        int saved = errno;
        if (rc_timed)
            rc_timer_end_kernel(result);
        if (result)
            add_operands(here.scope, result->writes, result->write_count, result->scalars,
                         result->scalar_count);
        send(here.scope, result);
        errno = saved;
    }
    rc_scope_cancel();
}

static void mark_step(const char *optimizer, uint64_t signature, const rc_tensor *state, size_t count,
                      void *stream, bool lasting)
{
    static atomic_flag libraries_noted = ATOMIC_FLAG_INIT;
    if (!rc_recording())
        return;
    if (here.depth) {
        rc_unseen_add("a step that ended inside an operator");
        return;
    }
    int saved = errno;
    rc_operator op = {
        .name = optimizer, .kind = RC_STATE, .stream = stream, .reads = state, .read_count = count};
    begin(&op, lasting);
    if (here.open)
        rc_site_put_signature(&here.scope->site, signature);
    rc_scope_end(NULL);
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
