#include "diff/frameworks/pytorch.h"

#include "diff/describe.h"

bool rc_pytorch_is_in(const rc_summary *summary)
{
    return rc_facts_get(&summary->environment, "torch");
}

bool rc_pytorch_owns_line(const rc_line *line)
{
    return strncmp(rc_describe_file(line->file), "torch/", strlen("torch/")) == 0;
}

bool rc_pytorch_scales_loss_at(const rc_line *line)
{
    return strstr(line->file, "/torch/amp/") && strstr(line->function, "step");
}

static bool is_in_file(const rc_site *site, const char *part)
{
    const rc_line *line = rc_site_line(site, RC_LINE_LIBRARY);
    return line && strstr(line->file, part);
}

bool rc_pytorch_updates_loss_scale(const rc_site *site)
{
    return strstr(site->name, "_amp_update_scale");
}

bool rc_pytorch_shuffles_by_epoch(const rc_site *site)
{
    return is_in_file(site, "/torch/utils/data/distributed.py");
}

bool rc_pytorch_samples_data(const rc_site *site)
{
    return is_in_file(site, "/torch/utils/data/") && !is_in_file(site, "/_utils/");
}

bool rc_pytorch_clears_gradients(const rc_site *site)
{
    const rc_line *line = rc_site_line(site, RC_LINE_LIBRARY);
    return line && strstr(line->function, "zero_grad");
}

bool rc_pytorch_initialises(const rc_site *site)
{
    const rc_line *line = rc_describe_line(site);
    return is_in_file(site, "/torch/nn/init.py") || (line && strstr(line->function, "init"));
}

bool rc_pytorch_formats_text(const rc_site *site)
{
    return is_in_file(site, "/torch/_tensor_str.py");
}

bool rc_pytorch_tracks_batches(const rc_site *site, const char *label)
{
    return strstr(site->name, "batch_norm") || is_in_file(site, "/batchnorm.py") ||
           strstr(label, "num_batches_tracked");
}

bool rc_pytorch_depends_on_mode(const rc_site *site)
{
    static const char *const parts[] = {"dropout", "attention", "transformer"};
    bool depends = rc_pytorch_tracks_batches(site, "");
    for (size_t i = 0; i < RC_COUNT(parts); i++)
        depends |= strstr(site->name, parts[i]) != NULL;
    return depends;
}

bool rc_pytorch_recomputes(const rc_site *site)
{
    return site->phase == RC_PHASE_BACKWARD && *site->module && !rc_site_line(site, RC_LINE_FORWARD) &&
           !rc_site_line(site, RC_LINE_FUSED);
}

rc_remedy rc_pytorch_seed_remedy_at(const rc_site *site)
{
    return is_in_file(site, "/gymnasium/") || is_in_file(site, "/gym/") ? RC_REMEDY_SEED_GYMNASIUM_SPACE
           : is_in_file(site, "/optuna/")                               ? RC_REMEDY_SEED_OPTUNA
                                                                        : RC_REMEDY_SEED_PRIVATE;
}

bool rc_pytorch_saves_numbers(const rc_site *site)
{
    return site->flags & RC_OPERATOR_SAVED && site->slot_count == 1 &&
           strcmp(site->slots[0].name, "numbers") == 0;
}

rc_phrase rc_pytorch_describe_key(const rc_site *site)
{
    const rc_slot *slot = &site->slots[0];
    return *slot->label && strcmp(slot->label, slot->name) != 0 ? rc_words_format(" under '%s'", slot->label)
                                                                : (rc_phrase){0};
}

const rc_code_chooser rc_code_choosers[] = {
    {"cpu.capability", true, false, false, RC_REMEDY_SAME_INSTRUCTION_SET},
    {"torch", true, true, false, RC_REMEDY_SAME_PYTORCH_VERSION},
    {"library.libtorch_cpu*", true, false, false, RC_REMEDY_SAME_PYTORCH_BUILD},
    {"library.libtorch_cuda*", false, true, false, RC_REMEDY_SAME_PYTORCH_BUILD},
    {"env.MKL_[CE]*", true, false, true, RC_REMEDY_SAME_MKL_SETTINGS},
    {"env.*DNN*_[MD]*", true, false, true, RC_REMEDY_SAME_ONEDNN_SETTINGS},
    {"cpu", true, false, true, RC_REMEDY_SAME_PROCESSOR},
    {"library.lib*blas*", true, true, true, RC_REMEDY_SAME_LIBRARY},
    {"library.libmkl*", true, false, true, RC_REMEDY_SAME_LIBRARY},
    {"library.libcudnn*", false, true, true, RC_REMEDY_SAME_LIBRARY},
    {"gpu", false, true, false, RC_REMEDY_SAME_GPU},
    {"library.libm.*", true, false, false, RC_REMEDY_SAME_C_LIBRARY},
    {0},
};

const rc_eager_setting rc_eager_settings[] = {
    {"TORCHINDUCTOR_EMULATE_PRECISION_CASTS", "rounds to 16 bits wherever the eager run does", true},
    {"TORCHINDUCTOR_LITE_MODE", "calls the eager operators, and so gives up the speed of fusing them", false},
    {0}};
