#include "python.hpp"

#include "file_events.hpp"

#include <reprocheck.h>

#include <cstring>
#include <fcntl.h>

namespace rc
{
namespace
{

bool is_code(const char *path)
{
    const char *dot = std::strrchr(path, '.');
    return dot && (!std::strcmp(dot, ".py") || !std::strcmp(dot, ".pyc"));
}

void add_file(PyObject *path, bool written)
{
    PyObject *bytes = nullptr;
    if (!PyUnicode_Check(path) && !PyBytes_Check(path))
        return;
    if (!PyUnicode_FSConverter(path, &bytes))
        PyErr_Clear();
    else if (!is_code(PyBytes_AS_STRING(bytes)))
        rc_file_add(PyBytes_AS_STRING(bytes), written);
    Py_XDECREF(bytes);
}

PyObject *listing_watcher;

int on_audit(const char *event, PyObject *arguments, void * /*data*/)
{
    if (event[0] != 'o' || !PyTuple_Check(arguments))
        return 0;
    if (listing_watcher && (!std::strcmp(event, "os.listdir") || !std::strcmp(event, "os.scandir"))) {
        PyObject *result = PyObject_CallObject(listing_watcher, arguments);
        Py_XDECREF(result);
        return result ? 0 : -1; // it lets only an interrupt through
    }
    if (PyTuple_GET_SIZE(arguments) < 3)
        return 0;
    PyObject *flags = PyTuple_GET_ITEM(arguments, 2);
    if (!std::strcmp(event, "open") && PyLong_Check(flags))
        add_file(PyTuple_GET_ITEM(arguments, 0), (PyLong_AsUnsignedLongMask(flags) & O_ACCMODE) != O_RDONLY);
    else if (!std::strcmp(event, "os.rename"))
        add_file(PyTuple_GET_ITEM(arguments, 1), true);
    return 0;
}

} // namespace

void set_listing_watcher(PyObject *function)
{
    listing_watcher = Py_NewRef(function);
}

void watch_file_events()
{
    if (PySys_AddAuditHook(on_audit, nullptr) != 0)
        throw PythonError();
}

} // namespace rc
