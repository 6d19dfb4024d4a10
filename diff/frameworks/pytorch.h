/* What the differ knows about PyTorch's runs and source files, and about what chooses an operator's code. */
#ifndef RC_FRAMEWORKS_PYTORCH_H
#define RC_FRAMEWORKS_PYTORCH_H

#include "base/words.h"
#include "diff/frameworks/remedies.h"
#include "store/summary.h"

/* The front end's actions. docs/format.md says what each holds. */
#define RC_ACTION_SEEDED "seeded"
#define RC_ACTION_GENERATOR_RESTORED "restored generator"
#define RC_ACTION_UNSEEDED "unseeded"
#define RC_ACTION_PRIVATE "private"
#define RC_ACTION_RESTORING "restoring"
#define RC_ACTION_RESTORED "restored"
#define RC_ACTION_LEFT_OUT "left out"
#define RC_ACTION_NUMBERS "numbers"
#define RC_ACTION_FIRST_STEP "first step"
#define RC_ACTION_SETTINGS "settings"
#define RC_ACTION_SCHEDULE "schedule"
#define RC_ACTION_NO_GRADIENT "no gradient"
#define RC_ACTION_REENTRANT "reentrant"
#define RC_ACTION_TIED "tied"
#define RC_ACTION_MODE "mode"
#define RC_ACTION_UNORDERED "unordered"
#define RC_ACTION_WORKERS "workers"
#define RC_ACTION_LISTED "listed"
#define RC_ACTION_SET "set"

/* Whether PyTorch was loaded in this run. */
bool rc_pytorch_is_in(const rc_summary *summary);

/* Whether a line is in PyTorch's own Python, or in the step of its loss scaler. */
bool rc_pytorch_owns_line(const rc_line *line);
bool rc_pytorch_scales_loss_at(const rc_line *line);

/* What a site is part of. */
bool rc_pytorch_updates_loss_scale(const rc_site *site);
bool rc_pytorch_shuffles_by_epoch(const rc_site *site); /* a DistributedSampler */
bool rc_pytorch_samples_data(const rc_site *site);      /* any sampler, or a DataLoader's own code */
bool rc_pytorch_clears_gradients(const rc_site *site);
bool rc_pytorch_initialises(const rc_site *site);
bool rc_pytorch_formats_text(const rc_site *site); /* printing a tensor */

bool rc_pytorch_depends_on_mode(const rc_site *site);

/* Whether a kernel updates the running statistics of a batch norm, in a buffer with this label or with none.
 */
bool rc_pytorch_tracks_batches(const rc_site *site, const char *label);

/* Whether it is a forward kernel that runs again in the backward pass. */
bool rc_pytorch_recomputes(const rc_site *site);

/* For an action that made a generator without a seed. */
rc_remedy rc_pytorch_seed_remedy_at(const rc_site *site);

/* Whether it stands for a checkpoint's plain numbers. */
bool rc_pytorch_saves_numbers(const rc_site *site);

/* For such a site: " under 'best_loss'", or "" if their key is not known. */
rc_phrase rc_pytorch_describe_key(const rc_site *site);

/* Takes a command that exits with 0 where the compiled program is right. */
#define RC_PYTORCH_BISECTOR "python -m torch._inductor.compiler_bisector run"

/* A variable that, set to 1, has Inductor compute more as the eager operators do. */
typedef struct rc_eager_setting {
    const char *variable, *effect;
    bool needs_coarse_floats; /* it changes nothing in a program without 16-bit floats */
} rc_eager_setting;

/* The cheapest first. The last has no variable. */
extern const rc_eager_setting rc_eager_settings[];

/* A fact of the environment that chooses an operator's code. */
typedef struct rc_code_chooser {
    const char *key; /* for fnmatch */
    bool on_host, on_device, products_only;
    rc_remedy remedy;
} rc_code_chooser;

/* The likeliest first. The last has no key. */
extern const rc_code_chooser rc_code_choosers[];

#endif
