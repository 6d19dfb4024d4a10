// Describes PyTorch's tensors to the guest.
#pragma once

#include "guest.hpp"
#include "mappings.hpp"
#include "places.hpp"

#include <ATen/core/Tensor.h>

namespace rc
{

// Whether it only wraps other tensors, as a subclass or a functorch transform does.
bool is_wrapper(const at::Tensor &tensor);

// Null if its bytes can be read.
const char *why_opaque(const at::Tensor &tensor);

// Whether it is a leaf of autograd's graph that takes a gradient, or a view of one.
bool is_trained(const at::Tensor &tensor);

// Another tensor on the same memory, made without an operator. It has no history and no Python object.
at::Tensor plain_view(const at::Tensor &tensor);

// The current stream of a CUDA device; null for any other.
void *stream_of(c10::Device device);

class Operands
{
  public:
    // A sparse tensor adds its components. One that cannot be read is added as opaque; a meta tensor is left
    // out. The tensor and the strings must outlive the list's use.
    void add_read(const at::Tensor &tensor, const char *name, uint32_t flags = 0, const char *label = nullptr)
    {
        add(tensor, name, label, flags, false);
    }

    void add_write(const at::Tensor &tensor, const char *name, uint32_t flags = 0)
    {
        add(tensor, name, nullptr, flags, true);
    }

    // For a tensor that leaves PyTorch. The memory of a conjugated or negated view does not hold its values,
    // so a copy stands for it. Needs a claimed thread.
    void add_value(const at::Tensor &tensor, const char *name, uint32_t flags = 0);

    // For a tensor that no operator is about to use, so that nothing says its memory is still there.
    void add_idle(const at::Tensor &tensor, const char *name, const char *label, Mappings &mappings);
    void clear();

    std::vector<rc_tensor> list;

  private:
    void add(const at::Tensor &tensor, const char *name, const char *label, uint32_t flags, bool written);
    [[gnu::cold]] bool describe_unusual(const at::Tensor &tensor, bool written);
    void add_sparse(const at::Tensor &tensor, const rc_tensor &whole, bool written);

    std::vector<at::Tensor> parts_;
    std::optional<bool> learns_; // whether gradients are on, once that has been asked
};

// Events that are no kernels.
void record_allocation(const at::Tensor &tensor, const char *name, const Place *place);
void record_import(const at::Tensor &tensor, const char *name, const Place *place);
void record_export(const at::Tensor &tensor, const Place *place, uint32_t flags = 0);
void record_save(const c10::Storage &storage, const Place *place);

} // namespace rc
