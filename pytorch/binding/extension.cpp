// The Python module. Its functions are documented in reprocheck_torch/binding.py.
#include "actions.hpp"
#include "buffers.hpp"
#include "capture.hpp"
#include "file_events.hpp"
#include "generated.hpp"
#include "hook.hpp"
#include "inspections.hpp"
#include "instances.hpp"
#include "last_values.hpp"
#include "lent.hpp"
#include "machine.hpp"
#include "operands.hpp"
#include "returned.hpp"
#include "steps.hpp"
#include "timing.hpp"

#include <c10/util/ScopeExit.h>

namespace rc
{
namespace
{

using Arguments = c10::ArrayRef<PyObject *>;

PyObject *install(Arguments arguments)
{
    set_tensor_type(arguments.at(0));
    Folders given{text_of(arguments.at(1)), {}, {}};
    for (PyObject *folder : items_of(arguments.at(2)))
        given.own.emplace_back(text_of(folder));
    for (PyObject *folder : items_of(arguments.at(3)))
        given.standard.emplace_back(text_of(folder));
    watch_code(std::move(given));
    install_finalisers(arguments.at(4), arguments.at(5), arguments.at(6) == Py_True);
    watch_file_events(true);
    install_hook();
    Py_RETURN_TRUE;
}

PyObject *uninstall(Arguments /*arguments*/)
{
    remove_hook();
    watch_file_events(false);
    remove_finalisers();
    forget_instances();
    forget_lent();
    forget_buffers();
    Py_RETURN_NONE;
}

PyObject *describe_cell(Arguments arguments)
{
    Cell cell{text_of(arguments.at(1)), {}};
    for (PyObject *line : items_of(arguments.at(2)))
        cell.lines.emplace_back(text_of(line));
    set_cell(text_of(arguments.at(0)), std::move(cell));
    Py_RETURN_NONE;
}

PyObject *wrapper_lines(Arguments arguments)
{
    std::map<uint32_t, std::vector<Line>> lines;
    for (PyObject *item : items_of(arguments.at(1))) {
        Arguments fields = items_of(item);
        lines[number_of(fields.at(0))].push_back({RC_LINE_FUSED,
                                                  static_cast<uint32_t>(number_of(fields.at(2))),
                                                  text_of(fields.at(1)), text_of(fields.at(3))});
    }
    describe_wrapper(text_of(arguments.at(0)), std::move(lines));
    Py_RETURN_NONE;
}

PyObject *begin(Arguments arguments)
{
    return PyBool_FromLong(begin_generated(arguments.at(0), arguments.at(1)));
}

PyObject *end(Arguments arguments)
{
    end_generated(arguments.at(0));
    Py_RETURN_NONE;
}

PyObject *names(Arguments arguments)
{
    return keep_names(arguments.at(0)).release();
}

PyObject *gather(Arguments arguments)
{
    if (Reference values = gather_state(arguments.at(0), arguments.at(1), arguments.at(2), arguments.at(3)))
        return values.release();
    Py_RETURN_NONE;
}

PyObject *step(Arguments arguments)
{
    mark_step(number_of(arguments.at(0)), arguments.at(1), arguments.at(2));
    Py_RETURN_NONE;
}

PyObject *nested_step(Arguments /*arguments*/)
{
    return PyBool_FromLong(place_here()->nests_steps);
}

// Does nothing inside an operator, or while compiling.
template <void (*work)(Arguments)> PyObject *claiming(Arguments arguments)
{
    if (claim_thread()) {
        auto release = c10::make_scope_exit(release_thread);
        work(arguments);
    }
    Py_RETURN_NONE;
}

std::string_view bytes_of(PyObject *bytes)
{
    if (!PyBytes_Check(bytes))
        throw std::invalid_argument("expected bytes");
    return {PyBytes_AS_STRING(bytes), static_cast<size_t>(PyBytes_GET_SIZE(bytes))};
}

uint32_t timing_flag(PyObject *is_timing)
{
    return is_timing == Py_True ? RC_OPERATOR_TIMING : 0;
}

void save(Arguments arguments)
{
    if (at::Tensor tensor = *tensor_of(arguments.at(0)); tensor.defined()) {
        record_export(tensor, place_here(), RC_OPERATOR_SAVED | timing_flag(arguments.at(1)));
    } else {
        auto *storage = reinterpret_cast<c10::StorageImpl *>(number_of(arguments.at(0)));
        record_save(c10::Storage(c10::intrusive_ptr<c10::StorageImpl>::reclaim_copy(storage)), place_here());
    }
}

void save_numbers(Arguments arguments)
{
    inspect_saved_bytes(text_of(arguments.at(0)), bytes_of(arguments.at(1)), timing_flag(arguments.at(2)),
                        place_here());
}

void end_save(Arguments arguments)
{
    PyObject *path = arguments.at(0), *content = arguments.at(1);
    uint32_t place = place_here()->handle;
    Py_buffer view{};
    if (content != Py_None && PyObject_GetBuffer(content, &view, PyBUF_SIMPLE) != 0)
        throw PythonError();
    auto release = c10::make_scope_exit([&] { PyBuffer_Release(&view); });
    const char *name = path == Py_None ? nullptr : text_of(path);
    PyThreadState *thread = PyEval_SaveThread(); // a large file takes seconds to read
    rc_save_end(name, view.buf, static_cast<size_t>(view.len), place);
    PyEval_RestoreThread(thread);
}

void returned(Arguments arguments)
{
    const char *label = text_of(arguments.at(0));
    PyObject *value = arguments.at(1);
    auto place = static_cast<uint32_t>(number_of(arguments.at(2)));
    rc_scalar number{};
    number.name = "value";
    number.type = PyFloat_Check(value) ? RC_SCALAR_REAL : RC_SCALAR_INTEGER;
    if (PyFloat_Check(value))
        number.value.real = PyFloat_AS_DOUBLE(value);
    else if (PyLong_Check(value))
        number.value.integer = static_cast<int64_t>(PyLong_AsUnsignedLongLongMask(value));
    if (PyFloat_Check(value) || PyLong_Check(value))
        record_returned_number(label, number, place);
    else
        record_returned_tensor(label, *tensor_of(value), place);
}

void export_tensor(Arguments arguments)
{
    inspect_export(*tensor_of(arguments.at(0)), place_here());
}

void overflow(Arguments arguments)
{
    inspect_overflow(*tensor_of(arguments.at(0)));
}

void before_graph(Arguments /*arguments*/)
{
    at::Generator generator = default_generator(c10::DeviceType::CUDA);
    if (!rc_device_is_capturing(stream_of(c10::DeviceType::CUDA)))
        rc_graph_launch_set_generator(generator.current_seed(), generator_state(generator));
}

void last_values(Arguments arguments)
{
    inspect_last_values(arguments.at(0), arguments.at(1), arguments.at(2) == Py_True);
}

void return_lent(Arguments /*arguments*/)
{
    inspect_all_lent();
}

PyObject *watch_freed(Arguments arguments)
{
    watch_freed_weights(arguments.at(0) == Py_True);
    Py_RETURN_NONE;
}

PyObject *on_capture(Arguments arguments)
{
    set_capturer(arguments.at(0));
    Py_RETURN_NONE;
}

PyObject *sweep(Arguments /*arguments*/)
{
    sweep_buffers_at_end();
    Py_RETURN_NONE;
}

PyObject *inside_operator(Arguments /*arguments*/)
{
    return PyBool_FromLong(is_inside_operator());
}

PyObject *instances(Arguments arguments)
{
    return find_instances(arguments).release();
}

PyObject *recurring_instances(Arguments arguments)
{
    return find_instances_again(arguments).release();
}

PyObject *place(Arguments /*arguments*/)
{
    return PyLong_FromUnsignedLong(place_here()->handle);
}

PyObject *place_at(Arguments arguments)
{
    return PyLong_FromUnsignedLong(place_of_line(text_of(arguments.at(0)),
                                                 static_cast<uint32_t>(number_of(arguments.at(1))),
                                                 text_of(arguments.at(2))));
}

PyObject *on_listing(Arguments arguments)
{
    set_listing_watcher(arguments.at(0));
    Py_RETURN_NONE;
}

PyObject *on_source(Arguments arguments)
{
    set_source_watcher(arguments.at(0));
    Py_RETURN_NONE;
}

// A failure is a gap in coverage, never an exception in the user's program. Such a call returns None.
template <PyObject *(*function)(Arguments)>
PyObject *guarded_call(PyObject * /*module*/, PyObject *const *arguments, Py_ssize_t count)
{
    OwnTime own;
    try {
        return function(Arguments(arguments, static_cast<size_t>(count)));
    } catch (const std::exception &error) {
        PyErr_Clear();
        std::string reason = error.what();
        note_missed(
            ("what an error in the recorder hid (" + reason.substr(0, reason.find('\n')) + ")").c_str());
        Py_RETURN_NONE;
    }
}

template <PyObject *(*function)(Arguments)> PyMethodDef method(const char *name)
{
    return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(guarded_call<function>)),
            METH_FASTCALL, nullptr};
}

