// An extension that changes a tensor without saying so, as a plain function and as an operator.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

namespace
{

void poke(const at::Tensor &tensor, double value)
{
    static_cast<float *>(tensor.data_ptr())[5000] = static_cast<float>(value);
}

} // namespace

extern "C" void poke_directly(c10::TensorImpl *tensor, double value)
{
    poke(at::Tensor(c10::intrusive_ptr<c10::TensorImpl>::reclaim_copy(tensor)), value);
}

TORCH_LIBRARY(native_writes, library)
{
    library.def("poke(Tensor tensor, float value) -> ()", &poke);
}
