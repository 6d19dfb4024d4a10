#include "steps.hpp"

#include "hook.hpp"
#include "last_values.hpp"
#include "lock.hpp"
#include "operands.hpp"

#include <c10/util/ScopeExit.h>
#include <c10/util/flat_hash_map.h>

#include <unordered_set>

namespace rc
{
namespace
{

// Guarded by the interpreter lock.
auto &kept_names = immortal<std::unordered_set<std::string>>();

void append(PyObject *list, PyObject *item)
{
    if (PyList_Append(list, item) != 0)
        throw PythonError();
}

// False unless the table has these very keys. Whatever is no dictionary has none, and a subclass may hide its
// own.
bool append_values(PyObject *list, PyObject *table, c10::ArrayRef<PyObject *> keys)
{
    if (!table || !PyDict_Check(table))
        return keys.empty();
    if (!PyDict_CheckExact(table) || static_cast<size_t>(PyDict_GET_SIZE(table)) != keys.size())
        return false;
    Py_ssize_t position = 0;
    for (PyObject *expected : keys) {
        PyObject *key, *value;
        if (!PyDict_Next(table, &position, &key, &value) || key != expected)
            return false;
        append(list, value);
    }
    return true;
}

} // namespace

Reference keep_names(PyObject *texts)
{
    std::vector<const char *> names;
    for (PyObject *text : items_of(texts))
        names.push_back(kept_names.insert(text_of(text)).first->c_str());
    return own(PyBytes_FromStringAndSize(reinterpret_cast<const char *>(names.data()),
                                         static_cast<Py_ssize_t>(names.size() * sizeof(const char *))));
}

Reference gather_state(PyObject *parameters, PyObject *state, PyObject *buffers, PyObject *keys)
{
    Reference values = own(PyList_New(0)), changed(nullptr, Py_DecRef);
    c10::ArrayRef<PyObject *> trained = items_of(parameters), others = items_of(buffers),
                              expected = items_of(keys);
    if (!PyDict_Check(state) || expected.size() != trained.size() + others.size())
        return changed;
    // By address, since a tensor's hash is a Python function.
    ska::flat_hash_map<PyObject *, PyObject *> tables(2 * static_cast<size_t>(PyDict_GET_SIZE(state)));
    PyObject *parameter, *table;
    for (Py_ssize_t position = 0; PyDict_Next(state, &position, &parameter, &table);)
        tables.emplace(parameter, table);
    for (size_t i = 0; i < expected.size(); i++) {
        if (i < trained.size())
            append(values.get(), trained[i]);
        if (!append_values(values.get(), i < trained.size() ? tables[trained[i]] : others[i - trained.size()],
                           items_of(expected[i])))
            return changed;
    }
    return values;
}

void mark_step(uint64_t signature, PyObject *names, PyObject *tensors)
{
    c10::ArrayRef<PyObject *> values = items_of(tensors);
    if (!PyBytes_Check(names) ||
        static_cast<size_t>(PyBytes_GET_SIZE(names)) != (1 + 2 * values.size()) * sizeof(const char *))
        throw std::invalid_argument("the names of a step do not fit its state");
    const auto *texts = reinterpret_cast<const char *const *>(PyBytes_AS_STRING(names));
    bool claimed = claim_thread();
    auto release = c10::make_scope_exit([&] {
        if (claimed)
            release_thread();
    });
    if (claimed)
        inspect_freed_weights();
    watch_freed_weights(true);
    Mappings mappings;
    Operands state;
    state.list.reserve(values.size());
    void *stream = nullptr;
    for (size_t i = 0; i < values.size(); i++) {
        auto held = tensor_of(values[i]);
        const at::Tensor &tensor = *held;
        size_t first = state.list.size();
        state.add_idle(tensor, texts[1 + 2 * i], texts[2 + 2 * i], mappings);
        for (size_t part = first; part < state.list.size(); part++)
            state.list[part].flags |= RC_TENSOR_LITTLE_USED; // the guest sees whether it has been
        if (tensor.defined() && tensor.is_cuda() && !stream)
            stream = stream_of(tensor.device());
    }
    rc_step_mark_lasting(texts[0], signature, state.list.data(), state.list.size(), stream);
}

} // namespace rc
