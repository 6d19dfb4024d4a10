#include "rules.hpp"

#include "lock.hpp"
#include "memo.hpp"
#include "pytorch_operators.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <reprocheck.h>

#include <fnmatch.h>
#include <unordered_map>

namespace rc
{
namespace
{

using Patterns = std::initializer_list<const char *>;

constexpr struct {
    const char *pattern;
    Treatment treatment;
} treatments[] = {
    {"aten::empty", Treatment::allocator},
    {"aten::empty_*", Treatment::allocator},
    {"aten::new_empty*", Treatment::allocator},
    {"aten::_empty_*quantized", Treatment::allocator},
    {"aten::lift_fresh", Treatment::importer},
    {"aten::set_", Treatment::importer},
    {"aten::from_file", Treatment::importer},
    {"aten::allclose", Treatment::readback},
    {"aten::equal", Treatment::readback},
    {"aten::resolve_neg", Treatment::exporter},
    // Made of others, which copy parts of a blank buffer before they have filled them.
    {"aten::_pad_circular", Treatment::kernel},
    {"aten::_unsafe_view", Treatment::view},
    {"aten::unsafe_split*", Treatment::view},
    {"aten::resize_*", Treatment::view},
    {"aten::_resize_output_", Treatment::view},
    {"aten::record_stream", Treatment::view},
    {"aten::_efficientzerotensor", Treatment::view},
    {"aten::_coalesced_", Treatment::view},
    {"inductor::_reinterpret_tensor", Treatment::view},
    {"inductor::_alloc_from_pool", Treatment::view},
    {"inductor::resize_storage_bytes_", Treatment::view},
    {"c10d::*barrier*", Treatment::barrier},
    {"_c10d_functional::wait_tensor*", Treatment::view},
    {"_c10d_functional::_wrap_tensor_autograd", Treatment::view},
};

// These overwrite their first argument, or take only its shape. It may hold leftovers.
const Patterns first_is_unread = {"aten::copy_",
                                  "aten::fill_",
                                  "aten::zero_",
                                  "aten::uniform_",
                                  "aten::normal_",
                                  "aten::bernoulli_",
                                  "aten::random_",
                                  "aten::exponential_",
                                  "aten::geometric_",
                                  "aten::cauchy_",
                                  "aten::log_normal_",
                                  "aten::*_like",
                                  "aten::new_*",
                                  "aten::_new_zeros_*",
                                  "aten::copy",
                                  "aten::fill",
                                  "aten::_foreach_zero_",
                                  "aten::_foreach_copy_",
                                  "aten::copy_sparse_to_sparse_",
                                  "c10d::recv*",
                                  "_c10d_functional::irecv"};

const Patterns collectives = {"c10d::*", "_c10d_functional*", "_dtensor::shard_dim_alltoall", "symm_mem::*"};

// flash-attn returns its output and the softmax's sums. What comes last is written only with dropout.
constexpr const char *flash_forward = "*::_flash_attn*_forward";

// cuDNN advances this state, although the schema says that it is only read. It has padding, so the operators
// that wrote it stand for it.
constexpr const char *makes_dropout_state = "aten::_cudnn_init_dropout_state";

constexpr struct {
    const char *pattern;
    Indexing indexing;
    uint8_t argument = 0;
} indexings[] = {{"aten::searchsorted", Indexing::searches},
                 {"aten::bucketize", Indexing::searches, 1},
                 {"aten::_embedding_bag", Indexing::searches},
                 {"aten::_embedding_bag_forward_only", Indexing::searches},
                 {"aten::_embedding_bag_per_sample_weights_backward", Indexing::searches, 1},
                 {"aten::sparse_mask", Indexing::searches},
                 {"aten::index_put_", Indexing::by_list},
                 {"aten::_index_put_impl_", Indexing::by_list},
                 {"aten::index_add_", Indexing::along},
                 {"aten::index_copy_", Indexing::along},
                 {"aten::index_fill_", Indexing::along},
                 {"aten::index_reduce_", Indexing::along},
                 {"aten::scatter*_", Indexing::by_element},
                 {"aten::put_", Indexing::flat},
                 {"aten::embedding_renorm_", Indexing::rows},
                 {"aten::add_", Indexing::sparse_addend},
                 {"aten::sub_", Indexing::sparse_addend}};

// This fills one slice of a blank buffer. It returns the slice, and then the whole buffer.
constexpr const char *fills_a_slice = "fsdp::all_gather_copy_in";

// These update `running_mean` and `running_var` without saying so in their schemas.
const Patterns updates_statistics = {"aten::native_batch_norm", "aten::cudnn_batch_norm",
                                     "aten::miopen_batch_norm", "aten::batch_norm_update_stats",
                                     "aten::batch_norm_gather_stats*"};

// Results with bytes that nothing wrote, and the arguments that take them back.
constexpr struct {
    const char *name;
    size_t index;
} workspace_results[] = {{"aten::mkldnn_rnn_layer", 3},
                         {"aten::_ctc_loss", 1},
                         {"aten::_cudnn_rnn", 3},
                         {"aten::miopen_rnn", 3},
                         {"aten::cudnn_batch_norm", 3},
                         {"aten::_batch_norm_with_update", 3},
                         {"aten::_batch_norm_no_update", 3},
                         {"aten::_efficient_attention_forward", 1},
                         {"aten::_efficient_attention_forward", 2},
                         {"aten::_efficient_attention_forward", 3},
                         {"aten::_scaled_dot_product_efficient_attention", 1},
                         {"aten::_scaled_dot_product_efficient_attention", 2},
                         {"aten::_scaled_dot_product_efficient_attention", 3},
                         {"aten::_scaled_dot_product_flash_attention", 6},
                         {"aten::_scaled_dot_product_flash_attention", 7},
                         {"aten::_scaled_dot_product_cudnn_attention", 6},
                         {"aten::_scaled_dot_product_cudnn_attention", 7},
                         {"aten::_flash_attention_forward", 2},
                         {"aten::_flash_attention_forward", 3}};

constexpr struct {
    const char *pattern, *argument;
} workspace_arguments[] = {{"aten::mkldnn_rnn_layer_backward", "workspace"},
                           {"aten::_ctc_loss_backward", "log_alpha"},
                           {"aten::*_backward", "reserve*"},
                           {"aten::*attention_backward", "philox_*"},
                           {"aten::*attention_backward", "rng_state"},
                           {"aten::*attention_backward", "unused"},
                           {"aten::*efficient_attention_backward", "logsumexp"},
                           {"*::_flash_attn*_backward", "rng_state"},
                           {"aten::rrelu_with_noise*", "noise"}};

const Patterns ignored_arguments = {"dtype",        "layout",        "device",    "pin_memory",
                                    "non_blocking", "memory_format", "async_op",  "timeout",
                                    "group_name",   "output_mask",   "out_dtype", "input_dtype"};

bool matches(const char *pattern, const std::string &text)
{
    return fnmatch(pattern, text.c_str(), 0) == 0;
}

bool matches(Patterns patterns, const std::string &text)
{
    return std::any_of(patterns.begin(), patterns.end(), [&](const char *one) { return matches(one, text); });
}

bool is_written(const c10::Argument &argument)
{
    const c10::AliasInfo *alias = argument.alias_info();
    return alias &&
           (alias->isWrite() || (!alias->containedTypes().empty() && alias->containedTypes()[0].isWrite()));
}

bool is_composite(const c10::OperatorHandle &op)
{
    using Key = c10::DispatchKey;
    return op.hasKernelForDispatchKey(Key::CompositeImplicitAutograd) &&
           !op.hasKernelForDispatchKey(Key::CPU) && !op.hasKernelForDispatchKey(Key::CUDA) &&
           !op.hasKernelForDispatchKey(Key::CompositeExplicitAutograd) &&
           !op.hasKernelForDispatchKey(Key::CompositeExplicitAutogradNonFunctional);
}

// Autocast registers a kernel for the operators that it casts, and lets all others fall through.
bool is_cast(const c10::OperatorHandle &op, c10::DispatchKey key)
{
    return op.hasKernelForDispatchKey(key) && !op.isKernelFallthroughKernel(key);
}

// A real number from a tensor comes from its elements. An integer or a truth mostly describes its form.
bool returns_a_number(const c10::FunctionSchema &schema)
{
    auto is_tensor = [](const c10::Argument &argument) {
        return matches("*Tensor*", argument.type()->str());
    };
    return schema.returns().size() == 1 && matches({"float", "Scalar"}, schema.returns()[0].type()->str()) &&
           std::any_of(schema.arguments().begin(), schema.arguments().end(), is_tensor);
}

Treatment treatment_of(const c10::OperatorHandle &op, const OperatorRule &rule)
{
    for (const auto &entry : treatments)
        if (matches(entry.pattern, rule.name))
            return entry.treatment;
    if (is_composite(op))
        return Treatment::composite;
    bool writes = false;
    for (const ArgumentRule &argument : rule.arguments)
        writes |= argument.written;
    for (const ResultRule &result : rule.results)
        writes |= result.recorded;
    if (!writes && returns_a_number(op.schema()))
        return Treatment::readback;
    return (writes || rule.flags & RC_OPERATOR_COLLECTIVE) && !op.hasTag(at::Tag::inplace_view)
               ? Treatment::kernel
               : Treatment::view;
}

// Collectives return before they finish, and c10d's schemas do not say what they write.
void apply_collective(const std::string &op, ArgumentRule &rule)
{
    rule.write_flags |= RC_TENSOR_DEFERRED;
    if (rc_pytorch_operator_has(op.c_str(), RC_PYTORCH_BROADCASTS) || matches("*::batch_p2p_ops", op))
        rule.read_flags |= RC_TENSOR_SCRATCH;
    if (!matches("c10d::*", op) || matches({"c10d::send", "c10d::check_for_nan"}, op) ||
        !matches({"tensors", "output*"}, rule.name))
        return;
    rule.written = true;
    rule.read = rule.read && rule.name == "tensors";
}

ArgumentRule argument_rule(const OperatorRule &op, const c10::Argument &argument, bool is_first)
{
    ArgumentRule rule;
    rule.name = argument.name();
    rule.written = is_written(argument);
    rule.read = !argument.is_out() && !(is_first && matches(first_is_unread, op.name));
    rule.ignored = matches(ignored_arguments, rule.name);
    if (matches(updates_statistics, op.name) && matches("running_*", rule.name)) {
        rule.written = true;
        rule.write_flags |= RC_TENSOR_IF_CHANGED;
    }
    // Other libraries declare their outputs as arguments that they change, and the caller has just allocated.
    if (rule.written && !matches("aten::*", op.name))
        rule.read_flags |= RC_TENSOR_SCRATCH;
    if (matches("aten::_cudnn_rnn*", op.name) && rule.name == "dropout_state") {
        rule.written = op.name == "aten::_cudnn_rnn";
        rule.read_flags = rule.write_flags = RC_TENSOR_DEFERRED | RC_TENSOR_SECONDARY;
    }
    for (const auto &entry : workspace_arguments)
        if (matches(entry.pattern, op.name) && matches(entry.argument, rule.name))
            rule.read_flags = rule.write_flags = RC_TENSOR_WORKSPACE;
    if (is_first && rc_pytorch_operator_has(op.name.c_str(), RC_PYTORCH_CHOOSES))
        rule.read_flags |= RC_TENSOR_SCORES;
    if (op.name == fills_a_slice && rule.name == "all_gather_output")
        rule.read = rule.written = false;
    if (op.flags & RC_OPERATOR_COLLECTIVE)
        apply_collective(op.name, rule);
    return rule;
}

ResultRule result_rule(const OperatorRule &op, const c10::Argument &result, size_t index, bool is_last)
{
    ResultRule rule;
    rule.name = !result.name().empty() ? result.name() : index ? "result" + std::to_string(index) : "result";
    rule.recorded =
        !result.alias_info() && matches("*Tensor*", result.type()->str()) && !matches("c10d::*", op.name);
    rule.recorded &= !(op.name == fills_a_slice && index);
    // Each result of a backward operator is the gradient of something.
    if (index && !matches("*_backward", op.name))
        rule.flags |= RC_TENSOR_SECONDARY;
    if (op.flags & RC_OPERATOR_COLLECTIVE || op.name == makes_dropout_state)
        rule.flags |= RC_TENSOR_DEFERRED;
    if (matches(flash_forward, op.name) && index && (is_last || index > 1))
        rule.flags |= RC_TENSOR_WORKSPACE;
    for (const auto &entry : workspace_results)
        if (op.name == entry.name && index == entry.index)
            rule.flags |= RC_TENSOR_WORKSPACE;
    return rule;
}

const OperatorRule *make_rule(const c10::OperatorHandle &op)
{
    const c10::FunctionSchema &schema = op.schema();
    auto *rule = new OperatorRule;
    rule->name = schema.name();
    rule->overload = schema.overload_name();
    rule->flags = matches(collectives, rule->name) ? RC_OPERATOR_COLLECTIVE : 0;
    rule->draws = op.hasTag(at::Tag::nondeterministic_seeded);
    rule->is_foreign = !matches("aten::*", rule->name) && !rule->flags;
    rule->sized_by_data = op.hasTag(at::Tag::dynamic_output_shape);
    rule->autocast_cpu = is_cast(op, c10::DispatchKey::AutocastCPU);
    rule->autocast_cuda = is_cast(op, c10::DispatchKey::AutocastCUDA);
    const char *name = rule->name.c_str();
    rule->multiplies = rc_pytorch_operator_has(name, RC_PYTORCH_MULTIPLIES);
    rule->convolves = rc_pytorch_operator_has(name, RC_PYTORCH_CONVOLVES);
    rule->recurs = rc_pytorch_operator_has(name, RC_PYTORCH_RECURS);
    rule->flags |= rc_pytorch_operator_has(name, RC_PYTORCH_UNSCALES) ? RC_OPERATOR_UNSCALES : 0;
    bool mixes = rule->multiplies || rule->convolves || rule->recurs ||
                 rc_pytorch_operator_has(name, RC_PYTORCH_REDUCES);
    rule->flags |= mixes && !rc_pytorch_operator_has(name, RC_PYTORCH_KEEPS_MASK) ? RC_OPERATOR_MIXES : 0;
    rule->gathers = matches("aten::*", rule->name) && rc_pytorch_operator_has(name, RC_PYTORCH_GATHERS);
    rule->indexing = rule->gathers ? Indexing::searches : Indexing::none;
    for (const auto &entry : indexings) {
        if (matches(entry.pattern, rule->name)) {
            rule->indexing = entry.indexing;
            rule->indexed = entry.argument;
        }
    }
    for (const c10::Argument &argument : schema.arguments()) {
        int index = static_cast<int>(rule->arguments.size());
        rule->arguments.push_back(argument_rule(*rule, argument, index == 0));
        rule->draws |= argument.name() == "generator";
        if (argument.name() == "beta" && matches({"aten::add*", "aten::baddbmm*"}, rule->name))
            rule->beta = index;
        if (matches({"dropout_p", "dropout"}, argument.name()))
            rule->dropout = index;
        if (argument.name() == "non_blocking")
            rule->non_blocking = index;
    }
    if (rule->beta >= 0)
        rule->arguments[0].read_flags |= RC_TENSOR_ADDEND;
    for (const c10::Argument &result : schema.returns())
        rule->results.push_back(
            result_rule(*rule, result, rule->results.size(), &result == &schema.returns().back()));
    rule->treatment = treatment_of(op, *rule);
    return rule;
}

auto &rules = immortal<std::unordered_map<const char *, const OperatorRule *>>();
Memo<OperatorRule, 1 << 11> recent_rules; // of those, for reading without the lock

// An operator's name points into its schema, so the address is a key until an operator is removed.
struct RemovalListener : c10::OpRegistrationListener {
    void onOperatorRegistered(const c10::OperatorHandle & /*op*/) override
    {
    }

