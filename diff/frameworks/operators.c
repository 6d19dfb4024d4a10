#include "diff/frameworks/operators.h"

#include "trace/hash.h"
#include "trace/view.h"

#include <ctype.h>
#include <fnmatch.h>

static const char *const products[] = {
    "*mm",         "*mm_",  "*mm_activation", "*mv",       "dot",    "vdot", "*convolution*",
    "*attention*", "*rnn*", "*linear",        "*linalg_*", "_fft_*", NULL};

static const char *const reductions[] = {"sum",
                                         "nansum",
                                         "mean",
                                         "prod",
                                         "var*",
                                         "std*",
                                         "*norm*",
                                         "cumsum*",
                                         "cumprod*",
                                         "*logsumexp",
                                         "*softmax*",
                                         "*_loss*",
                                         "*cross_entropy*",
                                         "trace",
                                         "*avg_pool*",
                                         "*dist*",
                                         "*embedding*_backward",
                                         "_embedding_bag*",
                                         "segment_reduce",
                                         "*all*reduce*",
                                         "*reduce_scatter*",
                                         NULL};

static const char *const not_reductions[] = {"normal*", "log_normal*", NULL};

/* `argument` must be among the site's arguments. Those on a device are from the list of operators that
 * torch.use_deterministic_algorithms replaces or refuses. */
static const struct {
    const char *name, *argument;
    bool on_host;
} atomics[] = {
    {"*index_put*", "accumulate=True", true},
    {"put*", "accumulate=True", true},
    {"_unsafe_masked_index_put_accumulate", "", true},
    {"index_add*", "", false},
    {"index_reduce*", "", false},
    {"scatter_add*", "", false},
    {"scatter_reduce*", "", false},
    {"scatter*", "reduce=", false},
    {"bincount", "", false},
    {"histc", "", false},
    {"_embedding_bag*backward", "", false},
    {"_ctc_loss_backward", "", false},
    {"nll_loss2d_forward", "", false},
    {"grid_sampler_*_backward", "", false},
    {"*upsample_*linear*_backward", "", false},
    {"*upsample_bicubic*_backward", "", false},
    {"re*_pad*_backward", "", false},
    {"*adaptive_*_pool*_backward", "", false},
    {"avg_pool3d_backward", "", false},
    {"max_pool3d_*backward", "", false},
    {"fractional_max_pool*_backward", "", false},
    {"*flash_attention_backward", "", false},
    {"*efficient_attention_backward", "", false},
};

static const char *bare_name(const rc_site *site)
{
    const char *colons = strstr(site->name, "::");
    return colons ? colons + 2 : site->name;
}

static bool is_among(const rc_site *site, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, bare_name(site), 0) != 0)
        patterns++;
    return *patterns && !(site->flags & (RC_OPERATOR_GENERATED | RC_OPERATOR_LAUNCH));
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
    return is_among(site, products);
}

bool rc_operator_is_reduction(const rc_site *site)
{
    return site->flags & RC_OPERATOR_REDUCTION || rc_operator_is_product(site) ||
           (is_among(site, reductions) && !is_among(site, not_reductions));
}

bool rc_operator_is_gather(const rc_site *site)
{
    static const char *const gathers[] = {"index", "index_select", "embedding", "gather", "take", NULL};
    return site->read_count && is_among(site, gathers);
}

bool rc_operator_is_scatter(const rc_site *site)
{
    static const char *const scatters[] = {
        "*index_put*",  "index_copy*",   "index_fill*",    "scatter", "scatter_", "masked_scatter*",
        "masked_fill*", "slice_scatter", "select_scatter", "put*",    NULL};
    return site->read_count && is_among(site, scatters) && !strstr(site->arguments, "accumulate=True") &&
           !strstr(site->arguments, "reduce=");
}

bool rc_operator_is_commutative(const rc_site *site)
{
    static const char *const commutative[] = {"add",         "mul",        "maximum",     "minimum",
                                              "eq",          "ne",         "logical_and", "logical_or",
                                              "bitwise_and", "bitwise_or", "bitwise_xor", NULL};
    return is_among(site, commutative);
}

bool rc_operator_is_cast(const rc_site *site)
{
    static const char *const copies[] = {"_to_copy", "copy_", NULL};
    return site->read_count == 1 && site->slot_count == 2 && site->slots[0].dtype != site->slots[1].dtype &&
           rc_dtype_is_float(site->slots[0].dtype) && rc_dtype_is_float(site->slots[1].dtype) &&
           is_among(site, copies);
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
    for (size_t i = 0; i < sizeof atomics / sizeof *atomics; i++)
        if (is_among(site, (const char *const[]){atomics[i].name, NULL}) &&
            strstr(site->arguments, atomics[i].argument) &&
            (atomics[i].on_host || rc_operator_is_on_device(site)))
            return true;
    return false;
}
