/* Nothing in a run is marked as the batch. It is what the forward pass and the loss read, and is neither a
 * weight nor computed from one. Frozen weights and masks fit that too, but they stay the same from step to
 * step: they are dropped if anything else changes. */
#include "diff/profile/run_profile.h"
#include "trace/hash.h"

enum {
    CANDIDATE_LIMIT = 1 << 14, /* bounds the memory where a program has ever new readers */
    BATCH_LIMIT = 8            /* tensors that `show` lists as the batch */
};

void rc_batch_finder_add_state(rc_batch_finder *finder, rc_node node)
{
    for (uint32_t i = 0; node.site->kind == RC_STATE && i < node.site->read_count; i++)
        rc_map_add(&finder->of_model, node.event->operands[i].buffer);
}

static bool is_of_model(const rc_batch_finder *finder, rc_node node, uint32_t read)
{
    uint64_t buffer = node.event->operands[read].buffer;
    return node.site->slots[read].flags & RC_TENSOR_PARAMETER ||
           (buffer && rc_map_find(&finder->of_model, buffer));
}

static void add_candidate(rc_batch_finder *finder, rc_node node, uint32_t read, rc_run_profile *profile)
{
    const rc_slot *slot = &node.site->slots[read];
    const rc_operand *operand = &node.event->operands[read];
    uint64_t reader = rc_hash_mix(rc_hash_mix_string(rc_site_key(node.site), node.site->module),
                                  (uint64_t)read << 32 | slot->rank << 8 | slot->dtype);
    if (!rc_map_find(&finder->by_reader, reader) && profile->batch.count < CANDIDATE_LIMIT) {
        rc_input fresh = {.site = node.site, .slot = slot, .first_digest = operand->digest};
        memcpy(fresh.least, slot->sizes, slot->rank * sizeof *slot->sizes);
        RC_PUSH(&profile->batch, fresh);
        *rc_map_at(&finder->by_reader, reader) = profile->batch.count;
    }
    uint64_t index = rc_map_get(&finder->by_reader, reader);
    if (!index)
        return;
    rc_input *input = &profile->batch.items[index - 1];
    input->steps += !input->steps || input->last_step != node.event->step;
    input->last_step = node.event->step;
    input->changes |= operand->digest != input->first_digest;
    for (uint32_t i = 0; i < slot->rank; i++) {
        input->least[i] = slot->sizes[i] < input->least[i] ? slot->sizes[i] : input->least[i];
        input->most[i] = slot->sizes[i] > input->most[i] ? slot->sizes[i] : input->most[i];
    }
}

void rc_batch_finder_add(rc_batch_finder *finder, rc_node node, rc_run_profile *profile)
{
    const rc_site *site = node.site;
    if (node.event->step != finder->step)
        rc_map_clear(&finder->taken);
    finder->step = node.event->step;
    bool is_late = site->phase == RC_PHASE_BACKWARD || site->phase == RC_PHASE_OPTIMIZER;
    bool in_model = is_late || site->phase == RC_PHASE_FORWARD;
    for (uint32_t i = 0; i < site->read_count; i++)
        in_model |= is_of_model(finder, node, i);
    if (!in_model || site->phase == RC_PHASE_DATA || (site->kind != RC_KERNEL && site->kind != RC_ALLOCATE))
        return;
    for (uint32_t i = 0; i < site->read_count && !is_late; i++) {
        const rc_operand *read = &node.event->operands[i];
        const rc_slot *slot = &site->slots[i];
        if (read->sight != RC_IGNORED && slot->rank && slot->rank <= RC_RUN_PROFILE_DIMENSIONS &&
            !is_of_model(finder, node, i) &&
            (!read->buffer || rc_map_add(&finder->taken, rc_hash_mix(read->buffer, read->offset))))
            add_candidate(finder, node, i, profile);
    }
    for (uint32_t i = site->read_count; i < site->slot_count; i++)
        rc_map_add(&finder->of_model, node.event->operands[i].buffer);
}

void rc_batch_finder_end(rc_batch_finder *finder, rc_run_profile *profile)
{
    bool any_changes = false;
    size_t kept = 0;
    for (size_t i = 0; i < profile->batch.count; i++)
        any_changes |= profile->batch.items[i].changes && 2 * profile->batch.items[i].steps >= profile->steps;
    for (size_t i = 0; i < profile->batch.count && kept < BATCH_LIMIT; i++)
        if (profile->batch.items[i].changes == any_changes &&
            2 * profile->batch.items[i].steps >= profile->steps)
            profile->batch.items[kept++] = profile->batch.items[i];
    profile->batch.count = kept;
    rc_map_clear(&finder->of_model);
    rc_map_clear(&finder->taken);
    rc_map_clear(&finder->by_reader);
}
