#include "instances.hpp"

#include "lock.hpp"

#include <c10/util/ScopeExit.h>
#include <c10/util/flat_hash_map.h>

namespace rc
{
namespace
{

// Guarded by the interpreter lock.
auto &watched_types = immortal<std::vector<PyObject *>>();
auto &found_objects = immortal<ska::flat_hash_map<PyObject *, PyObject *>>(); // weak references, by address
size_t next_purge = 0;
unsigned searches = 0;
PyObject *callback;

PyObject *collector()
{
    static PyObject *module = own(PyImport_ImportModule("gc")).release();
    return module;
}

Reference objects_of(PyObject *generation)
{
    return own(PyObject_CallMethod(collector(), "get_objects", "(O)", generation));
}

bool is_instance(PyObject *object, PyObject *type)
{
    return PyObject_TypeCheck(object, reinterpret_cast<PyTypeObject *>(type));
}

Reference sort_by_type(c10::ArrayRef<PyObject *> objects, c10::ArrayRef<PyObject *> types)
{
    Reference lists = own(PyList_New(0));
    for (PyObject *type : types) {
        Reference found = own(PyList_New(0));
        for (PyObject *object : objects)
            if (is_instance(object, type) && PyList_Append(found.get(), object) != 0)
                throw PythonError();
        if (PyList_Append(lists.get(), found.get()) != 0)
            throw PythonError();
    }
    return lists;
}

// Drops the others.
Reference list_the_living()
{
    Reference living = own(PyList_New(0));
    for (auto at = found_objects.begin(); at != found_objects.end();) {
        Reference object = own(PyObject_CallNoArgs(at->second));
        if (object.get() == Py_None) {
            Py_DECREF(at->second);
            at = found_objects.erase(at);
        } else if (++at; PyList_Append(living.get(), object.get()) != 0) {
            throw PythonError();
        }
    }
    next_purge = 2 * found_objects.size() + 1024;
    return living;
}

// A collection in here would come back to the same table.
void gather(PyObject *generation)
{
    bool collects = PyGC_Disable();
    auto restore = c10::make_scope_exit([&] { collects &&PyGC_Enable(); });
    Reference objects = objects_of(generation);
    for (PyObject *object : items_of(objects.get())) {
        // Plain containers are most of all objects, and their types are not made at run time.
        if (!PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_HEAPTYPE))
            continue;
        for (PyObject *type : watched_types)
            if (is_instance(object, type))
                Py_XDECREF(
                    std::exchange(found_objects[object], own(PyWeakref_NewRef(object, nullptr)).release()));
    }
    if (found_objects.size() > next_purge)
        list_the_living();
}

void gather_the_youngest()
{
    gather(own(PyLong_FromLong(0)).get());
}

// Every object starts in the youngest generation, and leaves it only in a collection.
PyObject *before_collection(PyObject * /*self*/, PyObject *arguments)
{
    try {
        if (PyUnicode_CompareWithASCIIString(items_of(arguments).at(0), "start") == 0)
            gather_the_youngest();
    } catch (const std::exception &) {
        PyErr_Clear();
    }
    Py_RETURN_NONE;
}

} // namespace

Reference find_instances(c10::ArrayRef<PyObject *> types)
{
    return sort_by_type(items_of(objects_of(Py_None).get()), types);
}

Reference find_instances_again(c10::ArrayRef<PyObject *> types)
{
    constexpr unsigned plain_searches = 2; // most programs make one optimizer or two, and need no callback
    static PyMethodDef definition = {"reprocheck", before_collection, METH_VARARGS, nullptr};
    if (searches < plain_searches) {
        searches++;
        return find_instances(types);
    }
    if (watched_types.empty()) {
        for (PyObject *type : types)
            watched_types.push_back(Py_NewRef(type));
        Reference callbacks = own(PyObject_GetAttrString(collector(), "callbacks"));
        callback = callback ? callback : own(PyCFunction_New(&definition, nullptr)).release();
        if (PyList_Append(callbacks.get(), callback) != 0)
            throw PythonError();
        gather(Py_None);
    }
    gather_the_youngest();
    return sort_by_type(items_of(list_the_living().get()), types);
}

void forget_instances()
{
    searches = 0;
    if (watched_types.empty())
        return;
    for (PyObject *type : std::exchange(watched_types, {}))
        Py_DECREF(type);
    for (auto &found : std::exchange(found_objects, {}))
        Py_DECREF(found.second);
    own(PyObject_CallMethod(own(PyObject_GetAttrString(collector(), "callbacks")).get(), "remove", "(O)",
                            callback));
}

} // namespace rc
