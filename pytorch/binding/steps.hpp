// Marks optimizer steps. The functions are documented in reprocheck_torch/binding.py.
#pragma once

#include "python.hpp"

namespace rc
{

Reference keep_names(PyObject *texts);

// Null if a table's keys have changed.
Reference gather_state(PyObject *parameters, PyObject *state, PyObject *buffers, PyObject *keys);

void mark_step(uint64_t signature, PyObject *names, PyObject *tensors);

} // namespace rc
