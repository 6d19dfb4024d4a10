/* What the differ knows about PyTorch's runs and source files, and about what chooses an operator's code. */
#ifndef RC_FRAMEWORKS_PYTORCH_H
#define RC_FRAMEWORKS_PYTORCH_H

#include "base/words.h"
#include "diff/frameworks/remedies.h"
#include "store/summary.h"

/* Whether PyTorch was loaded in this run. */
bool rc_pytorch_is_in(const rc_summary *summary);

/* Whether a line is in PyTorch's own Python, or in the step of its loss scaler. */
bool rc_pytorch_owns_line(const rc_line *line);
bool rc_pytorch_scales_loss_at(const rc_line *line);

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
