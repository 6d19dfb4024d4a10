#include "diff/frameworks/remedies.h"

// NOLINTBEGIN(bugprone-suspicious-missing-comma)
static const struct {
    const char *general;
    const char *pytorch; /* or NULL, if the general one says it all */
} remedies[RC_REMEDY_COUNT] = {
    [RC_REMEDY_INITIALISE] =
        {.general = "Initialise the memory before it is read.",
         .pytorch = "Initialise the tensor: torch.zeros in place of torch.empty, or a function of nn.init."},
    [RC_REMEDY_SAME_DATA] =
        {.general =
             "Give both runs the same data in the same order, and seed every generator that prepares it."},
    [RC_REMEDY_FIND_PRIVATE_GENERATOR] =
        {.general = "Give both runs the same data in the same order. NumPy's and Python's global generators "
                    "show no difference, so check files, the order of directory listings, and private "
                    "generators such as np.random.default_rng() with no seed."},
    [RC_REMEDY_FIND_PRIVATE_GENERATOR_OR_HASH_SEED] =
        {.general = "Give both runs the same data in the same order. NumPy's and Python's global generators "
                    "show no difference, so check files, the order of directory listings, and private "
                    "generators such as np.random.default_rng() with no seed. The hash seeds differ, which "
                    "reorders sets of strings: set PYTHONHASHSEED=0."},
    [RC_REMEDY_COPY_SHARED_ARRAY] = {.general = "Copy the memory before the host changes it.",
                                     .pytorch = "An array from .numpy() shares the tensor's memory. Copy it "
                                                "before changing it: .numpy().copy()."},
    [RC_REMEDY_RESTORE_OPTIMIZER] =
        {.general = "Save the optimizer's state in the checkpoint, and load it when resuming.",
         .pytorch = "Save optimizer.state_dict() in the checkpoint, and load it when resuming."},
    [RC_REMEDY_SEED] = {.general = "Seed the generator with the same number before the first random draw.",
                        .pytorch =
                            "Call torch.manual_seed with the same number before the first random draw."},
    [RC_REMEDY_SEED_NUMPY] = {.general =
                                  "Call np.random.seed at the start, and draw from it alike in both runs."},
    [RC_REMEDY_SEED_PYTHON] = {.general =
                                   "Call random.seed at the start, and draw from it alike in both runs."},
    [RC_REMEDY_SEED_NUMPY_AND_PYTHON] =
        {.general =
             "Call np.random.seed and random.seed at the start, and draw from them alike in both runs."},
    [RC_REMEDY_SEED_AT_SAME_POINTS] = {.general = "Seed at the same points in both runs. To resume, save the "
                                                  "generator's state in the checkpoint, and restore it last.",
                                       .pytorch =
                                           "Seed at the same points in both runs. To resume, save "
                                           "torch.get_rng_state() in the checkpoint, and restore it last."},
    [RC_REMEDY_SEED_WORKERS] = {.general = "Each worker has a seed of its own, so use as many workers in "
                                           "both runs, or seed each sample from its index.",
                                .pytorch = "Each DataLoader worker has a seed of its own, so use the same "
                                           "num_workers in both runs, or seed each sample from its index."},
    [RC_REMEDY_DRAW_ALIKE] = {.general = "Draw alike in both runs after seeding. To resume, save the "
                                         "generator's state in the checkpoint, and restore it last.",
                              .pytorch = "Draw alike in both runs after seeding. To resume, save "
                                         "torch.get_rng_state() in the checkpoint, and restore it last."},
    [RC_REMEDY_ISOLATE_EXTRA_DRAW] = {.general = "Give that draw a generator of its own.",
                                      .pytorch =
                                          "Give that draw a torch.Generator of its own (a DataLoader takes "
                                          "generator=), or put it inside torch.random.fork_rng()."},
    [RC_REMEDY_ISOLATE_UNEVEN_DRAW] =
        {.general = "Give that draw a generator of its own, or make it the same size in both runs.",
         .pytorch = "Give that draw a torch.Generator of its own, or make it the same size in both runs."},
    [RC_REMEDY_DRAW_AS_EAGER] = {.general = "Have both runs generate random numbers in the same way.",
                                 .pytorch = "Set torch._inductor.config.fallback_random = True to have the "
                                            "compiled run draw as the eager one does."},
    [RC_REMEDY_SAME_ARGUMENT] =
        {.general =
             "Give both runs the same value: compare their configurations, and the code that computes it.",
         .pytorch =
             "Give both runs the same value: compare their configurations, and the Python that computes it."},
    [RC_REMEDY_SAME_OPTIMIZER_SETTINGS] =
        {.general = "Give both runs the same learning rate, schedule and optimizer settings.",
         .pytorch = "Give both runs the same learning rate, schedule and optimizer settings. To resume, save "
                    "and load the scheduler's state_dict() too."},
    [RC_REMEDY_SAME_PRECISION] = {.general = "Use the same types and precision settings in both runs."},
    [RC_REMEDY_SAME_PRECISION_SETTINGS] =
        {.general = "Use the same TF32 and denormal settings in both runs.",
         .pytorch =
             "Use the same torch.set_float32_matmul_precision, TF32 and denormal settings in both runs."},
    [RC_REMEDY_SAME_COMPILED_PRECISION] = {.general = "Compile both with the same precision: without "
                                                      "--use_fast_math, and with the same TF32 setting."},
    [RC_REMEDY_SAME_CASTS] =
        {.general = "Use the same types in both runs.",
         .pytorch =
             "Use the same types in both runs: check torch.autocast, and calls of .to, .half and .float."},
    [RC_REMEDY_ROUND_AS_EAGER] = {.general = "Have both runs round at the same points.",
                                  .pytorch = "Set TORCHINDUCTOR_EMULATE_PRECISION_CASTS=1 to have the "
                                             "compiled run round as the eager one does."},
    [RC_REMEDY_SAME_CONTRACTION] =
        {.general = "Compile both with the same contraction setting: -fmad=false for nvcc, "
                    "enable_fp_fusion=False for Triton, -ffp-contract=off for C++."},
    [RC_REMEDY_SAME_HOST_CONTRACTION] =
        {.general = "Compile both with -ffp-contract=off, and with the same compiler.",
         .pytorch = "Set TORCHINDUCTOR_CPP_ENABLE_FLOATING_POINT_CONTRACT_FLAG=off in both runs, and use the "
                    "same C++ compiler."},
    [RC_REMEDY_SAME_ORDER] =
        {.general = "Have both runs add in the same order, or accept a difference of rounding."},
    [RC_REMEDY_SAME_THREADS] = {.general = "Use the same number of threads in both runs.",
                                .pytorch = "Use the same number of threads in both runs: set "
                                           "OMP_NUM_THREADS, or call torch.set_num_threads."},
    [RC_REMEDY_SAME_LAYOUT] = {.general = "Lay the input out alike in both runs.",
                               .pytorch =
                                   "Use the same memory format in both runs, or call .contiguous() first."},
    [RC_REMEDY_SAME_IMAGE_LAYOUT] = {.general = "Lay the input out alike in both runs.",
                                     .pytorch =
                                         "Use the same memory format in both runs. If torch.compile chose "
                                         "channels-last, TORCHINDUCTOR_LAYOUT_OPTIMIZATION=0 stops it."},
    [RC_REMEDY_SAME_GRID] =
        {.general = "Launch it with the same grid and blocks in both runs, on the same model of GPU."},
    [RC_REMEDY_SAME_TUNING] =
        {.general = "Have both runs use the same tuning.",
         .pytorch = "Set TORCHINDUCTOR_DETERMINISTIC=1, or let both runs share one warm compile cache."},
    [RC_REMEDY_SAME_BATCH] = {.general =
                                  "Use the same batch size and number of accumulation steps in both runs."},
    [RC_REMEDY_SAME_COLLECTIVE] =
        {.general = "Use the same ranks, topology and algorithm in both runs: fix NCCL_ALGO and NCCL_PROTO."},
    [RC_REMEDY_ADD_IN_FIXED_ORDER] =
        {.general =
             "Add in a fixed order: write each block's partial sum, then add those in a second kernel.",
         .pytorch = "Call torch.use_deterministic_algorithms(True)."},
    [RC_REMEDY_SAME_IMPLEMENTATION] = {.general = "Use the same implementation in both runs."},
    [RC_REMEDY_SAME_WORK] = {.general = "Do that work in both runs, or in neither."},
    [RC_REMEDY_SAME_SETTING] = {.general = "Use the same setting in both runs."},
    [RC_REMEDY_SAME_DEVICE] = {.general = "Run it on the same kind of device in both runs."},
    [RC_REMEDY_SAME_FUNCTION] =
        {.general = "Launch the same function, and use the same GPU and libraries in both runs.",
         .pytorch =
             "Set torch.backends.cudnn.benchmark = False, and use the same GPU and libraries in both runs."},
    [RC_REMEDY_SAME_GENERATED_SOURCE] =
        {.general =
             "Compile with the same version, settings, thread count and instruction set in both runs."},
    [RC_REMEDY_SAME_COMPILER] = {.general = "Use the same compiler and options in both runs."},
    [RC_REMEDY_COMPILE_BOTH_OR_NEITHER] =
        {.general = "Compare like with like: compile both runs or neither.",
         .pytorch = "Compare like with like: compile both runs or neither. To keep this part eager in a "
                    "compiled model, wrap it in torch.compiler.disable."},
    [RC_REMEDY_SAME_OPTIMIZER] =
        {.general = "Use the same optimizer in both runs.",
         .pytorch = "Use the same optimizer in both runs, with the same foreach= and fused= arguments."},
    [RC_REMEDY_SAME_ATTENTION] =
        {.general = "Use the same implementation of attention in both runs.",
         .pytorch =
             "Use the same attention backend in both runs: choose it with torch.nn.attention.sdpa_kernel."},
    [RC_REMEDY_SAME_INSTRUCTION_SET] = {.general = "Use the same instruction set in both runs.",
                                        .pytorch = "Use the same instruction set in both runs: set "
                                                   "ATEN_CPU_CAPABILITY to one that both processors have."},
    [RC_REMEDY_SAME_PYTORCH_VERSION] = {.general = "Use the same version of that library in both runs.",
                                        .pytorch = "Use the same version of PyTorch in both runs."},
    [RC_REMEDY_SAME_PYTORCH_BUILD] = {.general = "Use the same build of that library in both runs.",
                                      .pytorch = "Use the same build of PyTorch in both runs."},
    [RC_REMEDY_SAME_MKL_SETTINGS] = {.general = "Give MKL the same settings in both runs."},
    [RC_REMEDY_SAME_ONEDNN_SETTINGS] = {.general = "Give oneDNN the same settings in both runs."},
    [RC_REMEDY_SAME_PROCESSOR] = {.general = "MKL and oneDNN choose code by processor. Use the same model, "
                                             "or set MKL_CBWR=COMPATIBLE and ONEDNN_MAX_CPU_ISA."},
    [RC_REMEDY_SAME_LIBRARY] = {.general = "Use the same version of that library in both runs."},
    [RC_REMEDY_SAME_GPU] = {.general = "Use the same model of GPU in both runs."},
    [RC_REMEDY_SAME_C_LIBRARY] =
        {.general = "Use the same C library in both runs, for example through a container."},
    [RC_REMEDY_KEEP_IN_RANGE] = {.general =
                                     "Keep its inputs in the range where it has a finite result: clamp "
                                     "them, add an epsilon, or use a wider type."},
    [RC_REMEDY_LEAVE_ONE_UNMASKED] = {.general =
                                          "Keep that infinity from deciding the result. For a mask, leave "
                                          "an element of each row unmasked, or use a large finite number."},
    [RC_REMEDY_CLEAN_DATA] = {.general = "Find it in the data, or in the code that prepares the data."},
    [RC_REMEDY_RECORD_SKETCHES] = {.general =
                                       "To name the kernel that made it, record again with --measure."},
    [RC_REMEDY_FIND_UNSKETCHED] = {.general =
                                       "No result that has a sketch holds it. Look at the kernels that "
                                       "went unseen, and at those whose operands have no type."},
    [RC_REMEDY_FIND_RACE] =
        {.general = "Look for threads that write the same element, or read it without a barrier.",
         .pytorch = "Look for threads that write the same element, or read it unsynchronised. Try "
                    "torch.use_deterministic_algorithms(True), or one thread."},
    [RC_REMEDY_FIND_RACE_OR_KEPT_STATE] =
        {.general = "Look for threads that write the same element or read it unsynchronised, and for state "
                    "that the kernel keeps between calls."},
    [RC_REMEDY_FIND_HIDDEN_INPUT] =
        {.general =
             "Look for state that this kernel reads besides its arguments: globals, files, the clock."},
    [RC_REMEDY_FIND_HIDDEN_DEPENDENCY] =
        {.general =
             "Look for what the kernel depends on besides its arguments: globals, variables, libraries."},
    [RC_REMEDY_BISECT_COMPILER] =
        {.general = "Do not raise a tolerance for this. Keep this part from being compiled, and report it to "
                    "the compiler's authors.",
         .pytorch = "Do not raise a tolerance for this. Wrap this part in torch.compiler.disable, and report "
                    "it to PyTorch. Its compiler bisector can find the pass."},
    [RC_REMEDY_MEND_FORMULA] = {.general = "Do not raise a tolerance for this. The runs compute different "
                                           "things here: compare their formulas, constants and options."},
    [RC_REMEDY_SAME_ROWS] = {.general =
                                 "Check the positions, masks and statistics that reach this kernel: a row "
                                 "must not depend on the padding, the other samples or the cache."},
    [RC_REMEDY_KEEP_IDS_WHOLE] = {.general = "Convert them to integers before the cast to the narrow type."},
    [RC_REMEDY_CLONE_ALIASED] =
        {.general =
             "Copy the tensor before it is changed in place: in one run it shares its memory with another.",
         .pytorch = "Call clone() on the tensor before it is changed in place, or change it out of place: in "
                    "one run it shares its memory with another."},
    [RC_REMEDY_WEIGH_PIECES_OF_BATCH] =
        {.general = "Weigh each piece's loss by its share of the whole batch's terms. Ranks average their "
                    "gradients, and accumulation adds them."},
    [RC_REMEDY_NORMALISE_OVER_WHOLE_BATCH] =
        {.general = "Take the statistics over the whole batch, or use a norm that treats each sample alone.",
         .pytorch = "Use SyncBatchNorm between ranks. With accumulation, use a norm that treats each sample "
                    "alone, such as GroupNorm."},
    [RC_REMEDY_LIVE_WITH_AMPLIFIER] = {.general = "Nothing is wrong here. If the gap matters, compute this "
                                                  "operator and its inputs in a wider type."},
    [RC_REMEDY_REPORT_WRONG_RESULT] =
        {.general = "Do not raise a tolerance for this. Report the kernel to its authors: `reprocheck replay "
                    "--save FILE` keeps it with its inputs.",
         .pytorch =
             "Do not raise a tolerance for this. `reprocheck replay --script FILE` writes a reproducer for a "
             "bug report. If the wrong kernel is a compiled one, wrap its line in torch.compiler.disable."},
    [RC_REMEDY_RECORD_WITHOUT_GRAPH] =
        {.general = "Record again without CUDA graphs, to see inside it.",
         .pytorch = "Record again without cpp_wrapper or CUDA graphs, to see inside it."},
    [RC_REMEDY_GATHER_PARTS] = {.general =
                                    "Copy the parts of every node into the run's folder, and compare again."},
    [RC_REMEDY_SAVE_ALIKE] = {.general = "Have both runs decide alike when to save it."},
    [RC_REMEDY_FIND_SAVED_NUMBER] =
        {.general = "Look at the code that computes them. If they only say how long something took, save "
                    "them under a key that says so, such as 'train_seconds'."},
    [RC_REMEDY_FIND_FILE_WRITER] =
        {.general =
             "No recorded kernel explains that. Look at the code that makes it, and seed its generators.",
         .pytorch = "No recorded kernel explains that. Look at the code outside PyTorch that makes it, and "
                    "seed its generators."},
};
// NOLINTEND(bugprone-suspicious-missing-comma)

const char *rc_remedy_text(rc_remedy remedy, bool for_pytorch)
{
    return for_pytorch && remedies[remedy].pytorch ? remedies[remedy].pytorch : remedies[remedy].general;
}
