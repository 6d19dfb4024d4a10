/* The sample starts after the first step, which also builds the model and warms it up, and takes whole steps
 * until it has read enough. */
#include "diff/profile/run_profile.h"

#include "store/state_slot.h"
#include "trace/view.h"

enum {
    SAMPLE_EVENTS = 200000, /* this and the next end the sample, so that `show` is quick on a long run */
    SAMPLE_STEPS = 1000,
    LONGEST_STEP = 1000000, /* in events; a run without steps is one step, and only its start is read */
    EARLY_STEPS = 32,       /* in which every optimizer is expected to have had its turn */
    LISTED = 32             /* settings, and kinds of optimizer state, so that the profile stays readable */
};

typedef struct sitting {
    rc_run *run;
    uint32_t process;
    rc_run_profile *profile;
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

const char *rc_run_profile_mode(const rc_run_profile *profile)
{
    return !profile->kernels                   ? NULL
           : profile->generated                ? "compiled"
           : profile->bare == profile->kernels ? "native"
                                               : "eager";
}

static int commonest_first(const void *left, const void *right)
{
    const rc_count *a = left, *b = right;
    return a->count != b->count ? RC_ORDER(b->count, a->count) : strcmp(a->reason, b->reason);
}

static void add_optimizer(rc_run_profile *profile, const rc_site *state)
{
    rc_optimizer found = {.state = state};
    for (const rc_slot *slot = state->slots; slot < state->slots + state->slot_count; slot++) {
        rc_state_slot held = rc_state_slot_read(slot);
        if (held.role == RC_STATE_BUFFER) {
            found.buffers++;
        } else if (held.role == RC_STATE_PARAMETER) {
            found.tensors++;
            found.parameters += elements_of(slot);
            rc_counts_add(&found.types, rc_dtype_name(slot->dtype), elements_of(slot));
        } else if (found.keeps.count < LISTED) {
            rc_strings_add_once(&found.keeps, rc_string_format("%.*s", (int)held.kind_length, held.kind));
        }
    }
    RC_SORT(&found.types, commonest_first);
    RC_PUSH(&profile->optimizers, found);
}

static void list_optimizers(sitting *state)
{
    rc_map met = {0};
    for (uint64_t i = 0; i < rc_run_process(state->run, state->process)->steps && i < EARLY_STEPS; i++) {
        rc_step step = rc_run_step(state->run, state->process, i);
        if (rc_map_add(&met, step.signature))
            add_optimizer(state->profile, rc_run_site(state->run, step.site));
    }
    rc_map_clear(&met);
}

static uint64_t bytes_of(const rc_slot *slot)
{
    return slot ? elements_of(slot) * rc_dtype_size(slot->dtype) : 0;
}

static void rank_by_size(rc_run_profile *profile, rc_result_of result)
{
    for (size_t i = 0; i < RC_RUN_PROFILE_LARGEST && result.slot; i++) {
        rc_result_of held = profile->largest[i];
        if (bytes_of(held.slot) == bytes_of(result.slot))
            return;
        if (bytes_of(held.slot) < bytes_of(result.slot)) {
            profile->largest[i] = result;
            result = held;
        }
    }
}

static void add_site(rc_run_profile *profile, const rc_site *site, uint64_t runs)
{
    profile->phases[site->phase] += runs;
    profile->generated += site->flags & RC_OPERATOR_GENERATED ? runs : 0;
    profile->bare += site->flags & RC_OPERATOR_LAUNCH ? runs : 0;
    profile->graphs += site->flags & RC_OPERATOR_GRAPH ? runs : 0;
    profile->collectives += site->flags & RC_OPERATOR_COLLECTIVE ? runs : 0;
    profile->launches += site->launch_count * runs;
    profile->threads = site->threads > profile->threads ? site->threads : profile->threads;
    for (const char *at = site->settings; *at && profile->settings.count < LISTED; at += strspn(at, "; ")) {
        rc_strings_add_once(&profile->settings, rc_string_format("%.*s", (int)strcspn(at, ";"), at));
        at += strcspn(at, ";");
    }
    for (uint32_t i = site->read_count; i < site->slot_count; i++) {
        const rc_slot *slot = &site->slots[i];
        if (slot->flags & (RC_TENSOR_TRACE | RC_TENSOR_WORKSPACE))
            continue;
        rc_counts_add(&profile->types, rc_dtype_name(slot->dtype), runs);
        rc_counts_add(&profile->devices, rc_slot_device(slot).text, runs);
        rank_by_size(profile, (rc_result_of){site, slot});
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
            state->profile->draws += node.event->drew;
        }
        rc_batch_finder_add(&state->batch, node, state->profile);
        rc_wait_finder_add(&state->waits, node, state->profile);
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
        state->profile->setup_kernels = rc_run_step(state->run, state->process, 0).kernels;
        window.from++;
    }
    return window;
}