PyMethodDef methods[] = {method<install>("install"),
                         method<uninstall>("uninstall"),
                         method<describe_cell>("describe_cell"),
                         method<claiming<returned>>("returned"),
                         method<on_source>("on_source"),
                         method<wrapper_lines>("wrapper_lines"),
                         method<begin>("begin"),
                         method<end>("end"),
                         method<names>("names"),
                         method<gather>("gather"),
                         method<step>("step"),
                         method<nested_step>("is_step_nested"),
                         method<claiming<save>>("save"),
                         method<claiming<save_numbers>>("save_numbers"),
                         method<claiming<end_save>>("end_save"),
                         method<claiming<export_tensor>>("export"),
                         method<claiming<overflow>>("overflow"),
                         method<claiming<before_graph>>("before_graph"),
                         method<claiming<last_values>>("last_values"),
                         method<claiming<return_lent>>("return_lent"),
                         method<watch_freed>("watch_freed"),
                         method<on_capture>("on_capture"),
                         method<inside_operator>("is_inside_operator"),
                         method<sweep>("sweep"),
                         method<instances>("instances"),
                         method<recurring_instances>("recurring_instances"),
                         method<claiming<record_action>>("action"),
                         method<place>("place"),
                         method<place_at>("place_at"),
                         method<on_listing>("on_listing"),
                         {}};

PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "_reprocheck_binding", nullptr, -1, methods, nullptr, nullptr, nullptr, nullptr};

} // namespace
} // namespace rc

PyMODINIT_FUNC PyInit__reprocheck_binding()
{
    return PyModule_Create(&rc::definition);
}
