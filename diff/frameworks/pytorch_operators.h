/* What PyTorch's operators do, by their names. The differ and the PyTorch binding both read this table, so
 * it is C and C++ at once, and the build copies it beside the binding's sources. */
#ifndef RC_FRAMEWORKS_PYTORCH_OPERATORS_H
#define RC_FRAMEWORKS_PYTORCH_OPERATORS_H

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

typedef enum rc_pytorch_trait {
    RC_PYTORCH_MULTIPLIES, /* matrices. This and the next two each have a precision setting of their own */
    RC_PYTORCH_CONVOLVES,
    RC_PYTORCH_RECURS,
    RC_PYTORCH_CALLS_LIBRARY, /* as those three do: MKL, oneDNN or cuBLAS chooses the algorithm */
    RC_PYTORCH_REDUCES,
    RC_PYTORCH_DRAWS_NORMAL, /* their names look like a norm's */
    RC_PYTORCH_GATHERS,      /* copies out those elements of its first argument that the others index */
    RC_PYTORCH_SCATTERS,     /* overwrites some elements of its first argument */
    RC_PYTORCH_COMMUTES,
    RC_PYTORCH_COPIES,
    RC_PYTORCH_ATTENDS,
    RC_PYTORCH_CHOOSES,        /* among the scores in its first argument */
    RC_PYTORCH_TAKES_LISTS,    /* and does one thing to each of their tensors */
    RC_PYTORCH_MIXES_SAMPLES,  /* of a batch, so a piece of that gives other numbers */
    RC_PYTORCH_EVERYDAY,       /* nearly every model runs it, so a fault in it would be known */
    RC_PYTORCH_APPLIES_MASK,   /* besides those that scatter */
    RC_PYTORCH_KEEPS_MASK,     /* it reduces, and a mask's infinities stay in their places */
    RC_PYTORCH_UNSCALES,       /* for a loss scaler, and looks for an overflow */
    RC_PYTORCH_BROADCASTS,     /* to other ranks */
    RC_PYTORCH_COUNTS_RESULTS, /* the host waits for the device, to learn the result's size */
    /* These add floats atomically. Those on a device are from the list of operators that
     * torch.use_deterministic_algorithms replaces or refuses. */
    RC_PYTORCH_ATOMIC,
    RC_PYTORCH_ATOMIC_IF_ACCUMULATING,
    RC_PYTORCH_ATOMIC_ON_DEVICE,
    RC_PYTORCH_ATOMIC_ON_DEVICE_IF_REDUCING
} rc_pytorch_trait;

/* `name` may have a namespace, which is not looked at. */
static inline bool rc_pytorch_operator_has(const char *name, rc_pytorch_trait trait)
{
    static const struct {
        rc_pytorch_trait trait;
        const char *patterns[24]; /* for fnmatch, with room for a NULL after the longest list */
    } table[] = {
        {RC_PYTORCH_MULTIPLIES, {"*mm", "*mm_", "*mm_activation", "*mv", "*attention*", "*linear"}},
        {RC_PYTORCH_CONVOLVES, {"*convolution*"}},
        {RC_PYTORCH_RECURS, {"*rnn*"}},
        {RC_PYTORCH_CALLS_LIBRARY, {"dot", "vdot", "*linalg_*", "_fft_*"}},
        {RC_PYTORCH_REDUCES,
         {"sum",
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
          "*reduce_scatter*"}},
        {RC_PYTORCH_DRAWS_NORMAL, {"normal*", "log_normal*"}},
        {RC_PYTORCH_GATHERS, {"index", "index_select", "embedding", "gather", "take"}},
        {RC_PYTORCH_SCATTERS,
         {"*index_put*", "index_copy*", "index_fill*", "scatter", "scatter_", "masked_scatter*",
          "masked_fill*", "slice_scatter", "select_scatter", "put*"}},
        {RC_PYTORCH_COMMUTES,
         {"add", "mul", "maximum", "minimum", "eq", "ne", "logical_and", "logical_or", "bitwise_and",
          "bitwise_or", "bitwise_xor"}},
        {RC_PYTORCH_APPLIES_MASK, {"where", "add", "add_", "sub", "sub_", "baddbmm", "minimum"}},
        {RC_PYTORCH_COPIES, {"_to_copy", "copy_"}},
        {RC_PYTORCH_ATTENDS, {"*attention*", "*flash_attn*"}},
        {RC_PYTORCH_CHOOSES, {"argmax", "argmin", "multinomial"}},
        {RC_PYTORCH_TAKES_LISTS, {"_foreach_*", "_fused_ada*", "_fused_sgd*", "_amp_foreach_*"}},
        {RC_PYTORCH_MIXES_SAMPLES, {"*_loss*", "*cross_entropy*", "*batch_norm*", "mean", "sum"}},
        {RC_PYTORCH_EVERYDAY,
         {"add",
          "add_",
          "sub",
          "mul",
          "mul_",
          "div",
          "*mm",
          "sum",
          "mean",
          "clone",
          "copy_",
          "_to_copy",
          "cat",
          "*_like",
          "zero*",
          "fill_",
          "relu*",
          "threshold_backward",
          "native_layer_norm*",
          "*softmax*",
          "convolution*",
          "mse_loss*",
          "nll_loss_*"}},
        {RC_PYTORCH_KEEPS_MASK, {"*log_softmax"}},
        {RC_PYTORCH_UNSCALES, {"_amp_foreach_non_finite_check*"}},
        {RC_PYTORCH_BROADCASTS, {"*broadcast*"}},
        {RC_PYTORCH_COUNTS_RESULTS, {"nonzero", "masked_select", "*unique*", "bincount"}},
        {RC_PYTORCH_ATOMIC, {"_unsafe_masked_index_put_accumulate"}},
        {RC_PYTORCH_ATOMIC_IF_ACCUMULATING, {"*index_put*", "put*"}},
        {RC_PYTORCH_ATOMIC_ON_DEVICE,
         {"index_add*",
          "index_reduce*",
          "scatter_add*",
          "scatter_reduce*",
          "bincount",
          "histc",
          "_embedding_bag*backward",
          "_ctc_loss_backward",
          "nll_loss2d_forward",
          "grid_sampler_*_backward",
          "*upsample_*linear*_backward",
          "*upsample_bicubic*_backward",
          "re*_pad*_backward",
          "*adaptive_*_pool*_backward",
          "avg_pool3d_backward",
          "max_pool3d_*backward",
          "fractional_max_pool*_backward",
          "*flash_attention_backward",
          "*efficient_attention_backward",
          "*cudnn_attention_backward",
          "*flash_attn*_backward"}},
        {RC_PYTORCH_ATOMIC_ON_DEVICE_IF_REDUCING, {"scatter*"}},
    };
    const char *colons = strstr(name, "::");
    for (size_t row = 0; row < sizeof table / sizeof *table; row++)
        for (const char *const *pattern = table[row].patterns; table[row].trait == trait && *pattern;
             pattern++)
            if (fnmatch(*pattern, colons ? colons + 2 : name, 0) == 0)
                return true;
    return false;
}

#endif
