#include "python.hpp"

#include "file_events.hpp"

#include <reprocheck.h>

#include <cstring>
#include <fcntl.h>
#include <utility>

namespace rc
{
namespace
{

PyObject *listing_watcher, *source_watcher;
bool is_watching;

int add_source(PyObject *file)
{
    if (!source_watcher || !rc_recording())
        return 0;
    PyObject *result = PyObject_CallOneArg(source_watcher, file);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

// Python that is read counts as a source, since exec(open(path).read()) runs it without its name.
int add_file(PyObject *path, bool written)
{
    PyObject *bytes = nullptr;
    if (!PyUnicode_Check(path) && !PyBytes_Check(path))
        return 0;
    if (!PyUnicode_FSConverter(path, &bytes)) {
        PyErr_Clear();
        return 0;
    }
    const char *dot = std::strrchr(PyBytes_AS_STRING(bytes), '.');
    bool is_source = dot && !std::strcmp(dot, ".py");
    if (!is_source && !(dot && !std::strcmp(dot, ".pyc")))
        rc_file_add(PyBytes_AS_STRING(bytes), written);
    Py_DECREF(bytes);
    return is_source && !written && PyUnicode_Check(path) ? add_source(path) : 0;
}

// A module, a script or a notebook's cell is about to run.
int on_exec(PyObject *code)
{
    return PyCode_Check(code) ? add_source(reinterpret_cast<PyCodeObject *>(code)->co_filename) : 0;
}

int on_audit(const char *event, PyObject *arguments, void * /*data*/)
{
    if (!is_watching || (event[0] != 'o' && event[0] != 'e') || !PyTuple_Check(arguments))
        return 0;
    if (!std::strcmp(event, "exec") && PyTuple_GET_SIZE(arguments))
        return on_exec(PyTuple_GET_ITEM(arguments, 0));
    if (listing_watcher && (!std::strcmp(event, "os.listdir") || !std::strcmp(event, "os.scandir"))) {
        PyObject *result = PyObject_CallObject(listing_watcher, arguments);
        Py_XDECREF(result);
        return result ? 0 : -1; // it lets only an interrupt through
    }
    if (PyTuple_GET_SIZE(arguments) < 3)
        return 0;
    PyObject *flags = PyTuple_GET_ITEM(arguments, 2);
    if (!std::strcmp(event, "open") && PyLong_Check(flags))
        return add_file(PyTuple_GET_ITEM(arguments, 0),
                        (PyLong_AsUnsignedLongMask(flags) & O_ACCMODE) != O_RDONLY);
    return std::strcmp(event, "os.rename") != 0 ? 0 : add_file(PyTuple_GET_ITEM(arguments, 1), true);
}

} // namespace

void set_listing_watcher(PyObject *function)
{
    Py_XDECREF(std::exchange(listing_watcher, Py_NewRef(function)));
}

void set_source_watcher(PyObject *function)
{
    Py_XDECREF(std::exchange(source_watcher, Py_NewRef(function)));
}

// Python cannot remove an audit hook.
void watch_file_events(bool on)
{
    static bool is_added;
    if (!std::exchange(is_added, true) && PySys_AddAuditHook(on_audit, nullptr) != 0)
        throw PythonError();
    is_watching = on;
}

} // namespace rc
