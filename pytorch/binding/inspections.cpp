#include "inspections.hpp"

#include "buffers.hpp"
#include "lent.hpp"

namespace rc
{
namespace
{

void inspect_tensor(const char *name, uint32_t flags, const Place *place, const at::Tensor &tensor)
{
    Operands read;
    read.add_read(tensor, "self");
    inspect(name, flags, place, read.list, stream_of(tensor.device()));
}

// No line of the program runs between the kernels of these passes, and steps report what they leave.
bool is_out_of_reach(const Place *place)
{
    return place->phase == RC_PHASE_BACKWARD || place->phase == RC_PHASE_OPTIMIZER;
}

} // namespace

void inspect(const char *name, uint32_t flags, const Place *place, const std::vector<rc_tensor> &reads,
             void *stream, const rc_scalar *scalar)
{
    rc_operator op{};
    op.name = name;
    op.kind = RC_INSPECT;
    op.flags = flags;
    op.place = place ? place->handle : 0;
    op.stream = stream;
    op.reads = reads.data();
    op.read_count = reads.size();
    op.scalars = scalar;
    op.scalar_count = scalar != nullptr;
    rc_scope_begin(&op);
    rc_scope_end(nullptr);
}

void inspect_size(const at::Tensor &result, const Place *place)
{
    if (is_out_of_reach(place) || !result.defined() || why_opaque(result))
        return;
    Operands read;
    read.add_read(result, "self", RC_TENSOR_DEFERRED);
    rc_scalar size{};
    size.name = "size";
    size.value.integer = result.numel();
    inspect("size of a result", RC_OPERATOR_VALUE, place, read.list, nullptr, &size);
}

void inspect_if_shared(const at::Tensor &written, const Place *place, const Touched *touched)
{
    constexpr const char *name = "written into shared memory";
    if (is_out_of_reach(place) || !written.defined() || !written.has_storage() || written.is_meta() ||
        !is_shared(written.storage()) || why_opaque(written))
        return;
    Operands read;
    read.add_read(written, "self");
    std::string changed;
    int64_t count = 0;
    if (touched) {
        rc_tensor &part = read.list.back();
        for (const ByteRange &range : c10::ArrayRef<ByteRange>(touched->ranges, touched->count))
            changed.append(static_cast<const char *>(part.data) + range.offset, range.size);
        count = static_cast<int64_t>(changed.size()) / written.element_size();
        part.data = changed.data();
        part.rank = 1;
        part.sizes = &count;
        part.strides = nullptr;
    }
    inspect(name, 0, place, read.list, stream_of(written.device()));
}

void inspect_export(const at::Tensor &tensor, const Place *place)
{
    if (!tensor.defined() || tensor.is_meta() || why_opaque(tensor))
        return;
    inspect_tensor("exported with DLPack", RC_INSPECT_EXPORT, place, tensor);
    note_lent(tensor);
    set_sharing(tensor.storage(), Sharing::exported);
}

void inspect_literal(const at::Tensor &tensor, const Place *place)
{
    constexpr size_t short_list = 1 << 16; // must equal SHORT_LIST_BYTES in record/collect/outcomes.c
    if (tensor.storage().resizable() && tensor.is_floating_point() && tensor.dim() <= 1 &&
        tensor.nbytes() <= short_list && place->phase != RC_PHASE_OPTIMIZER)
        inspect_tensor("numbers from Python", RC_INSPECT_LITERAL, nullptr, tensor);
}

void inspect_overflow(const at::Tensor &found_inf)
{
    if (found_inf.defined() && found_inf.scalar_type() == c10::kFloat && found_inf.numel() == 1)
        inspect_tensor("found_inf", RC_INSPECT_OVERFLOW, nullptr, found_inf);
}

void inspect_saved_bytes(const char *label, std::string_view bytes, uint32_t flags, const Place *place)
{
    auto size = static_cast<int64_t>(bytes.size());
    rc_tensor all{};
    all.name = "numbers";
    all.label = label;
    all.data = bytes.data();
    all.rank = 1;
    all.sizes = &size;
    inspect("numbers saved to a file", RC_OPERATOR_SAVED | flags, place, {all}, nullptr);
}

} // namespace rc
