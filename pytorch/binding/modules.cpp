#include <Python.h>

#include "lock.hpp"
#include "modules.hpp"
#include "places.hpp"

#include <unordered_map>
#include <unordered_set>

namespace rc
{
namespace
{

constexpr int module_depth_limit = 64; // bounds the recursion that names modules, and so its stack

auto &module_names = immortal<std::unordered_map<const void *, const std::string *>>();
auto &module_name_pool = immortal<std::unordered_set<std::string>>();

PyObject *forget_module(PyObject *address, PyObject *reference)
{
    {
        TableLock lock(table_mutex());
        module_names.erase(PyLong_AsVoidPtr(address));
        forget_stacks();
    }
    Py_DECREF(reference); // the one that `watch_module` kept
    Py_RETURN_NONE;
}

// Another object may come to live at the same address.
void watch_module(PyObject *module)
{
    static PyMethodDef definition = {"forget_module", forget_module, METH_O, nullptr};
    PyObject *address = PyLong_FromVoidPtr(module);
    PyObject *callback = address ? PyCFunction_New(&definition, address) : nullptr;
    if (callback)
        PyWeakref_NewRef(module, callback);
    Py_XDECREF(callback);
    Py_XDECREF(address);
    PyErr_Clear();
}

// A copy, since a finaliser that runs meanwhile could change the original.
PyObject *children_of(PyObject *module)
{
    PyObject *attributes = PyObject_GenericGetDict(module, nullptr);
    PyObject *children = attributes ? PyDict_GetItemString(attributes, "_modules") : nullptr;
    PyObject *items = children && PyDict_Check(children) ? PyDict_Items(children) : nullptr;
    Py_XDECREF(attributes);
    PyErr_Clear();
    return items;
}

void name_tree(PyObject *module, const std::string &path, int depth, std::unordered_set<PyObject *> &visited)
{
    if (module == Py_None || depth > module_depth_limit || !visited.insert(module).second)
        return;
    bool is_new;
    {
        TableLock lock(table_mutex());
        const std::string &name =
            *module_name_pool.insert(path.empty() ? Py_TYPE(module)->tp_name : path).first;
        is_new = module_names.insert_or_assign(module, &name).second;
    }
    if (is_new)
        watch_module(module);
    PyObject *children = children_of(module);
    for (Py_ssize_t i = 0; children && i < PyList_GET_SIZE(children); i++) {
        PyObject *item = PyList_GET_ITEM(children, i);
        const char *text = PyUnicode_AsUTF8(PyTuple_GET_ITEM(item, 0));
        PyErr_Clear();
        std::string child = text ? text : "?";
        // Neither torch.compile nor DistributedDataParallel should rename what it wraps.
        bool is_wrapped = child == "_orig_mod" || (child == "module" && path.empty());
        std::string prefix = path.empty() ? "" : path + ".";
        name_tree(PyTuple_GET_ITEM(item, 1), is_wrapped ? path : prefix + child, depth + 1, visited);
    }
    Py_XDECREF(children);
}

} // namespace

const std::string *module_name(const void *module)
{
    TableLock lock(table_mutex());
    auto found = module_names.find(module);
    return found == module_names.end() ? nullptr : found->second;
}

void name_modules(void *root)
{
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    std::unordered_set<PyObject *> visited;
    name_tree(static_cast<PyObject *>(root), "", 0, visited);
    forget_stacks();
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(state);
}

} // namespace rc
