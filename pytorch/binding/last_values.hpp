// The last value of each weight, when it is freed or the process ends, and of the tensors that are alive
// then.
#pragma once

#include "python.hpp"

#include <atomic>

namespace rc
{

// Gives the two classes a finaliser. It runs no Python code, which Dynamo would try to compile.
// `with_gradients`, that of a freed parameter counts as left at the end, as when a function has its own
// model.
void install_finalisers(PyObject *parameter_type, PyObject *module_type, bool with_gradients);
void remove_finalisers();

// A forked child holds copies of its parent's weights, so there this is off until it takes a step.
void watch_freed_weights(bool on);

// A weight that is freed inside an operator, or while compiling, has to wait.
inline std::atomic<bool> has_freed_weights;

// These need a claimed thread.
void inspect_freed_weights();

// `weights` are pairs of a label and a tensor. `tensors` are all that are alive.
void inspect_last_values(PyObject *weights, PyObject *tensors, bool only_known);

} // namespace rc
