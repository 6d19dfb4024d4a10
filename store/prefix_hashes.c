#include "store/prefix_hashes.h"

#include "base/table.h"
#include "trace/hash.h"

enum {
    SIGNATURE_LIMIT = 1 << 12 /* past it, each unknown one counts as new every time */
};

void rc_prefix_hash_add_step(rc_prefix_hash *prefix_hash, const rc_step *step, rc_map *signatures)
{
    const uint64_t words[] = {prefix_hash->chain, step->signature, step->state};
    prefix_hash->chain = rc_hash_bytes(words, sizeof words);
    prefix_hash->doubtful += step->unseen > 0;
    prefix_hash->tally += !rc_map_find(signatures, step->signature);
    if (signatures->count < SIGNATURE_LIMIT)
        rc_map_add(signatures, step->signature);
}

void rc_prefix_hash_add_outcome(rc_prefix_hash *prefix_hash, const rc_outcome *outcome)
{
    const uint64_t words[] = {prefix_hash->chain, outcome->key,   outcome->digest,
                              outcome->step,      outcome->flags, outcome->thread};
    prefix_hash->chain = rc_hash_bytes(words, sizeof words);
    prefix_hash->doubtful += (outcome->flags & (RC_OUTCOME_FINAL | RC_OUTCOME_UNSEEN)) != 0;
    prefix_hash->tally += outcome->flags & RC_OUTCOME_INCIDENTAL ? 0 : outcome->count;
}
