// What the program does besides computing. See reprocheck_torch/actions.py.
#pragma once

#include "python.hpp"

namespace rc
{

// Takes the arguments of Binding.action. The caller has claimed the thread.
void record_action(c10::ArrayRef<PyObject *> arguments);

} // namespace rc
