/* The sample starts after the first step, which also builds the model and warms it up, and takes whole steps
 * until it has read enough. */
#include "diff/profile/run_profile.h"

#include "trace/view.h"

enum {
    SAMPLE_EVENTS = 200000,
    SAMPLE_STEPS = 1000,
    LONGEST_STEP = 1000000,
    EARLY_STEPS = 32, /* in which every optimizer is expected to have had its turn */
    LISTED = 32
};

typedef struct sitting {
    rc_run *run;
    uint32_t process;
    rc_portrait *portrait;
    rc_batch_finder batch;
    rc_wait_finder waits;
    rc_map runs_of_site;
} sitting;

rc_phrase rc_slot_device(const rc_slot *slot)
{
    return slot->device == RC_HOST ? rc_words_format("cpu")
                                   : rc_words_format("cuda:%u", slot->device - RC_CUDA(0));
}

static uint64_t elements_of(const rc_slot *slot)
{
    uint64_t count = 1;
    for (uint32_t i = 0; i < slot->rank; i++)
        count *= (uint64_t)slot->sizes[i];
    return count;
}

const char *rc_portrait_mode(const rc_portrait *portrait)
{
    return !portrait->kernels                    ? NULL
           : portrait->generated                 ? "compiled"
           : portrait->bare == portrait->kernels ? "native"
                                                 : "eager";
}

static int commonest_first(const void *left, const void *right)
{
    const rc_count *a = left, *b = right;
    return a->count != b->count ? RC_ORDER(b->count, a->count) : strcmp(a->reason, b->reason);
}

/* As the front ends name state: "3" is a parameter, "3.exp_avg" its state, and "0/norm.mean" a buffer. */
static void add_optimizer(rc_portrait *portrait, const rc_site *state)
{
    rc_optimizer found = {.state = state};
    for (const rc_slot *slot = state->slots; slot < state->slots + state->slot_count; slot++) {
        const char *of = strstr(slot->label, " of ");
        if (strchr(slot->name, '/')) {
            found.buffers++;
        } else if (!of) {
            found.tensors++;
            found.parameters += elements_of(slot);
            rc_counts_add(&found.types, rc_dtype_name(slot->dtype), elements_of(slot));
        } else if (found.keeps.count < LISTED) {
            rc_strings_add_once(&found.keeps, rc_string_format("%.*s", (int)(of - slot->label), slot->label));
        }
    }
    RC_SORT(&found.types, commonest_first);
    RC_PUSH(&portrait->optimizers, found);
}

static void list_optimizers(sitting *state)
{
    rc_map met = {0};
    for (uint64_t i = 0; i < rc_run_process(state->run, state->process)->steps && i < EARLY_STEPS; i++) {
        rc_step step = rc_run_step(state->run, state->process, i);
        if (rc_map_add(&met, step.signature))
            add_optimizer(state->portrait, rc_run_site(state->run, step.site));
    }
    rc_map_clear(&met);
}

static uint64_t bytes_of(const rc_slot *slot)
{
    return slot ? elements_of(slot) * rc_dtype_size(slot->dtype) : 0;
}

static void rank_by_size(rc_portrait *portrait, rc_result_of result)
{
    for (size_t i = 0; i < RC_PORTRAIT_LARGEST && result.slot; i++) {
        rc_result_of held = portrait->largest[i];
        if (bytes_of(held.slot) == bytes_of(result.slot))
            return;
        if (bytes_of(held.slot) < bytes_of(result.slot)) {
            portrait->largest[i] = result;
            result = held;
        }
    }
}

static void add_site(rc_portrait *portrait, const rc_site *site, uint64_t runs)
{
    portrait->phases[site->phase] += runs;
    portrait->generated += site->flags & RC_OPERATOR_GENERATED ? runs : 0;
    portrait->bare += site->flags & RC_OPERATOR_LAUNCH ? runs : 0;
    portrait->graphs += site->flags & RC_OPERATOR_GRAPH ? runs : 0;
    portrait->collectives += site->flags & RC_OPERATOR_COLLECTIVE ? runs : 0;
    portrait->launches += site->launch_count * runs;
    portrait->threads = site->threads > portrait->threads ? site->threads : portrait->threads;
    for (const char *at = site->settings; *at && portrait->settings.count < LISTED; at += strspn(at, "; ")) {
        rc_strings_add_once(&portrait->settings, rc_string_format("%.*s", (int)strcspn(at, ";"), at));
        at += strcspn(at, ";");
    }
    for (uint32_t i = site->read_count; i < site->slot_count; i++) {
        const rc_slot *slot = &site->slots[i];
        if (slot->flags & (RC_TENSOR_TRACE | RC_TENSOR_WORKSPACE))
            continue;
        rc_counts_add(&portrait->types, rc_dtype_name(slot->dtype), runs);
        rc_counts_add(&portrait->devices, rc_slot_device(slot).text, runs);
        rank_by_size(portrait, (rc_result_of){site, slot});
    }
}

