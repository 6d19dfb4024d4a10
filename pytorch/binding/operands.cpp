#include "operands.hpp"

#include "buffers.hpp"
#include "inspections.hpp"
#include "lent.hpp"

#include <ATen/core/LegacyTypeDispatch.h>
#include <c10/core/GradMode.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include <cstring>
#include <dlfcn.h>

namespace rc
{
namespace
{

constexpr size_t inherited_bytes = 4096; // as RC_INHERITED_BYTES in record/guest/inheritance.h

uint32_t device_number(c10::Device device)
{
    return device.is_cuda() ? RC_CUDA(std::max<int>(device.index(), 0)) : RC_HOST;
}

[[gnu::noinline]] rc_dtype dtype_of(const at::Tensor &tensor)
{
    using Type = c10::ScalarType;
    switch (tensor.scalar_type()) {
    case Type::Float:
        return RC_FLOAT32;
    case Type::Double:
        return RC_FLOAT64;
    case Type::Half:
        return RC_FLOAT16;
    case Type::BFloat16:
        return RC_BFLOAT16;
    case Type::Float8_e4m3fn:
    case Type::Float8_e4m3fnuz:
        return RC_FLOAT8_E4M3;
    case Type::Float8_e5m2:
    case Type::Float8_e5m2fnuz:
        return RC_FLOAT8_E5M2;
    case Type::ComplexHalf:
        return RC_COMPLEX32;
    case Type::ComplexFloat:
        return RC_COMPLEX64;
    case Type::ComplexDouble:
        return RC_COMPLEX128;
    case Type::Bool:
        return RC_BOOL;
    case Type::Float8_e8m0fnu:
        return RC_FLOAT8_E8M0;
    case Type::Float4_e2m1fn_x2:
        return RC_FLOAT4_E2M1_X2;
    default:
        break;
    }
    bool is_signed =
        c10::isIntegralType(tensor.scalar_type(), false) && c10::isSignedType(tensor.scalar_type());
    switch (tensor.element_size()) {
    case 8:
        return is_signed ? RC_INT64 : RC_UINT64;
    case 4:
        return is_signed ? RC_INT32 : RC_UINT32;
    case 2:
        return is_signed ? RC_INT16 : RC_UINT16;
    default:
        return is_signed ? RC_INT8 : RC_UINT8;
    }
}

// A storage can be shorter than its tensor: sharding frees it, and some types pack two elements in a byte.
bool fits_storage(const at::Tensor &tensor)
{
    int64_t last = tensor.storage_offset();
    for (int64_t d = 0; d < tensor.dim(); d++)
        last += (tensor.sizes()[d] - 1) * tensor.strides()[d];
    return !tensor.numel() ||
           (tensor.storage().data() &&
            static_cast<size_t>((last + 1) * tensor.element_size()) <= tensor.storage().nbytes());
}

void describe_memory(const at::Tensor &tensor, rc_tensor &described)
{
    described.dtype = dtype_of(tensor);
    described.rank = static_cast<uint32_t>(tensor.dim());
    described.sizes = tensor.sizes().data();
    described.strides = tensor.strides().data();
    described.device = device_number(tensor.device());
    described.offset = static_cast<uint64_t>(tensor.storage_offset() * tensor.element_size());
    described.data =
        tensor.numel() ? static_cast<const char *>(tensor.storage().data()) + described.offset : nullptr;
}

bool has_plain_keys(c10::DispatchKeySet keys)
{
    using Key = c10::DispatchKey;
    constexpr c10::DispatchKeySet cpu({Key::CPU, Key::ADInplaceOrView, Key::AutogradCPU, Key::AutocastCPU}),
        cuda({Key::CUDA, Key::ADInplaceOrView, Key::AutogradCUDA, Key::AutocastCUDA});
    return keys == cpu || keys == cuda;
}

// As `why_opaque` and `describe_memory`, with far fewer calls. False unless it is a plain tensor.
bool describe_if_plain(const at::Tensor &tensor, rc_tensor &described)
{
    const c10::TensorImpl &inside = *tensor.unsafeGetTensorImpl();
    if (!has_plain_keys(inside.key_set()) || inside.has_symbolic_sizes_strides() || !inside.unsafe_storage())
        return false;
    c10::IntArrayRef sizes = inside.sizes(), strides = inside.strides();
    auto element = static_cast<int64_t>(inside.dtype().itemsize());
    int64_t offset = inside.storage_offset(), last = offset;
    for (size_t d = 0; d < sizes.size(); d++)
        last += (sizes[d] - 1) * strides[d];
    const c10::Storage &storage = inside.storage();
    const auto *memory = static_cast<const char *>(storage.data());
    if (!memory || !inside.numel() || static_cast<size_t>((last + 1) * element) > storage.nbytes())
        return false;
    described.dtype = inside.dtype() == c10::kFloat ? RC_FLOAT32 : dtype_of(tensor);
    described.device = device_number(inside.device());
    described.rank = static_cast<uint32_t>(sizes.size());
    described.sizes = sizes.data();
    described.strides = strides.data();
    described.offset = static_cast<uint64_t>(offset * element);
    described.data = memory + described.offset;
    return true;
}

// `tensor` is the one read of a read-back, or the one write of any other kind.
void record_event(const char *name, rc_kind kind, uint32_t flags, const Place *place, const rc_tensor &tensor,
                  void *stream)
{
    rc_operator op{};
    op.name = name;
    op.kind = kind;
    op.flags = flags;
    op.place = place->handle;
    op.stream = stream;
    op.reads = &tensor;
    op.read_count = kind == RC_READBACK;
    rc_result result{};
    result.writes = &tensor;
    result.write_count = kind != RC_READBACK;
    rc_scope_begin_lasting(&op);
    rc_scope_end(&result);
}

[[gnu::noinline]] void record_storage(const c10::Storage &storage, uint64_t serial, const char *name,
                                      rc_kind kind, const Place *place)
{
    auto size = static_cast<int64_t>(storage.nbytes());
    rc_tensor whole{};
    whole.name = "storage";
    whole.data = storage.data();
    whole.rank = 1;
    whole.sizes = &size;
    whole.device = device_number(storage.device());
    whole.flags = kind == RC_READBACK ? 0 : RC_TENSOR_DEFERRED;
    whole.buffer = serial;
    record_event(name, kind, kind == RC_READBACK ? RC_OPERATOR_SAVED : 0, place, whole,
                 stream_of(storage.device()));
}

uint64_t read_buffer(const c10::Storage &storage, bool &is_unwritten)
{
    BufferUse use = use_buffer(storage);
    if (use.filled_at)
        record_storage(storage, use.serial, "filled outside PyTorch", RC_IMPORT, use.filled_at);
    is_unwritten = use.is_new || (use.was_blank && !use.filled_at);
    return use.serial;
}

} // namespace

const char *why_opaque(const at::Tensor &tensor)
{
    if (tensor.is_nested())
        return "a nested tensor";
    if (is_wrapper(tensor))
        return "a tensor subclass";
    if (tensor.is_mkldnn())
        return "a tensor in oneDNN's layout";
    if (!tensor.is_cpu() && !tensor.is_cuda())
        return "a tensor on a device other than the CPU or CUDA";
    if (tensor.layout() != c10::kStrided || !tensor.has_storage() || !fits_storage(tensor))
        return "a tensor without plain memory";
    return nullptr;
}

[[gnu::noinline]] bool is_trained(const at::Tensor &tensor)
{
    if (!tensor.requires_grad())
        return false;
    return tensor.is_view() ? !tensor._base().is_view() && tensor._base().is_leaf() : tensor.is_leaf();
}

bool is_wrapper(const at::Tensor &tensor)
{
    using Key = c10::DispatchKey;
    constexpr c10::DispatchKeySet wrapping(
        {Key::FuncTorchBatched, Key::FuncTorchGradWrapper, Key::Batched, Key::Functionalize});
    c10::DispatchKeySet keys = tensor.key_set();
    return keys.has_any(wrapping) ||
           (keys.has(Key::Python) && !c10::impl::tls_is_dispatch_key_excluded(Key::Python));
}

at::Tensor plain_view(const at::Tensor &tensor)
{
    c10::DispatchKeySet keys(tensor.is_cuda() ? c10::DispatchKey::CUDA : c10::DispatchKey::CPU);
    at::Tensor view =
        at::detail::make_tensor<c10::TensorImpl>(c10::Storage(tensor.storage()), keys, tensor.dtype());
    view.unsafeGetTensorImpl()->set_sizes_and_strides(tensor.sizes(), tensor.strides(),
                                                      tensor.storage_offset());
    return view;
}

void *stream_of(c10::Device device)
{
    if (!device.is_cuda())
        return nullptr;
    // Found by name, so that the binding builds without CUDA's headers.
    static const auto current = reinterpret_cast<int32_t (*)(int32_t, void **)>([] {
        void *library = dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
        return library ? dlsym(library, "aoti_torch_get_current_cuda_stream") : nullptr;
    }());
    void *stream = nullptr;
    return current && current(device.index(), &stream) == 0 ? stream : nullptr;
}

void Operands::add(const at::Tensor &tensor, const char *name, const char *label, uint32_t flags,
                   bool written)
{
    rc_tensor &described = list.emplace_back();
    described.name = name;
    described.label = label;
    described.flags = flags;
    if (!describe_if_plain(tensor, described) && !describe_unusual(tensor, written))
        return;
    bool is_unwritten = false;
    described.buffer =
        written ? use_buffer(tensor.storage()).serial : read_buffer(tensor.storage(), is_unwritten);
    if (is_unwritten && described.flags & RC_TENSOR_SCRATCH)
        described.flags |= RC_TENSOR_WORKSPACE; // saves digesting what would be ignored
    if (tensor.storage().nbytes() >= inherited_bytes && is_private(tensor.storage()))
        described.flags |= RC_TENSOR_PRIVATE;
    if (written)
        return;
    if (!learns_)
        learns_ = c10::GradMode::is_enabled();
    if (*learns_ && is_trained(tensor))
        described.flags |= RC_TENSOR_PARAMETER;
}

// Completes, drops or replaces the last of the list. True if it is left with memory, whose buffer is to be
// found.
bool Operands::describe_unusual(const at::Tensor &tensor, bool written)
{
    rc_tensor &described = list.back();
    if (!tensor.defined() || tensor.is_meta() || tensor._is_zerotensor()) {
        list.pop_back();
    } else if ((tensor.is_sparse() || tensor.key_set().has(c10::DispatchKey::SparseCsr)) &&
               !is_wrapper(tensor)) {
        rc_tensor whole = described;
        list.pop_back();
        add_sparse(tensor, whole, written);
    } else if (const char *reason = why_opaque(tensor)) {
        rc_unseen_add(reason);
        described.flags |= RC_TENSOR_OPAQUE;
    } else {
        describe_memory(tensor, described);
        return true;
    }
    return false;
}

void Operands::add_sparse(const at::Tensor &tensor, const rc_tensor &whole, bool written)
{
    at::AutoDispatchBelowADInplaceOrView no_autograd;
    size_t first = parts_.size();
    if (tensor.is_sparse())
        parts_.insert(parts_.end(), {tensor._values(), tensor._indices()});
    else if (tensor.layout() == c10::kSparseCsr || tensor.layout() == c10::kSparseBsr)
        parts_.insert(parts_.end(), {tensor.values(), tensor.crow_indices(), tensor.col_indices()});
    else
        parts_.insert(parts_.end(), {tensor.values(), tensor.ccol_indices(), tensor.row_indices()});
    for (size_t i = first; i < parts_.size(); i++)
        add(parts_[i], whole.name, whole.label, whole.flags, written);
}

void Operands::add_value(const at::Tensor &tensor, const char *name, uint32_t flags)
{
    if (!(tensor.is_conj() || tensor.is_neg()) || why_opaque(tensor))
        return add_read(tensor, name, flags);
    at::AutoDispatchBelowADInplaceOrView no_autograd;
    add_read(parts_.emplace_back(tensor.clone()), name, flags);
}

void Operands::add_idle(const at::Tensor &tensor, const char *name, const char *label, Mappings &mappings)
{
    size_t first = list.size();
    add_read(tensor, name, 0, label);
    if (list.size() == first || !list.back().data || !tensor.has_storage() || !is_foreign(tensor.storage()))
        return;
    // A paged optimizer keeps managed memory in CPU tensors, and reading it here would pull it off the GPU.
    if ((list.back().device = rc_allocation_device(list.back().data)) != RC_HOST)
        return;
    list.back().flags |= RC_TENSOR_FRAGILE;
    if (is_unmapped(tensor.storage(), mappings)) {
        list.back().flags |= RC_TENSOR_DEFERRED;
        rc_unseen_add("a tensor whose memory is no longer mapped");
    }
}

void Operands::clear()
{
    list.clear();
    parts_.clear();
    learns_.reset();
}

void record_allocation(const at::Tensor &tensor, const char *name, const Place *place)
{
    if (tensor.defined() && !tensor.is_meta() && !why_opaque(tensor) && tensor.numel())
        record_storage(tensor.storage(), allocate_buffer(tensor.storage(), place), name, RC_ALLOCATE, place);
}

void record_import(const at::Tensor &tensor, const char *name, const Place *place)
{
    if (!tensor.defined() || tensor.is_meta() || why_opaque(tensor) || !tensor.numel())
        return;
    BufferUse use = use_buffer(tensor.storage());
    if (use.is_new || use.was_blank)
        record_storage(tensor.storage(), use.serial, name, RC_IMPORT, place);
    if (is_foreign(tensor.storage()))
        note_mapping(tensor.storage(), place);
    if (std::strcmp(name, "aten::lift_fresh") == 0)
        inspect_literal(tensor, place);
    else if (use.is_new)
        set_sharing(tensor.storage(), Sharing::loaded);
    // Others are not digested: one may be a file of terabytes, mapped into memory.
    if (place->receives) {
        rc_tensor described{};
        described.name = "tensor";
        describe_memory(tensor, described);
        described.buffer = use.serial;
        record_event("received from another process", RC_IMPORT, RC_OPERATOR_RECEIVED, place, described,
                     stream_of(tensor.device()));
    }
}

void record_export(const at::Tensor &tensor, const Place *place, uint32_t flags)
{
    Operands read;
    // NumPy has had it all along, and what that changes is seen when it lets go.
    read.add_value(tensor, "self", !flags && is_lent(tensor) ? RC_TENSOR_LITTLE_USED : 0);
    for (const rc_tensor &part : read.list)
        record_event(flags & RC_OPERATOR_SAVED ? "saved to a file" : "numpy or tolist", RC_READBACK,
                     flags | (place->pickles ? RC_OPERATOR_TIMING : 0), place, part,
                     stream_of(tensor.device()));
}

void record_save(const c10::Storage &storage, const Place *place)
{
    bool is_unwritten;
    if ((storage.device().is_cpu() || storage.device().is_cuda()) && storage.data())
        record_storage(storage, read_buffer(storage, is_unwritten), "saved to a file", RC_READBACK, place);
}

} // namespace rc
