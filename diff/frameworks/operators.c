#include "diff/frameworks/operators.h"

#include "diff/frameworks/pytorch_operators.h"
#include "trace/hash.h"
#include "trace/view.h"

#include <ctype.h>

static bool has(const rc_site *site, rc_pytorch_trait trait)
{
    return !(site->flags & (RC_OPERATOR_GENERATED | RC_OPERATOR_LAUNCH)) &&
           rc_pytorch_operator_has(site->name, trait);
}

static bool accumulates(const rc_site *site)
{
    return strstr(site->arguments, "accumulate=True");
}

static bool is_given_a_reduction(const rc_site *site)
{
    return strstr(site->arguments, "reduce=");
}

/* Equal for the same operator, in place or not, and for a generated kernel under another number. */
static uint64_t identity(const rc_site *site)
{
    size_t length = strlen(site->name);
    while (length && site->flags & RC_OPERATOR_GENERATED && isdigit((unsigned char)site->name[length - 1]))
        length--;
    length -= length && site->name[length - 1] == '_';
    return rc_hash_mix(rc_hash_bytes(site->name, length), site->kind);
}

uint64_t rc_operator_form(const rc_site *site)
{
    uint64_t form = identity(site);
    for (uint32_t i = 0; i < site->read_count; i++)
        form = rc_hash_mix_string(form, site->slots[i].name);
    return form;
}

uint64_t rc_operator_sizes(const rc_site *site)
{
    uint64_t sizes = 0;
    for (uint32_t i = 0; i < site->slot_count && i <= site->read_count; i++)
        sizes =
            rc_hash_mix(sizes, rc_hash_bytes(site->slots[i].sizes, site->slots[i].rank * sizeof(int64_t)));
    return sizes;
}

bool rc_operator_is_product(const rc_site *site)
{
    return has(site, RC_PYTORCH_MULTIPLIES) || has(site, RC_PYTORCH_CONVOLVES) ||
           has(site, RC_PYTORCH_RECURS) || has(site, RC_PYTORCH_CALLS_LIBRARY);
}

bool rc_operator_is_reduction(const rc_site *site)
{
    return site->flags & RC_OPERATOR_REDUCTION || rc_operator_is_product(site) ||
           (has(site, RC_PYTORCH_REDUCES) && !has(site, RC_PYTORCH_DRAWS_NORMAL));
}

bool rc_operator_is_gather(const rc_site *site)
{
    return site->read_count && has(site, RC_PYTORCH_GATHERS);
}

bool rc_operator_is_scatter(const rc_site *site)
{
    return site->read_count && has(site, RC_PYTORCH_SCATTERS) && !accumulates(site) &&
           !is_given_a_reduction(site);
}

bool rc_operator_is_commutative(const rc_site *site)
{
    return has(site, RC_PYTORCH_COMMUTES);
}

bool rc_operator_can_mask(const rc_site *site)
{
    return has(site, RC_PYTORCH_APPLIES_MASK) || has(site, RC_PYTORCH_SCATTERS) ||
           site->flags & RC_OPERATOR_GENERATED;
}

bool rc_operator_copies(const rc_site *site)
{
    return has(site, RC_PYTORCH_COPIES);
}

bool rc_operator_is_cast(const rc_site *site)
{
    return site->read_count == 1 && site->slot_count == 2 && site->slots[0].dtype != site->slots[1].dtype &&
           rc_dtype_is_float(site->slots[0].dtype) && rc_dtype_is_float(site->slots[1].dtype) &&
           has(site, RC_PYTORCH_COPIES);
}

bool rc_operator_makes_whole(const rc_site *site)
{
    return site->read_count == 1 && site->slot_count == 2 && rc_dtype_is_float(site->slots[0].dtype) &&
           site->slots[1].dtype > RC_BOOL && site->slots[1].dtype <= RC_INT64 && has(site, RC_PYTORCH_COPIES);
}

bool rc_operator_is_on_device(const rc_site *site)
{
    for (uint32_t i = 0; i < site->slot_count; i++)
        if (site->slots[i].device != RC_HOST)
            return true;
    return site->launch_count > 0;
}

bool rc_operator_is_parallel(const rc_site *site)
{
    return site->threads > 1 || rc_operator_is_on_device(site);
}

bool rc_operator_is_atomic(const rc_site *site)
{
    if (!rc_operator_is_parallel(site) || site->flags & RC_OPERATOR_ATOMIC)
        return rc_operator_is_parallel(site);
    if (site->read_count == site->slot_count || !rc_dtype_is_float(site->slots[site->read_count].dtype) ||
        strstr(site->settings, "deterministic=on") == site->settings ||
        strstr(site->settings, " deterministic=on"))
        return false;
    if (has(site, RC_PYTORCH_ATOMIC) || (has(site, RC_PYTORCH_ATOMIC_IF_ACCUMULATING) && accumulates(site)))
        return true;
    return rc_operator_is_on_device(site) &&
           (has(site, RC_PYTORCH_ATOMIC_ON_DEVICE) ||
            (has(site, RC_PYTORCH_ATOMIC_ON_DEVICE_IF_REDUCING) && is_given_a_reduction(site)));
}

bool rc_operator_is_attention(const rc_site *site)
{
    return rc_pytorch_operator_has(site->name, RC_PYTORCH_ATTENDS);
}

bool rc_operator_takes_lists(const rc_site *site)
{
    return has(site, RC_PYTORCH_TAKES_LISTS);
}

bool rc_operator_mixes_samples(const rc_site *site)
{
    return has(site, RC_PYTORCH_MIXES_SAMPLES);
}

bool rc_operator_is_everyday(const rc_site *site)
{
    return has(site, RC_PYTORCH_EVERYDAY);
}

rc_dtype rc_operator_inner_type(const rc_site *site)
{
    return strstr(site->settings, "float32=bf16")   ? RC_BFLOAT16
           : strstr(site->settings, "float32=tf32") ? RC_FLOAT16
                                                    : RC_FLOAT32;
}

bool rc_operator_counts_results(const rc_site *site)
{
    return has(site, RC_PYTORCH_COUNTS_RESULTS);
}

bool rc_operator_is_foreign(const rc_site *site)
{
    return strstr(site->name, "::") && strncmp(site->name, "aten::", strlen("aten::")) != 0 &&
           !site->launch_count && !(site->flags & RC_OPERATOR_GENERATED);
}

const rc_scalar *rc_operator_broadcast_root(const rc_site *site)
{
    for (uint32_t i = 0; i < site->scalar_count; i++)
        if (strcmp(site->scalars[i].name, "root_rank") == 0 || strcmp(site->scalars[i].name, "src") == 0)
            return rc_pytorch_operator_has(site->name, RC_PYTORCH_BROADCASTS) ? &site->scalars[i] : NULL;
    return NULL;
}