/* Returns how many kernels it read. */
static uint64_t read_events(sitting *state, uint64_t first, uint64_t end)
{
    uint64_t kernels = 0;
    for (uint64_t i = first; i < end && !rc_run_is_damaged(state->run); i++) {
        rc_node node = rc_run_node(state->run, state->process, i);
        if (node.site->kind == RC_KERNEL) {
            kernels++;
            ++*rc_map_at(&state->runs_of_site, node.event->site);
            state->portrait->draws += node.event->drew;
        }
        rc_batch_finder_add(&state->batch, node, state->portrait);
        rc_wait_finder_add(&state->waits, node, state->portrait);
        rc_run_trim(state->run);
    }
    return kernels;
}

/* The steps with kernels, but for the first and for what follows the last, unless there is nothing else. */
static rc_window choose_steps(sitting *state)
{
    const rc_part *part = rc_run_part_of(state->run, state->process);
    uint64_t end = part->first_step + rc_run_process(state->run, state->process)->steps;
    rc_window window = rc_part_window(part);
    window.from = window.from > part->first_step ? window.from : part->first_step;
    end += window.from == end;
    window.to = window.to < end ? window.to : end;
    if (window.from == part->first_step && window.from + 1 < window.to) {
        state->portrait->setup_kernels = rc_run_step(state->run, state->process, 0).kernels;
        window.from++;
    }
    return window;
}

static void read_sample(sitting *state)
{
    rc_portrait *portrait = state->portrait;
    rc_window window = choose_steps(state);
    uint64_t counts[SAMPLE_STEPS], events = 0, first, end;
    /* The batch is told from the weights by the state that the first steps leave. */
    for (uint64_t step = window.from; step < window.to && step - window.from < EARLY_STEPS; step++) {
        rc_run_step_events(state->run, state->process, step, &first, &end);
        if (first < end)
            rc_batch_finder_add_state(&state->batch, rc_run_node(state->run, state->process, end - 1));
        rc_run_trim(state->run);
        if ((events += end - first) >= SAMPLE_EVENTS)
            break;
    }
    portrait->first_step = window.from;
    for (events = 0; window.from + portrait->steps < window.to && portrait->steps < SAMPLE_STEPS &&
                     events < SAMPLE_EVENTS;) {
        rc_run_step_events(state->run, state->process, window.from + portrait->steps, &first, &end);
        if (end - first > LONGEST_STEP && portrait->steps)
            break;
        portrait->is_partial = end - first > LONGEST_STEP;
        events += end - first;
        counts[portrait->steps] =
            read_events(state, first, portrait->is_partial ? first + LONGEST_STEP : end);
        portrait->kernels += counts[portrait->steps++];
    }
    if (!portrait->kernels) {
        portrait->steps = 0;
        return;
    }
    rc_memory_sort(counts, portrait->steps, sizeof *counts, rc_order_uint64);
    portrait->fewest = counts[0];
    portrait->median = counts[portrait->steps / 2];
    portrait->most = counts[portrait->steps - 1];
}

static void add_sites(sitting *state)
{
    RC_ARRAY(uint64_t) sites = {0};
    for (size_t i = 0; i < state->runs_of_site.capacity; i++)
        if (state->runs_of_site.entries[i].used)
            RC_PUSH(&sites, state->runs_of_site.entries[i].key);
    RC_SORT(&sites, rc_order_uint64);
    for (size_t i = 0; i < sites.count; i++)
        add_site(state->portrait, rc_run_site(state->run, sites.items[i]),
                 rc_map_get(&state->runs_of_site, sites.items[i]));
    RC_SORT(&state->portrait->types, commonest_first);
    RC_SORT(&state->portrait->devices, commonest_first);
    free(sites.items);
}

void rc_portrait_init(rc_portrait *portrait, rc_run *run, const rc_summary *summary)
{
    *portrait = (rc_portrait){0};
    if (!rc_run_process_count(run))
        return;
    sitting state = {.run = run, .process = summary->leader, .portrait = portrait};
    portrait->rank = rc_process_rank(rc_run_process(run, state.process));
    list_optimizers(&state);
    rc_wait_finder_begin(&state.waits, run, state.process, portrait);
    read_sample(&state);
    add_sites(&state);
    rc_batch_finder_end(&state.batch, portrait);
    rc_wait_finder_end(&state.waits, portrait);
    rc_map_clear(&state.runs_of_site);
}

void rc_portrait_clear(rc_portrait *portrait)
{
    for (size_t i = 0; i < portrait->optimizers.count; i++) {
        rc_counts_clear(&portrait->optimizers.items[i].types);
        rc_strings_clear(&portrait->optimizers.items[i].keeps);
    }
    rc_counts_clear(&portrait->types);
    rc_counts_clear(&portrait->devices);
    rc_strings_clear(&portrait->settings);
    free(portrait->optimizers.items);
    free(portrait->batch.items);
    free(portrait->waits.items);
    *portrait = (rc_portrait){0};
}
