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
