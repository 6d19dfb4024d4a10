/* The remedies that `check --try-remedy` can apply to a PyTorch program from outside it. */
#ifndef RC_FRAMEWORKS_TRIAL_REMEDIES_H
#define RC_FRAMEWORKS_TRIAL_REMEDIES_H

#include "diff/finding.h"

typedef struct rc_trial_remedy {
    unsigned causes; /* a bit for each rc_cause that it may cure */
    bool needs_compiling;
    const char *name;
    const char *variables[3]; /* "NAME=value", up to a NULL */
    rc_remedy carries_out[3]; /* with no `causes`: the report's remedies that it stands for, up to a 0 */
} rc_trial_remedy;

/* In the order to try them. The last has no name. */
extern const rc_trial_remedy rc_trial_remedies[];

bool rc_trial_remedy_fits(const rc_trial_remedy *remedy, const rc_finding *finding);

#endif
