/* Compares the last values of parameters and buffers, whether or not an optimizer owns them.
 *
 * A weight is known by its name, its shape, whether an optimizer reported it, and its value in that last
 * report. They are paired by all of that first, and then by less and less. */
#include "diff/describe.h"
#include "diff/verdict/values.h"
#include "store/trainings.h"
#include "trace/hash.h"

static uint64_t by_role(void *context, int side, const rc_sample *weight)
{
    (void)context, (void)side;
    return rc_hash_mix(weight->key, weight->flags & (RC_OUTCOME_STEPPED | RC_OUTCOME_UNUSED));
}

static uint64_t by_role_and_past(void *context, int side, const rc_sample *weight)
{
    return weight->flags & RC_OUTCOME_STEPPED ? rc_hash_mix(by_role(context, side, weight), weight->source)
                                              : 0;
}

static uint64_t by_everything(void *context, int side, const rc_sample *weight)
{
    return rc_hash_mix(rc_hash_mix(by_role(context, side, weight), weight->source), weight->digest);
}

static uint64_t by_role_and_value(void *context, int side, const rc_sample *weight)
{
    return rc_hash_mix(by_role(context, side, weight), weight->digest);
}

static void enter_pair(void *context, const rc_sample *a, const rc_sample *b)
{
    rc_values *values = context;
    if (a->digest == b->digest)
        rc_values_match(values, a, b);
    else if (a->flags & b->flags & RC_OUTCOME_UNUSED)
        rc_ledger_excuse(values->ledger, "weights that differ, and were freed without ever being trained.");
    else
        rc_values_add_mismatch(values, a, b);
}

static const char *first_label(const rc_values *values, int side, const rc_samples *weights)
{
    for (size_t i = 0; i < weights->count; i++) {
        const rc_sample *weight = &weights->items[i];
        const rc_site *site = weight->flags & RC_OUTCOME_UNUSED ? NULL : rc_values_site(values, side, weight);
        if (site)
            return weight->at.operand < site->slot_count ? rc_describe_label(&site->slots[weight->at.operand])
                                                         : "";
    }
    return NULL;
}

void rc_weights_compare(rc_values *values, rc_samples weights[2])
{
    static rc_sample_keyer *const keys[] = {by_everything, by_role_and_past, by_role_and_value,
                                            by_role,       rc_sample_digest, rc_sample_key};
    rc_differ *differ = values->differ;
    /* Once a step differs, so does all that comes of it. */
    if (differ->end_apart || values->ledger->conflicts[RC_WEIGHTS])
        return;
    for (size_t i = 0; i < RC_COUNT(keys); i++)
        rc_samples_pair(weights, keys[i], enter_pair, values);
    const char *left[2] = {first_label(values, 0, &weights[0]), first_label(values, 1, &weights[1])};
    if (left[0] && left[1])
        rc_ledger_open(values->ledger, RC_WEIGHTS, "If these are one weight, give it one name in both.",
                       "Each run ends with weights that the other lacks, such as %s in %s and %s in %s.",
                       left[0], rc_differ_name(differ, 0), left[1], rc_differ_name(differ, 1));
    else if ((left[0] || left[1]) && rc_run_training(differ->runs[left[0] != NULL]))
        rc_ledger_excuse(values->ledger, "weights of %s, such as %s, that %s has not set up itself.",
                         rc_differ_name(differ, !left[0]), left[!left[0]],
                         rc_differ_name(differ, left[0] != NULL));
    else if (left[0] || left[1])
        rc_ledger_extra(values->ledger, "Only %s has further weights, such as %s.",
                        rc_differ_name(differ, !left[0]), left[!left[0]]);
}
