// Conversions from Python objects, for callers that hold the interpreter lock.
#pragma once

#include <Python.h>

#include <ATen/core/Tensor.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace rc
{

// A Python exception is already set.
struct PythonError : std::runtime_error {
    PythonError() : std::runtime_error("a call into Python failed")
    {
    }
};

using Reference = std::unique_ptr<PyObject, void (*)(PyObject *)>;

// Takes over a new reference, and throws if there is none.
Reference own(PyObject *object);

// A list or a tuple, borrowed.
c10::ArrayRef<PyObject *> items_of(PyObject *sequence);

// Valid for as long as the object. Bytes are taken as they are.
const char *text_of(PyObject *object);

uint64_t number_of(PyObject *object);

void set_tensor_type(PyObject *type);

// Undefined if the object is no tensor. Runs no Python code, whatever modes are active. Borrowed from
// the object where that is possible, since taking a reference makes PyTorch take the interpreter lock again.
c10::MaybeOwned<at::Tensor> tensor_of(PyObject *object);

} // namespace rc
