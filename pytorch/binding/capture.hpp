// Hands the operator that `reprocheck replay` is waiting for to Python, before it runs.
#pragma once

#include "python.hpp"
#include "rules.hpp"

namespace rc
{

// The function is documented in reprocheck_torch/binding.py.
void set_capturer(PyObject *function);

// Takes the interpreter lock.
void capture_operator(const OperatorRule &rule, c10::ArrayRef<const c10::IValue> inputs);

} // namespace rc
