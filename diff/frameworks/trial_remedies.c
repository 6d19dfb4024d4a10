#include "diff/frameworks/trial_remedies.h"

#include "diff/frameworks/pytorch.h"

#define CAUSE(name) (1U << RC_CAUSE_##name)

/* The PyTorch front end reads REPROCHECK_REMEDY. */
const rc_trial_remedy rc_trial_remedies[] = {
    {CAUSE(ATOMIC_ORDER) | CAUSE(RACE),
     false,
     "torch.use_deterministic_algorithms(True)",
     {"REPROCHECK_REMEDY=deterministic", "CUBLAS_WORKSPACE_CONFIG=:4096:8"}},
    {CAUSE(ATOMIC_ORDER) | CAUSE(RACE),
     false,
     "OMP_NUM_THREADS=1",
     {"OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1"}},
    {CAUSE(RNG_STATE) | CAUSE(INPUT_DATA) | CAUSE(ARGUMENT),
     false,
     "torch.manual_seed(0), random.seed(0) and numpy.random.seed(0)",
     {"REPROCHECK_REMEDY=seed"}},
    {CAUSE(REDUCTION_ORDER) | CAUSE(DIFFERENT_KERNEL),
     true,
     "TORCHINDUCTOR_DETERMINISTIC=1",
     {"TORCHINDUCTOR_DETERMINISTIC=1"}},
    {CAUSE(RNG_STATE) | CAUSE(INPUT_DATA) | CAUSE(ARGUMENT) | CAUSE(DIFFERENT_KERNEL),
     false,
     "PYTHONHASHSEED=0",
     {"PYTHONHASHSEED=0"}},
    {0},
};

bool rc_trial_remedy_fits(const rc_trial_remedy *remedy, const rc_finding *finding)
{
    const rc_origin *origin = &finding->origins.items[0];
    const rc_site *site = origin->sides[0].site;
    return (remedy->causes >> origin->cause & 1) && rc_pytorch_is_in(&finding->summaries[0]) &&
           (!remedy->needs_compiling || (site && site->flags & RC_OPERATOR_GENERATED));
}