static void read_sample(sitting *state)
{
    rc_run_profile *profile = state->profile;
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
    profile->first_step = window.from;
    for (events = 0; window.from + profile->steps < window.to && profile->steps < SAMPLE_STEPS &&
                     events < SAMPLE_EVENTS;) {
        rc_run_step_events(state->run, state->process, window.from + profile->steps, &first, &end);
        if (end - first > LONGEST_STEP && profile->steps)
            break;
        profile->is_partial = end - first > LONGEST_STEP;
        events += end - first;
        counts[profile->steps] = read_events(state, first, profile->is_partial ? first + LONGEST_STEP : end);
        profile->kernels += counts[profile->steps++];
    }
    if (!profile->kernels) {
        profile->steps = 0;
        return;
    }
    rc_memory_sort(counts, profile->steps, sizeof *counts, rc_order_uint64);
    profile->fewest = counts[0];
    profile->median = counts[profile->steps / 2];
    profile->most = counts[profile->steps - 1];
}

static void add_sites(sitting *state)
{
    RC_ARRAY(uint64_t) sites = {0};
    for (size_t i = 0; i < state->runs_of_site.capacity; i++)
        if (state->runs_of_site.entries[i].used)
            RC_PUSH(&sites, state->runs_of_site.entries[i].key);
    RC_SORT(&sites, rc_order_uint64);
    for (size_t i = 0; i < sites.count; i++)
        add_site(state->profile, rc_run_site(state->run, sites.items[i]),
                 rc_map_get(&state->runs_of_site, sites.items[i]));
    RC_SORT(&state->profile->types, commonest_first);
    RC_SORT(&state->profile->devices, commonest_first);
    free(sites.items);
}

void rc_run_profile_init(rc_run_profile *profile, rc_run *run, const rc_summary *summary)
{
    *profile = (rc_run_profile){0};
    if (!rc_run_process_count(run))
        return;
    sitting state = {.run = run, .process = summary->leader, .profile = profile};
    profile->rank = rc_process_rank(rc_run_process(run, state.process));
    list_optimizers(&state);
    rc_wait_finder_begin(&state.waits, run, state.process, profile);
    read_sample(&state);
    add_sites(&state);
    rc_batch_finder_end(&state.batch, profile);
    rc_wait_finder_end(&state.waits, profile);
    rc_map_clear(&state.runs_of_site);
}

void rc_run_profile_clear(rc_run_profile *profile)
{
    for (size_t i = 0; i < profile->optimizers.count; i++) {
        rc_counts_clear(&profile->optimizers.items[i].types);
        rc_strings_clear(&profile->optimizers.items[i].keeps);
    }
    rc_counts_clear(&profile->types);
    rc_counts_clear(&profile->devices);
    rc_strings_clear(&profile->settings);
    free(profile->optimizers.items);
    free(profile->batch.items);
    free(profile->waits.items);
    *profile = (rc_run_profile){0};
}
