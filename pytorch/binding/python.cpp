#include "python.hpp"

#include <ATen/PythonTorchFunctionTLS.h>

namespace rc
{
namespace
{

PyTypeObject *tensor_type;
PyObject *address_descriptor; // of TensorBase._cdata

// How PyTorch's THPVariable begins. Its own header would bring in all of pybind11.
struct TensorObject {
    PyObject head;
    at::Tensor tensor;
};

bool layout_is_confirmed;

c10::TensorImpl *ask_for_address(PyObject *object)
{
    using Modes = at::impl::PythonTorchFunctionTLS;
    at::impl::TorchFunctionDisabledState before = Modes::get_disabled_state();
    Modes::set_disabled_state(at::impl::TorchFunctionDisabledState::ALL_DISABLED);
    PyObject *address = Py_TYPE(address_descriptor)->tp_descr_get(address_descriptor, object, nullptr);
    Modes::set_disabled_state(before);
    return static_cast<c10::TensorImpl *>(PyLong_AsVoidPtr(own(address).get()));
}

} // namespace

Reference own(PyObject *object)
{
    if (!object)
        throw PythonError();
    return {object, Py_DecRef};
}

c10::ArrayRef<PyObject *> items_of(PyObject *sequence)
{
    if (!PyList_Check(sequence) && !PyTuple_Check(sequence))
        throw std::invalid_argument("expected a list or a tuple");
    return {PySequence_Fast_ITEMS(sequence), static_cast<size_t>(PySequence_Fast_GET_SIZE(sequence))};
}

const char *text_of(PyObject *object)
{
    const char *text = PyBytes_Check(object) ? PyBytes_AsString(object) : PyUnicode_AsUTF8(object);
    if (!text)
        throw PythonError();
    return text;
}

uint64_t number_of(PyObject *object)
{
    uint64_t number = PyLong_AsUnsignedLongLongMask(object);
    if (PyErr_Occurred())
        throw PythonError();
    return number;
}

void set_tensor_type(PyObject *type)
{
    address_descriptor = own(PyObject_GetAttrString(type, "_cdata")).release();
    tensor_type = reinterpret_cast<PyTypeObject *>(type);
}

c10::MaybeOwned<at::Tensor> tensor_of(PyObject *object)
{
    using Result = c10::MaybeOwned<at::Tensor>;
    if (!PyObject_TypeCheck(object, tensor_type))
        return Result::owned(std::in_place);
    const at::Tensor &inside = reinterpret_cast<TensorObject *>(object)->tensor;
    if (!layout_is_confirmed) {
        c10::TensorImpl *address = ask_for_address(object);
        layout_is_confirmed = address == inside.unsafeGetTensorImpl();
        if (!layout_is_confirmed)
            return Result::owned(
                std::in_place,
                c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>::reclaim_copy(address));
    }
    return Result::borrowed(inside);
}

} // namespace rc
