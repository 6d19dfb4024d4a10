#include "capture.hpp"

#include "call.hpp"

#include <ATen/core/Generator.h>
#include <c10/util/ScopeExit.h>
#include <reprocheck.h>

namespace rc
{
namespace
{

PyObject *capturer;

Reference tagged(const char *tag, const at::Tensor &tensor)
{
    Reference pointer = own(PyCapsule_New(tensor.unsafeGetTensorImpl(), nullptr, nullptr));
    Reference torch = own(PyImport_ImportModule("torch._C"));
    Reference wrapped = own(PyObject_CallMethod(torch.get(), "_wrap_tensor_impl", "O", pointer.get()));
    return own(Py_BuildValue("(sO)", tag, wrapped.get()));
}

Reference to_python(const c10::IValue &value)
{
    if (value.isNone() || (value.isTensor() && !value.toTensor().defined()))
        return own(Py_BuildValue(""));
    if (value.isTensor() && is_wrapped_number(value.toTensor()))
        return to_python(wrapped_number(value.toTensor()));
    if (value.isTensor())
        return tagged("tensor", value.toTensor());
    if (value.isGenerator())
        return tagged("generator", value.toGenerator().get_state());
    if (value.isBool())
        return own(PyBool_FromLong(value.toBool()));
    if (value.isInt())
        return own(PyLong_FromLongLong(value.toInt()));
    if (value.isDouble())
        return own(PyFloat_FromDouble(value.toDouble()));
    if (value.isComplexDouble())
        return own(PyComplex_FromDoubles(value.toComplexDouble().real(), value.toComplexDouble().imag()));
    if (value.isString())
        return own(PyUnicode_FromString(value.toStringRef().c_str()));
    if (value.isDevice())
        return own(Py_BuildValue("(ss)", "device", value.toDevice().str().c_str()));
    if (!value.isList())
        return own(Py_BuildValue("(ss)", "other", value.tagKind().c_str()));
    Reference list = own(PyList_New(0));
    for (const c10::IValue &item : value.toListRef())
        PyList_Append(list.get(), to_python(item).get());
    return list;
}

} // namespace

void set_capturer(PyObject *function)
{
    Py_IncRef(capturer = function);
}

void capture_operator(const OperatorRule &rule, c10::ArrayRef<const c10::IValue> inputs)
{
    if (!capturer || inputs.size() < rule.arguments.size())
        return;
    inputs = inputs.slice(inputs.size() - rule.arguments.size());
    std::string roles, results;
    for (const ArgumentRule &argument : rule.arguments)
        roles += argument.written && !(argument.write_flags & RC_TENSOR_WORKSPACE) ? 'w' : 'r';
    for (const ResultRule &result : rule.results)
        results += result.recorded && !(result.flags & RC_TENSOR_WORKSPACE) ? 'w' : '-';
    PyGILState_STATE state = PyGILState_Ensure();
    auto release = c10::make_scope_exit([&] {
        PyErr_Clear();
        PyGILState_Release(state);
    });
    Reference arguments = own(PyList_New(0));
    for (const c10::IValue &input : inputs)
        PyList_Append(arguments.get(), to_python(input).get());
    own(PyObject_CallFunction(capturer, "ssOss", rule.name.c_str(), rule.overload.c_str(), arguments.get(),
                              roles.c_str(), results.c_str()));
}

} // namespace rc
