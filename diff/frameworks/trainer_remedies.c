/* How a remedy for a resume is carried out where a library runs the training loop. */
#include "diff/frameworks/remedies.h"

#include "base/memory.h"

#include <string.h>

#define TRAINER_RESUMES                                                                                      \
    "Save whole checkpoints, with save_only_model=False, and resume with "                                   \
    "trainer.train(resume_from_checkpoint=...)."
#define LIGHTNING_RESUMES                                                                                    \
    "Save whole checkpoints, with save_weights_only=False, and resume with trainer.fit(ckpt_path=...)."
#define ACCELERATE_RESUMES                                                                                   \
    "Save with accelerator.save_state, and resume with accelerator.load_state after accelerator.prepare."
#define LIGHTNING_HOOKS(get, set)                                                                            \
    "In the LightningModule, put " get "() into the checkpoint in on_save_checkpoint, and pass it to " set   \
    " in on_load_checkpoint."

static const struct {
    const char *package;
    rc_remedy remedy;
    const char *text;
} rows[] = {
    {"transformers", RC_REMEDY_RESTORE_OPTIMIZER, TRAINER_RESUMES},
    {"transformers", RC_REMEDY_RESTORE_SCHEDULER, TRAINER_RESUMES},
    {"transformers", RC_REMEDY_RESTORE_SCALER, TRAINER_RESUMES},
    {"transformers", RC_REMEDY_RESTORE_GENERATOR, TRAINER_RESUMES},
    {"transformers", RC_REMEDY_RESTORE_NUMPY, TRAINER_RESUMES},
    {"transformers", RC_REMEDY_RESTORE_PYTHON, TRAINER_RESUMES},
    {"transformers", RC_REMEDY_RESTORE_DATA_POSITION,
     "Resume with ignore_data_skip=False, and with the batch size, seed and data of the first job."},
    {"transformers", RC_REMEDY_RESTORE_RUNNING_TOTAL,
     "The training is sound. For equal logs, save only in steps that log: make save_steps a multiple of "
     "logging_steps."},

    {"lightning", RC_REMEDY_RESTORE_OPTIMIZER, LIGHTNING_RESUMES},
    {"lightning", RC_REMEDY_RESTORE_SCALER, LIGHTNING_RESUMES},
    {"lightning", RC_REMEDY_RESTORE_SCHEDULER,
     "Return the scheduler from configure_optimizers, so that Lightning saves it."},
    {"lightning", RC_REMEDY_RESTORE_GENERATOR, LIGHTNING_HOOKS("torch.get_rng_state", "torch.set_rng_state")},
    {"lightning", RC_REMEDY_RESTORE_NUMPY, LIGHTNING_HOOKS("np.random.get_state", "np.random.set_state")},
    {"lightning", RC_REMEDY_RESTORE_PYTHON, LIGHTNING_HOOKS("random.getstate", "random.setstate")},
    {"lightning", RC_REMEDY_RESTORE_DATA_POSITION,
     "Resume from a checkpoint that was saved at the end of an epoch: Lightning starts an interrupted "
     "epoch's loader afresh."},
    {"lightning", RC_REMEDY_SET_EPOCH,
     "Call sampler.set_epoch with the epoch that is resumed, before trainer.fit: Lightning starts the "
     "loader's workers before it does so itself."},

    {"accelerate", RC_REMEDY_RESTORE_OPTIMIZER, ACCELERATE_RESUMES},
    {"accelerate", RC_REMEDY_RESTORE_SCALER, ACCELERATE_RESUMES},
    {"accelerate", RC_REMEDY_RESTORE_GENERATOR, ACCELERATE_RESUMES},
    {"accelerate", RC_REMEDY_RESTORE_NUMPY, ACCELERATE_RESUMES},
    {"accelerate", RC_REMEDY_RESTORE_PYTHON, ACCELERATE_RESUMES},
    {"accelerate", RC_REMEDY_RESTORE_SCHEDULER,
     "Call accelerator.register_for_checkpointing(scheduler), so that save_state and load_state cover it."},
    {"accelerate", RC_REMEDY_RESTORE_DATA_POSITION,
     "Make the epoch's shuffle repeatable, and skip into it: in both runs give the DataLoader "
     "generator=torch.Generator(), seed that with the epoch's number before each epoch, and resume with "
     "accelerator.skip_first_batches."},
};

const char *rc_remedy_text_for_trainer(rc_remedy remedy, const char *package)
{
    for (size_t i = 0; i < RC_COUNT(rows); i++)
        if (rows[i].remedy == remedy && strstr(package, rows[i].package))
            return rows[i].text;
    return NULL;
}
