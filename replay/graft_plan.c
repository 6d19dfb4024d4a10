#include "replay/graft_plan.h"

#include "base/table.h"
#include "replay/capture.h"
#include "store/trainings.h"
#include "trace/plan.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define LEAST_SLACK 1e-4 /* the share by which a norm may differ in a rerun, which may race */

typedef struct task {
    rc_ref at;
    uint32_t value;
} task;

/* Counts the calls of each form since the start of a step, as the guest does. */
typedef struct counter {
    rc_map calls;
    uint32_t process;
    uint64_t step, next;
    bool has_started;
} counter;

static int by_time(const void *left, const void *right)
{
    const task *a = left, *b = right;
    return a->at.process != b->at.process ? RC_ORDER(a->at.process, b->at.process)
           : a->at.event != b->at.event   ? RC_ORDER(a->at.event, b->at.event)
                                          : RC_ORDER(a->value, b->value);
}

/* Events have to come in order, each once. */
static uint64_t identify(counter *state, rc_run *run, rc_ref at)
{
    run = rc_run_whole(run);
    uint64_t step = rc_capture_steps_before(run, at), form = 0;
    if (!state->has_started || at.process != state->process || step != state->step) {
        rc_map_clear(&state->calls);
        *state = (counter){.process = at.process,
                           .step = step,
                           .next = step ? rc_run_step(run, at.process, step - 1).event + 1 : 0,
                           .has_started = true};
    }
    for (; state->next <= at.event; state->next++) {
        form = rc_form_of_site(rc_run_node(run, at.process, state->next).site);
        ++*rc_map_at(&state->calls, form);
        rc_run_trim(run);
    }
    return rc_plan_call(step, form, rc_map_get(&state->calls, form) - 1);
}

static void add_numbers(cJSON *object, const char *name, const int64_t *numbers, uint32_t count)
{
    cJSON *array = cJSON_AddArrayToObject(object, name);
    for (uint32_t i = 0; i < count; i++)
        cJSON_AddItemToArray(array, cJSON_CreateNumber((double)numbers[i]));
}

static void add_inputs(cJSON *item, const rc_graft_plan *plan, const rc_graft_value *value)
{
    cJSON *inputs = cJSON_AddArrayToObject(item, "inputs");
    for (uint32_t i = 0; value->is_computed && i < value->input_count; i++) {
        const rc_graft_input *input = &plan->inputs.items[value->first_input + i];
        cJSON_AddItemToArray(inputs, cJSON_CreateIntArray((int[]){(int)input->slot, (int)input->value}, 2));
    }
}

static void add_layouts(cJSON *document, const rc_graft_plan *plan)
{
    cJSON *layouts = cJSON_AddArrayToObject(document, "layouts");
    for (size_t i = 0; i < plan->values.count; i++) {
        const rc_graft_value *value = &plan->values.items[i];
        cJSON *item = cJSON_CreateObject();
        cJSON_AddNumberToObject(item, "dtype", value->slot->dtype);
        cJSON_AddNumberToObject(item, "offset", (double)value->offset);
        add_numbers(item, "sizes", value->slot->sizes, value->slot->rank);
        add_numbers(item, "strides", value->slot->strides, value->slot->rank);
        cJSON_AddBoolToObject(item, "grafted", value->is_grafted);
        cJSON_AddBoolToObject(item, "computed", value->is_computed);
        cJSON_AddNumberToObject(item, "gap", value->gap);
        cJSON_AddNumberToObject(item, "order", (double)value->at.event);
        cJSON_AddItemToArray(layouts, item);
    }
}

static void add_task(rc_graft_orders *orders, cJSON *tasks, const rc_graft_plan *plan, const task *one,
                     const rc_site *site, bool computes)
{
    const rc_graft_value *value = &plan->values.items[one->value];
    const rc_slot *slot = &site->slots[one->at.operand];
    double gap = value->is_target ? fmin(value->gap, value->expected) : value->gap;
    uint32_t output = 0;
    for (uint32_t i = site->read_count; i < one->at.operand; i++)
        output += !(site->slots[i].flags & RC_TENSOR_WORKSPACE);
    cJSON *item = cJSON_CreateObject();
    cJSON_AddItemToArray(tasks, item);
    cJSON_AddNumberToObject(item, "value", one->value);
    cJSON_AddBoolToObject(item, "written", slot->written);
    cJSON_AddNumberToObject(item, "slot", one->at.operand - (slot->written ? site->read_count : 0));
    cJSON_AddNumberToObject(item, "output", output);
    cJSON_AddNumberToObject(item, "norm", value->norms[!computes]);
    cJSON_AddNumberToObject(item, "other_norm", value->norms[computes]);
    cJSON_AddNumberToObject(item, "slack", LEAST_SLACK + 4 * (gap + value->noise));
    cJSON_AddNumberToObject(item, "noise", value->noise);
    cJSON_AddBoolToObject(item, "target", value->is_target);
    cJSON_AddBoolToObject(item, "rows", value->is_by_rows);
    if (computes)
        add_inputs(item, plan, value);
    else
        orders->bytes += (double)slot->span;
}

rc_graft_orders rc_graft_orders_make(const rc_graft_plan *plan, rc_run *run, bool computes)
{
    RC_ARRAY(task) tasks = {0};
    for (uint32_t i = 0; i < plan->values.count; i++) {
        const rc_graft_value *value = &plan->values.items[i];
        if (value->is_by_rows || (computes ? value->is_computed : value->is_grafted || value->is_target))
            RC_PUSH(&tasks, (task){computes ? value->at : value->partner, i});
    }
    RC_SORT(&tasks, by_time);
    rc_graft_orders orders = {.document = cJSON_CreateObject()};
    cJSON *calls = cJSON_AddArrayToObject(orders.document, "calls"), *list = NULL;
    cJSON_AddBoolToObject(orders.document, "computes", computes);
    if (computes)
        add_layouts(orders.document, plan);
    counter state = {0};
    for (size_t i = 0; i < tasks.count && !rc_run_is_damaged(run); i++) {
        rc_ref at = tasks.items[i].at;
        if (!i || at.event != tasks.items[i - 1].at.event || at.process != tasks.items[i - 1].at.process) {
            RC_PUSH(&orders.calls, identify(&state, run, at));
            cJSON *call = cJSON_CreateObject();
            cJSON_AddItemToArray(calls, call);
            cJSON_AddStringToObject(
                call, "key", rc_words_format("%" PRIu64, orders.calls.items[orders.calls.count - 1]).text);
            cJSON_AddNumberToObject(call, "rank", (double)rc_process_rank(rc_run_process(run, at.process)));
            list = cJSON_AddArrayToObject(call, "tasks");
        }
        if (state.step >= orders.last_step) {
            orders.last = at;
            orders.last_step = state.step;
        }
        add_task(&orders, list, plan, &tasks.items[i], rc_run_follow(run, &at).site, computes);
    }
    rc_map_clear(&state.calls);
    free(tasks.items);
    return orders;
}

void rc_graft_orders_clear(rc_graft_orders *orders)
{
    cJSON_Delete(orders->document);
    free(orders->calls.items);
    *orders = (rc_graft_orders){0};
}
