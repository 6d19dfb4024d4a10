// Operator scopes for what only Python can see: generated kernels and whole graphs.
#pragma once

#include "python.hpp"

namespace rc
{

// `kernel` is a reprocheck_torch.kernels.Kernel. True if a scope was opened, which `end_generated` closes.
bool begin_generated(PyObject *kernel, PyObject *arguments);

// `results` are tensors that it returned, or None if it failed.
void end_generated(PyObject *results);

} // namespace rc
