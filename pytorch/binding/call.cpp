#include "call.hpp"

#include "buffers.hpp"
#include "inspections.hpp"
#include "machine.hpp"

#include <ATen/Parallel.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include <exception>

namespace rc
{
namespace
{

// Products of matrices with this many elements always run on the thread pool.
constexpr int64_t pooled_elements = 1 << 16;

bool has_foreign_memory(const at::Tensor &tensor)
{
    return tensor.has_storage() && is_foreign(tensor.storage());
}

bool is_mask(const at::Tensor &index)
{
    return index.scalar_type() == c10::kBool || index.scalar_type() == c10::kByte;
}

bool is_zero(const c10::IValue &value)
{
    return (value.isInt() && value.toInt() == 0) || (value.isDouble() && value.toDouble() == 0);
}

} // namespace

// Python numbers arrive as tensors of no dimensions. Reading one through an operator would be recorded.
c10::Scalar wrapped_number(const at::Tensor &tensor)
{
    const void *data = tensor.const_data_ptr();
    switch (tensor.scalar_type()) {
    case c10::kDouble:
        return *static_cast<const double *>(data);
    case c10::kComplexDouble:
        return *static_cast<const c10::complex<double> *>(data);
    case c10::kBool:
        return *static_cast<const bool *>(data);
    default:
        return *static_cast<const int64_t *>(data);
    }
}

bool is_wrapped_number(const at::Tensor &tensor)
{
    return tensor.unsafeGetTensorImpl()->is_wrapped_number() && tensor.is_cpu() && !tensor._is_zerotensor() &&
           (tensor.element_size() >= 8 || tensor.scalar_type() == c10::kBool) &&
           tensor.scalar_type() != c10::kComplexFloat;
}

bool will_redispatch(const OperatorRule &rule, c10::ArrayRef<const c10::IValue> inputs)
{
    using Key = c10::DispatchKey;
    bool casts_cpu = rule.autocast_cpu && !c10::impl::tls_is_dispatch_key_excluded(Key::AutocastCPU);
    bool casts_cuda = rule.autocast_cuda && !c10::impl::tls_is_dispatch_key_excluded(Key::AutocastCUDA);
    auto redispatches = [&](const at::Tensor &tensor) {
        return is_wrapper(tensor) || (casts_cpu && tensor.key_set().has(Key::AutocastCPU)) ||
               (casts_cuda && tensor.key_set().has(Key::AutocastCUDA));
    };
    for (const c10::IValue &input : inputs)
        if (any_tensor(input, redispatches))
            return true;
    return false;
}

void Call::add_number(const char *name, const c10::Scalar &number)
{
    rc_scalar scalar{};
    scalar.name = name;
    scalar.type = number.isFloatingPoint() || number.isComplex() ? RC_SCALAR_REAL : RC_SCALAR_INTEGER;
    if (number.isComplex()) {
        scalar.value.real = number.toComplexDouble().real();
        scalars_.push_back(scalar);
        scalar.value.real = number.toComplexDouble().imag();
    } else if (number.isFloatingPoint()) {
        scalar.value.real = number.toDouble();
    } else {
        scalar.value.integer =
            number.type() == c10::kUInt64 ? static_cast<int64_t>(number.toUInt64()) : number.toLong();
    }
    scalars_.push_back(scalar);
}

void Call::add_text(const ArgumentRule &rule, std::string_view text)
{
    arguments_.append(arguments_.empty() ? "" : "; ").append(rule.name).append("=").append(text);
}

void Call::add_tensor(const ArgumentRule &rule, const at::Tensor &tensor, bool read)
{
    if (!tensor.defined())
        return;
    if (is_wrapped_number(tensor))
        return add_number(rule.name.c_str(), wrapped_number(tensor));
    on_meta_ |= tensor.is_meta();
    if (tensor.is_cuda() && !device_.is_cuda())
        device_ = tensor.device();
    if (read && rule_->treatment == Treatment::readback && rule_->arguments.size() == 1 && tensor.is_conj()) {
        operands_.add_value(tensor, rule.name.c_str());
    } else if (read) {
        // Only this device's stream is known to be ordered with the operator.
        bool elsewhere = tensor.is_cuda() && tensor.device() != device_;
        operands_.add_read(tensor, rule.name.c_str(), rule.read_flags | (elsewhere ? RC_TENSOR_DEFERRED : 0));
        if (tensor.is_conj() || tensor.is_neg())
            add_text(rule, tensor.is_conj() ? "conjugated" : "negated");
        if (tensor.is_quantized() && tensor.qscheme() == c10::kPerTensorAffine) {
            add_number("scale", tensor.q_scale());
            add_number("zero_point", tensor.q_zero_point());
        }
    }
    if (rule.written)
        written_.push_back({tensor, &rule});
}

// Sizes and dimensions describe the site. Other numbers may change with every call.
void Call::add_list(const ArgumentRule &rule, c10::ArrayRef<c10::IValue> items, bool read)
{
    if (items.empty() || !(items[0].isInt() || items[0].isBool()) || rule.name.rfind("scalars", 0) == 0) {
        for (const c10::IValue &item : items)
            add_argument(rule, item, read);
        return;
    }
    add_text(rule, "[");
    for (const c10::IValue &item : items)
        arguments_.append(&item == items.begin() ? "" : ", ")
            .append(item.isInt()                     ? std::to_string(item.toInt())
                    : item.isBool() && item.toBool() ? "True"
                                                     : "False");
    arguments_.append("]");
}

void Call::add_argument(const ArgumentRule &rule, const c10::IValue &value, bool read)
{
    if (value.isTensor()) {
        add_tensor(rule, value.toTensor(), read);
    } else if (value.isDevice()) {
        on_meta_ |= value.toDevice().is_meta();
        device_ = device_.is_cuda() ? device_ : value.toDevice();
    } else if (value.isGenerator()) {
        generator_ = value.toGenerator();
    } else if (rule.ignored) {
        return;
    } else if (value.isBool()) {
        add_text(rule, value.toBool() ? "True" : "False");
    } else if (value.isInt() || value.isDouble() || value.isComplexDouble()) {
        add_number(rule.name.c_str(), value.toScalar());
    } else if (value.isList()) {
        add_list(rule, value.toListRef(), read);
    } else if (value.isString()) {
        // Enough for a mode or an equation, and a long text is not stored with every site.
        add_text(rule, value.toStringRef().substr(0, 64));
    }
}

// What a copy from the device has yet to fill is in order for that device, and for the host only once the
// program has waited. An operator on the host shows that it has.
void Call::defer_arriving_reads()
{
    for (rc_tensor &read : operands_.list)
        if (read.device == RC_HOST && is_arriving(read.buffer, device_.is_cuda()))
            read.flags |= RC_TENSOR_DEFERRED;
}

// The guest makes a private tensor's digest cheap. Any other is left to the operators that wrote it, if it is
// very large, and so is a batch's source: that may be a dataset, or a file that is mapped into memory.
void Call::note_sliver(const at::Tensor &large)
{
    const char *name = rule_->arguments[rule_->indexed].name.c_str();
    for (rc_tensor &read : operands_.list) {
        if (read.name != name)
            continue;
        bool is_cheap =
            read.flags & RC_TENSOR_PRIVATE && !rule_->gathers && (large.is_contiguous() || large.is_cuda());
        sliver_flags_ =
            !is_cheap && large.nbytes() >= undigested_bytes ? RC_TENSOR_DEFERRED : RC_TENSOR_LITTLE_USED;
        read.flags |= sliver_flags_;
    }
}

bool Call::begin(const OperatorRule &rule, c10::ArrayRef<const c10::IValue> inputs, const Place *place)
{
    rule_ = &rule;
    place_ = place;
    scalars_.clear();
    arguments_.clear();
    device_ = c10::Device(c10::DeviceType::CPU);
    on_meta_ = false;
    // A boxed call passes its whole stack, with the arguments on top.
    inputs = inputs.slice(inputs.size() - std::min(inputs.size(), rule.arguments.size()));
    bool whole = inputs.size() == rule.arguments.size();
    bool skips_self = whole && rule.beta >= 0 && is_zero(inputs[rule.beta]);
    non_blocking_ = whole && rule.non_blocking >= 0 && inputs[rule.non_blocking].isBool() &&
                    inputs[rule.non_blocking].toBool();
    for (size_t i = 0; i < inputs.size(); i++)
        add_argument(rule.arguments[i], inputs[i], rule.arguments[i].read && !(i == 0 && skips_self));
    if (on_meta_)
        return false;
    sliver_flags_ = 0;
    if (rule.indexing != Indexing::none && whole && uses_a_sliver(rule, inputs, ranges_))
        note_sliver(inputs[rule.indexed].toTensor());
    for (size_t i = 0; rule.is_foreign && i < operands_.list.size(); i++) {
        operands_.list[i].flags &= ~RC_TENSOR_PRIVATE;
        rc_buffer_note_write(operands_.list[i].buffer);
    }
    // A gather may touch only that part of a mapped file which is still there.
    if (rule.gathers && !operands_.list.empty() && any_tensor(inputs[0], has_foreign_memory))
        operands_.list[0].flags |= RC_TENSOR_FRAGILE;
    sized_by_data_ = rule.sized_by_data && (!rule.gathers || (whole && any_tensor(inputs[1], is_mask)));

    if (has_arriving_buffers.load(std::memory_order_relaxed))
        defer_arriving_reads();

    void *stream = stream_of(device_);
    bool has_own_generator = generator_.defined() && generator_ != default_generator(device_);
    // In a graph the generator's state is on the device, and asking for it is an error.
    bool is_captured = stream && rc_device_is_capturing(stream);
    draws_in_graph_ = is_captured && !has_own_generator &&
                      (whole && rule.dropout >= 0 ? !is_zero(inputs[rule.dropout]) : rule.draws);
    if (is_captured)
        generator_ = at::Generator();
    else if ((rule.draws || rule.is_foreign) && !generator_.defined())
        generator_ = default_generator(device_);
    if (generator_.defined())
        draw_ = {generator_.current_seed(), generator_state(generator_), 0};
    describe_settings(&rule, device_, settings_);
    bool is_readback = rule.treatment == Treatment::readback;
    rc_operator op{};
    op.name = rule.name.c_str();
    op.variant = rule.overload.c_str();
    op.arguments = arguments_.c_str();
    op.settings = settings_.c_str();
    op.kind = is_readback ? RC_READBACK : RC_KERNEL;
    op.flags = rule.flags | (has_own_generator ? RC_OPERATOR_OWN_GENERATOR : 0);
    if (is_readback) {
        // One scalar cannot hold a complex number, so there the digest is the outcome.
        bool is_complex =
            !inputs.empty() && any_tensor(inputs[0], [](const auto &x) { return x.is_complex(); });
        op.flags |= (is_complex ? 0 : RC_OPERATOR_VALUE) |
                    (place->seeds_workers ? RC_OPERATOR_INCIDENTAL : 0) |
                    (place->pickles ? RC_OPERATOR_TIMING : 0);
    }
    op.threads = device_.is_cpu() ? static_cast<uint32_t>(at::get_num_threads()) : 0;
    op.place = place->handle;
    op.stream = stream;
    op.reads = operands_.list.data();
    op.read_count = operands_.list.size();
    op.scalars = scalars_.data();
    op.scalar_count = scalars_.size();
    needs_outputs_ = is_readback;
    for (const ResultRule &result : rule.results)
        needs_outputs_ |= result.recorded;
    exceptions_ = needs_outputs_ ? 0 : std::uncaught_exceptions();
    rc_scope_begin_lasting(&op);
    open_ = true;
    operands_.clear();
    return true;
}

void Call::add_write(const at::Tensor &tensor, const char *name, uint32_t flags)
{
    if (!tensor.defined())
        return;
    // A copy to the host may still be under way, and one to another device is ordered on that one's stream.
    bool leaves_device =
        device_.is_cuda() &&
        (tensor.is_cuda() ? device_.has_index() && tensor.device() != device_ : non_blocking_);
    size_t index = operands_.list.size();
    operands_.add_write(tensor, name, flags | (leaves_device ? RC_TENSOR_DEFERRED : 0));
    if (index < operands_.list.size() && tensor.is_cpu()) {
        if (leaves_device)
            set_arriving(operands_.list[index].buffer);
        else if (has_arriving_buffers.load(std::memory_order_relaxed))
            is_arriving(operands_.list[index].buffer, false);
    }
    if ((rule_->multiplies || rule_->convolves) && tensor.is_cpu() && tensor.numel() >= pooled_elements)
        note_thread_pool();
}

void Call::add_result(const ResultRule &rule, const c10::IValue &value)
{
    if (value.isTensor())
        add_write(value.toTensor(), rule.name.c_str(), rule.flags);
    else if (value.isList())
        for (const c10::IValue &item : value.toListRef())
            add_result(rule, item);
}

void Call::end(const std::vector<c10::IValue> &outputs)
{
    // An operator that threw has no outputs. Checkpointing does that on purpose.
    const std::vector<ResultRule> &results = rule_->results;
    if (needs_outputs_ ? outputs.size() < results.size() : std::uncaught_exceptions() > exceptions_)
        return;
    scalars_.clear();
    for (size_t i = 0; needs_outputs_ && i < results.size(); i++) {
        const c10::IValue &returned = outputs[outputs.size() - results.size() + i];
        if (results[i].recorded)
            add_result(results[i], returned);
        else if (rule_->treatment == Treatment::readback && returned.isScalar())
            add_number("value", returned.toScalar());
    }
    Touched touched{ranges_.data(), ranges_.size()};
    bool writes_a_sliver = sliver_flags_ && rule_->indexing != Indexing::searches;
    bool knows_ranges = writes_a_sliver && !written_.empty() && written_[0].tensor.is_contiguous();
    for (const Written &argument : written_) {
        add_write(argument.tensor, argument.rule->name.c_str(),
                  argument.rule->write_flags | (writes_a_sliver ? sliver_flags_ : 0));
        if (knows_ranges)
            operands_.list.back().reserved[0] = reinterpret_cast<uintptr_t>(&touched);
    }
    if (generator_.defined())
        draw_.after = generator_state(generator_);
    rc_result result{};
    result.writes = operands_.list.data();
    result.write_count = operands_.list.size();
    result.scalars = scalars_.data();
    result.scalar_count = scalars_.size();
    result.draw = draws_in_graph_ || (generator_.defined() && draw_.after != draw_.before) ? &draw_ : nullptr;
    open_ = false;
    rc_scope_end(&result);

    if (sized_by_data_ && needs_outputs_ && outputs[outputs.size() - results.size()].isTensor())
        inspect_size(outputs[outputs.size() - results.size()].toTensor(), place_);
    // These two are still under way.
    if (!(rule_->flags & RC_OPERATOR_COLLECTIVE) && !(non_blocking_ && device_.is_cuda()))
        for (const Written &argument : written_)
            inspect_if_shared(argument.tensor, place_,
                              knows_ranges && sliver_flags_ == RC_TENSOR_DEFERRED ? &touched : nullptr);
}

void Call::release()
{
    if (open_)
        rc_scope_cancel();
    open_ = false;
    operands_.clear();
    written_.clear();
    generator_ = at::Generator();
}

} // namespace rc
