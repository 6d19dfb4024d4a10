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
    [RC_REMEDY_SAME_GIVEN] =
        {.general = "Give both runs the same data in the same order, and seed every generator that prepares "
                    "it. If this is a weight or a buffer, look at the code that made it."},
    [RC_REMEDY_COPY_SHARED_ARRAY] = {.general = "Copy the memory before the host changes it.",
                                     .pytorch = "An array from .numpy() shares the tensor's memory. Copy it "
                                                "before changing it: .numpy().copy()."},
    [RC_REMEDY_RESTORE_OPTIMIZER] =
        {.general = "Save the optimizer's state in the checkpoint, and load it when resuming.",
         .pytorch = "Save optimizer.state_dict() in the checkpoint, and load it when resuming."},
    [RC_REMEDY_RESTORE_SCALER] =
        {.general = "Save the loss scale in the checkpoint, and restore it when resuming.",
         .pytorch =
             "Save scaler.state_dict() of the GradScaler in the checkpoint, and load it when resuming."},
    [RC_REMEDY_RESTORE_SCHEDULER] =
        {.general = "Save the schedule's position in the checkpoint, and restore it when resuming.",
         .pytorch = "Save scheduler.state_dict() in the checkpoint, and load it "
                    "when resuming, after the scheduler is made."},
    [RC_REMEDY_RESTORE_SCHEDULER_IN_ORDER] =
        {.general = "Set the schedule up as in the first job, and only then restore its position.",
         .pytorch = "Make the scheduler with the settings of the first job, its total steps included. Only "
                    "then load the optimizer's state_dict, and the scheduler's whole."},
    [RC_REMEDY_RESTORE_RATE] = {.general = "Restore the schedule's position, and have it set the learning "
                                           "rate before the first resumed step."},
    [RC_REMEDY_RESTORE_COUNTER] = {.general = "Save the count that this number is computed from in the "
                                              "checkpoint, and restore it when resuming."},
    [RC_REMEDY_RESTORE_TENSOR] =
        {.general = "Save this tensor in the checkpoint, and restore it after it has been made."},
    [RC_REMEDY_RESTORE_RUNNING_TOTAL] = {.general = "The training is sound. For equal logs, save the running "
                                                    "total in the checkpoint, or save just after logging."},
    [RC_REMEDY_RESTORE_GENERATOR] =
        {.general = "Save the generator's state in the checkpoint, and restore it last when resuming.",
         .pytorch = "Save torch.get_rng_state() in the checkpoint, and call torch.set_rng_state as the last "
                    "thing before training goes on. On a GPU, do so with torch.cuda's too."},
    [RC_REMEDY_RESTORE_EACH_RANKS_GENERATOR] =
        {.general = "Save the generator's state of each rank, and have each restore its own."},
    [RC_REMEDY_RENEW_WORKERS] = {.general = "Make the loader with persistent_workers=False, so that each "
                                            "epoch seeds its workers from the global generator."},
    [RC_REMEDY_RESTORE_GENERATOR_LAST] =
        {.general = "Restore the generator's state after that draw.",
         .pytorch = "Call torch.set_rng_state after that draw, as the last thing before training goes on."},
    [RC_REMEDY_ISOLATE_LOADER] =
        {.general = "Give the loader a generator of its own, and seed that from the epoch's number.",
         .pytorch = "Keep the DataLoader off the global generator: in both runs, give it "
                    "generator=torch.Generator(), and seed that from the epoch's number before each epoch."},
    [RC_REMEDY_RESTORE_NUMPY] =
        {.general =
             "Save np.random.get_state() in the checkpoint, and call np.random.set_state when resuming."},
    [RC_REMEDY_RESTORE_PYTHON] =
        {.general = "Save random.getstate() in the checkpoint, and call random.setstate when resuming."},
    [RC_REMEDY_RESTORE_PRIVATE_GENERATOR] =
        {.general = "Save that generator's own state in the checkpoint, and restore it when resuming."},
    [RC_REMEDY_RESTORE_OUTSIDE_STATE] =
        {.general = "Save the state of the code that makes this data in the checkpoint, such as a stream's "
                    "position or a normaliser's running statistics, and restore it when resuming."},
    [RC_REMEDY_RESTORE_DATA_POSITION] =
        {.general = "Save the data's position in the checkpoint. When resuming, shuffle that epoch as "
                    "before, and skip the batches that were used."},
    [RC_REMEDY_SET_EPOCH] = {.general = "Call sampler.set_epoch(epoch) with the true epoch before each "
                                        "epoch's iterator is made, also when resuming."},
    [RC_REMEDY_REGISTER_BUFFER] =
        {.general = "Save it in the checkpoint.",
         .pytorch = "Make it a persistent buffer with register_buffer, so that state_dict() saves it."},
    [RC_REMEDY_LOAD_ALL_KEYS] = {.general = "Load with strict=True, and mend the keys that it reports."},
    [RC_REMEDY_SAME_PARAMETER_ORDER] =
        {.general = "Load each optimizer's own state, with its parameters in the order that they had when it "
                    "was saved.",
         .pytorch = "Load each optimizer's own state, with its parameters in the order that they had when it "
                    "was saved: load_state_dict matches them by position."},
    [RC_REMEDY_SAVE_FULL_PRECISION] =
        {.general = "Save this tensor in the checkpoint in its own type, and restore it from there."},
    [RC_REMEDY_SAVE_AT_ONE_MOMENT] = {.general =
                                          "Look at what is saved: the checkpoint has to hold the very values "
                                          "that the training goes on with, all from one moment."},
    [RC_REMEDY_CLONE_SNAPSHOT] = {.general = "Clone the tensors of the snapshot when it is taken.",
                                  .pytorch = "Take the snapshot with copy.deepcopy(model.state_dict())."},
    [RC_REMEDY_SAVE_AFTER_STEP] = {.general = "Save only just after the optimizer's step: a checkpoint does "
                                              "not hold the gradients that are being accumulated."},
    [RC_REMEDY_RESTORE_SAME] =
        {.general = "Restore the same checkpoint in both runs: look at the code that chooses it."},
    [RC_REMEDY_PASS_IN_EVAL_MODE] = {.general =
                                         "Call .eval() on the model for that pass, and .train() after it."},
    [RC_REMEDY_SAME_MODE] = {.general = "Call .train() on it before training goes on. If this is an "
                                        "evaluation, call .eval() in both runs."},
    [RC_REMEDY_TIE_AFTER_LOADING] = {.general = "Tie them again after loading.",
                                     .pytorch = "Tie them again after loading and before the optimizer is "
                                                "made. load_state_dict(assign=True) unties them."},
    [RC_REMEDY_TIE_ALIKE] = {.general = "Tie them in both runs, before the optimizer is made."},
    [RC_REMEDY_GIVE_GRADIENT] = {.general = "An optimizer passes over a parameter with no gradient. Find "
                                            "where that run cuts it off from the loss."},
    [RC_REMEDY_UNFREEZE] = {.general = "Give it the same requires_grad in both runs."},
    [RC_REMEDY_CHECKPOINT_WITHOUT_REENTRY] = {.general = "Call checkpoint with use_reentrant=False."},
    [RC_REMEDY_MAKE_OPTIMIZER_AFTER_LOADING] =
        {.general = "Make the optimizer after the model is loaded.",
         .pytorch = "Make the optimizer after the model is loaded, from all its parameters. "
                    "load_state_dict(assign=True) replaces them, and an older optimizer keeps the old ones."},
    [RC_REMEDY_CLEAR_GRADIENTS_ALIKE] = {.general = "Call zero_grad with the same set_to_none in both runs."},
    [RC_REMEDY_SAME_PARAMETERS] =
        {.general = "Give both optimizers the same parameters, after the last of them has been made."},
    [RC_REMEDY_KEEP_BUFFERS_OUT_OF_RECOMPUTATION] = {.general =
                                                         "Keep that module out of the checkpointed part, or "
                                                         "restore its buffers after the recomputation."},
    [RC_REMEDY_FIND_DATA_SOURCE] = {.general = "No recorded generator or listing explains it. Compare the "
                                               "files or arrays from which the runs make it."},
    [RC_REMEDY_SAME_SLICE] =
        {.general = "Have both runs take the same part: look at the code that computes the index."},
    [RC_REMEDY_READ_SAME_TENSOR] =
        {.general =
             "Have both runs read the same tensor here: look at the code that chooses it or keeps it."},
    [RC_REMEDY_FIX_ORDER] = {.general =
                                 "Look at the code that puts them in this order, and make that order fixed."},
    [RC_REMEDY_SAME_WORKERS] = {.general = "Use as many workers in both runs.",
                                .pytorch = "Give the DataLoader the same num_workers in both runs."},
    [RC_REMEDY_LOAD_IN_ORDER] = {.general = "Have the loader hand out its batches in order.",
                                 .pytorch = "Make the DataLoader with in_order=True."},
    [RC_REMEDY_GATHER_IN_ORDER] =
        {.general = "Take the results in the order in which the work was handed out, as map does."},
    [RC_REMEDY_SORT_LISTING] = {.general = "Wrap that listing in sorted()."},
    [RC_REMEDY_SORT_SET] = {.general = "Go through that set in sorted() order. To confirm the cause first, "
                                       "give both runs PYTHONHASHSEED=0."},
    [RC_REMEDY_FIX_HASH_SEED] = {.general = "Give both runs PYTHONHASHSEED=0."},
    [RC_REMEDY_SAME_BATCH_SIZE] =
        {.general = "Use the same batch size in both runs, and keep or drop a short last batch alike.",
         .pytorch = "Use the same batch size and drop_last in both runs."},
    [RC_REMEDY_SAME_SIZE] =
        {.general = "Give it the same size in both runs: it may follow from the batch size or the padding."},
    [RC_REMEDY_SAME_PADDING] = {.general = "Pad to the same length in both runs."},
    [RC_REMEDY_SAME_BUCKETS] = {.general = "Give DistributedDataParallel the same bucket_cap_mb, and its "
                                           "parameters in the same order, in both runs."},
    [RC_REMEDY_SAME_SEED] = {.general = "Give that call the same number in both runs."},
    [RC_REMEDY_DO_NOT_SEED_AGAIN] = {.general = "Do not seed again there. If a library does it, save the "
                                                "generator's state before that call and restore it after."},
    [RC_REMEDY_SEED_PRIVATE] = {.general = "Give that generator a seed of its own where it is made."},
    [RC_REMEDY_SEED_PRIVATE_TORCH] =
        {.general = "Seed that generator with the same number in both runs.",
         .pytorch = "Call manual_seed on that torch.Generator, with the same number in both runs."},
    [RC_REMEDY_SEED_GYMNASIUM_SPACE] = {.general =
                                            "Seed each of Gymnasium's generators: env.reset(seed=...), and "
                                            "env.action_space.seed(...) for its samples."},
    [RC_REMEDY_SEED_OPTUNA] =
        {.general = "Give the study a seeded sampler, such as optuna.samplers.TPESampler(seed=0)."},
    [RC_REMEDY_ISOLATE_OUTSIDE_DRAWS] =
        {.general =
             "Both runs seed it alike, so one draws more from it. Give the data a generator of its own."},
    [RC_REMEDY_DRAW_IN_SAME_ORDER] =
        {.general = "Make these draws in the same order in both runs, or seed again before each."},
    [RC_REMEDY_SEED] = {.general = "Seed the generator with the same number before the first random draw.",
                        .pytorch =
                            "Call torch.manual_seed with the same number before the first random draw."},
    [RC_REMEDY_SEED_EACH_TRAINING] =
        {.general = "Seed the generator at the start of each training.",
         .pytorch =
             "Seed at the start of each trial, fold or recorded call, before its model and data are made: "
             "torch.manual_seed, and np.random.seed and random.seed if it draws from those."},
    [RC_REMEDY_GENERATOR_FOR_EACH_TRAINING] =
        {.general = "Make that generator anew, or seed it again, at the start of each trial or fold."},
    [RC_REMEDY_COPY_FOR_EACH_TRAINING] =
        {.general = "Give each trial or fold a copy of its own, or set the value up again at its start."},
    [RC_REMEDY_SEED_NUMPY] = {.general =
                                  "Call np.random.seed at the start, with the same number in both runs."},
    [RC_REMEDY_SEED_PYTHON] = {.general =
                                   "Call random.seed at the start, with the same number in both runs."},
    [RC_REMEDY_SEED_AT_SAME_POINTS] =
        {.general = "Seed or restore the generator at the same points in both runs, and to the same state."},
    [RC_REMEDY_SEED_WORKERS] = {.general = "Each worker has a seed of its own, so use as many workers in "
                                           "both runs, or seed each sample from its index.",
                                .pytorch = "Each DataLoader worker has a seed of its own, so use the same "
                                           "num_workers in both runs, or seed each sample from its index."},
    [RC_REMEDY_DRAW_ALIKE] = {.general = "Draw alike in both runs after seeding."},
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
        {.general = "Give both runs the same learning rate, schedule and optimizer settings."},
    [RC_REMEDY_SAME_PRECISION] = {.general = "Use the same types and precision settings in both runs."},
    [RC_REMEDY_SAME_PRECISION_SETTINGS] =
        {.general = "Use the same TF32 and denormal settings in both runs.",
         .pytorch =
             "Use the same torch.set_float32_matmul_precision, TF32 and denormal settings in both runs."},
    [RC_REMEDY_SAME_COMPILED_PRECISION] = {.general = "Compile both with the same precision: without "
                                                      "--use_fast_math, and with the same TF32 setting."},
    [RC_REMEDY_SAME_ROUNDING_MODE] =
        {.general = "Find the code that calls fesetround, and set FE_TONEAREST again after it."},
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
         .pytorch = "Do not raise a tolerance for this. If both runs have the same source, wrap this part in "
                    "torch.compiler.disable, and report "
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
        {.general = "Record again without the graph, to see inside it. The list of what went unseen says why "
                    "it is whole.",
         .pytorch = "Record again without cpp_wrapper or CUDA graphs, to see inside it."},
    [RC_REMEDY_COLLECTIVES_AS_OPERATORS] =
        {.general =
             "Put each call of NCCL into an operator scope that declares its buffers, and record again.",
         .pytorch = "Record again on one GPU, or with DistributedDataParallel in place of nn.DataParallel."},
    [RC_REMEDY_COMPARE_STRICTLY] =
        {.general = "Run diff with --strict, which starts from every result that differs."},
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
