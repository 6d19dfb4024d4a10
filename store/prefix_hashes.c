#include "store/prefix_hashes.h"

#include "base/table.h"
#include "trace/hash.h"

enum {
    SIGNATURE_LIMIT = 1 << 12 /* past it, each unknown one counts as new every time */
};

void rc_milestone_add_step(rc_milestone *milestone, const rc_step *step, rc_map *signatures)
{
    const uint64_t words[] = {milestone->chain, step->signature, step->state};
    milestone->chain = rc_hash_bytes(words, sizeof words);
    milestone->doubtful += step->unseen > 0;
    milestone->tally += !rc_map_find(signatures, step->signature);
    if (signatures->count < SIGNATURE_LIMIT)
        rc_map_add(signatures, step->signature);
}

void rc_milestone_add_outcome(rc_milestone *milestone, const rc_outcome *outcome)
{
    const uint64_t words[] = {milestone->chain, outcome->key,   outcome->digest,
                              outcome->step,    outcome->flags, outcome->thread};
    milestone->chain = rc_hash_bytes(words, sizeof words);
    milestone->doubtful += (outcome->flags & (RC_OUTCOME_FINAL | RC_OUTCOME_UNSEEN)) != 0;
    milestone->tally += outcome->flags & RC_OUTCOME_INCIDENTAL ? 0 : outcome->count;
}