    void onOperatorDeregistered(const c10::OperatorHandle & /*op*/) override
    {
        recent_rules.forget_all();
    }
};

[[gnu::noinline]] const OperatorRule *find_rule(const at::RecordFunction &event, const char *name)
{
    {
        TableLock lock(table_mutex());
        auto known = rules.find(name);
        if (known != rules.end() && known->second->name == name &&
            known->second->overload == event.overload_name())
            return known->second;
    }
    auto full_name = event.operator_name();
    auto op = full_name ? c10::Dispatcher::singleton().findSchema(*full_name) : std::nullopt;
    if (!op)
        return nullptr;
    const OperatorRule *rule = make_rule(*op);
    TableLock lock(table_mutex());
    return rules[name] = rule;
}

} // namespace

void watch_operators()
{
    immortal<std::vector<c10::RegistrationHandleRAII>>().push_back(
        c10::Dispatcher::singleton().addRegistrationListener(std::make_unique<RemovalListener>()));
}

const OperatorRule *rule_for(const at::RecordFunction &event, const char *name)
{
    uint64_t key = mix(recent_rules.seed(), name);
    const OperatorRule *rule = recent_rules.find(key);
    if (!rule && (rule = find_rule(event, name)))
        recent_rules.keep(key, rule);
    return rule;
}

} // namespace rc
