#include "diff/frameworks/trial_remedies.h"

#include "diff/frameworks/pytorch.h"

#define CAUSE(name) (1U << RC_CAUSE_##name)

/* The PyTorch front end reads REPROCHECK_REMEDY. */
const rc_trial_remedy rc_trial_remedies[] = {
    {.name = "a seed for each private generator that has none",
     .variables = {"REPROCHECK_REMEDY=private"},
     .carries_out = {RC_REMEDY_SEED_PRIVATE, RC_REMEDY_SEED_GYMNASIUM_SPACE, RC_REMEDY_SEED_OPTUNA}},
    {.name = "in_order=True for each DataLoader",
     .variables = {"REPROCHECK_REMEDY=in_order"},
     .carries_out = {RC_REMEDY_LOAD_IN_ORDER}},
    {.name = "sorted directory listings",
     .variables = {"REPROCHECK_REMEDY=sorted"},
     .carries_out = {RC_REMEDY_SORT_LISTING}},
    {.name = "results in the order in which the work was handed out",
     .variables = {"REPROCHECK_REMEDY=submitted"},
     .carries_out = {RC_REMEDY_GATHER_IN_ORDER}},
    {.name = "PYTHONHASHSEED=0",
     .variables = {"PYTHONHASHSEED=0"},
     .carries_out = {RC_REMEDY_SORT_SET, RC_REMEDY_FIX_HASH_SEED}},
    {.causes = CAUSE(ATOMIC_ORDER) | CAUSE(RACE),
     .name = "torch.use_deterministic_algorithms(True)",
     .variables = {"REPROCHECK_REMEDY=deterministic", "CUBLAS_WORKSPACE_CONFIG=:4096:8"}},
    {.causes = CAUSE(ATOMIC_ORDER) | CAUSE(RACE),
     .name = "OMP_NUM_THREADS=1",
     .variables = {"OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1"}},
    {.causes = CAUSE(RNG_STATE) | CAUSE(INPUT_DATA) | CAUSE(ARGUMENT),
     .name = "torch.manual_seed(0), random.seed(0) and numpy.random.seed(0)",
     .variables = {"REPROCHECK_REMEDY=seed"}},
    {.causes = CAUSE(REDUCTION_ORDER) | CAUSE(DIFFERENT_KERNEL),
     .needs_compiling = true,
     .name = "TORCHINDUCTOR_DETERMINISTIC=1",
     .variables = {"TORCHINDUCTOR_DETERMINISTIC=1"}},
    {.causes = CAUSE(RNG_STATE) | CAUSE(INPUT_DATA) | CAUSE(ARGUMENT) | CAUSE(DIFFERENT_KERNEL),
     .name = "PYTHONHASHSEED=0",
     .variables = {"PYTHONHASHSEED=0"}},
    {0},
};

bool rc_trial_remedy_fits(const rc_trial_remedy *remedy, const rc_finding *finding)
{
    const rc_origin *origin = &finding->origins.items[0];
    const rc_site *site = origin->sides[0].site;
    bool fits = remedy->causes >> origin->cause & 1;
    for (size_t i = 0; i < RC_COUNT(remedy->carries_out) && remedy->carries_out[i]; i++)
        fits |= remedy->carries_out[i] == origin->kind_of_remedy;
    return fits && rc_pytorch_is_in(&finding->summaries[0]) &&
           (!remedy->needs_compiling || (site && site->flags & RC_OPERATOR_GENERATED));
}
