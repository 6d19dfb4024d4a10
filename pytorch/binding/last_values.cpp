#include "last_values.hpp"

#include "buffers.hpp"
#include "hook.hpp"
#include "inspections.hpp"
#include "lock.hpp"
#include "mix.h"

#include <c10/util/ScopeExit.h>

#include <cstring>
#include <unordered_set>

namespace rc
{
namespace
{

struct FreedWeight {
    at::Tensor view; // a tensor of its own, since the weight's is on its way out
    std::string label;
    bool is_gradient;
};

auto &freed_weights = immortal<std::vector<FreedWeight>>();
auto &finalised_types = immortal<std::vector<PyObject *>>();
std::atomic<bool> watches_freed, watches_gradients;

bool is_readable(const at::Tensor &tensor)
{
    return tensor.defined() && !tensor.is_meta() && !why_opaque(tensor) && tensor.numel();
}

void inspect_last(const at::Tensor &tensor, const char *label, uint32_t flags, Mappings &mappings)
{
    Operands read;
    read.add_idle(tensor, "self", label, mappings);
    inspect(flags & RC_INSPECT_WEIGHT ? "last value of a weight" : "left at the end", flags, nullptr,
            read.list, stream_of(tensor.device()));
}

void add_freed(const at::Tensor &tensor, const char *label, bool is_gradient = false)
{
    // What the recorder has never met was made by a compiler, or never used.
    if (!is_readable(tensor) || tensor.is_quantized() || !is_known(tensor.storage()))
        return;
    at::Tensor view = plain_view(tensor);
    TableLock lock(table_mutex());
    freed_weights.push_back({std::move(view), label, is_gradient});
    has_freed_weights = true;
}

void add_parameter(PyObject *parameter)
{
    auto held = tensor_of(parameter);
    add_freed(*held, "parameter");
    if (watches_gradients && held->defined() && held->is_leaf())
        add_freed(held->grad(), "", true);
}

// A compiler's graph shares a model's buffers, and goes whenever the garbage collector comes by.
void add_buffers(PyObject *module)
{
    if (std::strstr(Py_TYPE(module)->tp_name, "GraphModule"))
        return;
    Reference attributes = own(PyObject_GenericGetDict(module, nullptr));
    PyObject *table = PyDict_GetItemString(attributes.get(), "_buffers"), *name, *buffer;
    for (Py_ssize_t at = 0; table && PyDict_Check(table) && PyDict_Next(table, &at, &name, &buffer);)
        add_freed(*tensor_of(buffer), text_of(name));
}

template <void (*add)(PyObject *)> PyObject *finalise(PyObject * /*self*/, PyObject *object)
{
    try {
        if (watches_freed)
            add(object);
        if (has_freed_weights && claim_thread()) {
            auto release = c10::make_scope_exit(release_thread);
            inspect_freed_weights();
        }
    } catch (const std::exception &) {
        PyErr_Clear();
        note_missed("the last value of a weight that was freed");
    }
    Py_RETURN_NONE;
}

template <void (*add)(PyObject *)> void install_finaliser(PyObject *type)
{
    static PyMethodDef definition = {"__del__", finalise<add>, METH_O, nullptr};
    if (PyObject_HasAttrString(type, "__del__"))
        throw std::runtime_error("a class of PyTorch has a finaliser already");
    Reference method = own(PyInstanceMethod_New(own(PyCFunction_New(&definition, nullptr)).get()));
    if (PyObject_SetAttrString(type, "__del__", method.get()) != 0)
        throw PythonError();
    finalised_types.push_back(type);
}

uint64_t identify_view(const at::Tensor &tensor)
{
    uint64_t hash =
        rc_mix(reinterpret_cast<uintptr_t>(tensor.storage().unsafeGetStorageImpl()), tensor.storage_offset());
    for (int64_t d = 0; d < tensor.dim(); d++)
        hash = rc_mix(rc_mix(hash, tensor.sizes()[d]), tensor.strides()[d]);
    return hash;
}

class LastValues
{
  public:
    explicit LastValues(bool only_known) : only_known_(only_known)
    {
    }

    void add_weight(const at::Tensor &tensor, const char *label)
    {
        bool readable = is_readable(tensor);
        // A sharded weight has given up its memory. One that cannot be read is counted as unseen.
        bool is_hollow = !tensor.defined() || tensor.is_meta() || !tensor.numel() ||
                         (!readable && !is_wrapper(tensor) && tensor.has_storage() &&
                          (tensor.is_cpu() || tensor.is_cuda()));
        if (is_hollow || (only_known_ && !(readable && is_known(tensor.storage()))) ||
            (readable && !views_.insert(identify_view(tensor)).second))
            return;
        if (readable)
            of_weights_.insert(tensor.storage().unsafeGetStorageImpl());
        inspect_last(tensor, label, RC_INSPECT_WEIGHT, mappings_);
    }

    void add_if_trained(const at::Tensor &tensor)
    {
        if (is_readable(tensor) && is_known(tensor.storage()) && !tensor.is_view() && is_trained(tensor) &&
            !is_weight(tensor))
            add_weight(tensor, "parameter");
    }

    void add_other(const at::Tensor &tensor)
    {
        constexpr size_t dataset_bytes = 64 << 20; // larger foreign memory may be a file of any size
        if (!is_readable(tensor) || is_weight(tensor))
            return;
        const c10::Storage &storage = tensor.storage();
        bool shared = is_shared(storage);
        if (((!shared || only_known_) && !is_known(storage)) || !came_from_main_thread(storage) ||
            (is_foreign(storage) && tensor.nbytes() > dataset_bytes) || tensor.nbytes() > storage.nbytes() ||
            !views_.insert(identify_view(tensor)).second)
            return;
        inspect_last(tensor, nullptr, RC_INSPECT_LIVE | (shared ? RC_INSPECT_SHARED : 0), mappings_);
    }

  private:
    bool is_weight(const at::Tensor &tensor) const
    {
        return of_weights_.count(tensor.storage().unsafeGetStorageImpl());
    }

    bool only_known_;
    Mappings mappings_;
    std::unordered_set<uint64_t> views_;
    std::unordered_set<const c10::StorageImpl *> of_weights_;
};

} // namespace

void install_finalisers(PyObject *parameter_type, PyObject *module_type, bool with_gradients)
{
    watches_gradients = with_gradients;
    install_finaliser<add_parameter>(parameter_type);
    install_finaliser<add_buffers>(module_type);
    [[maybe_unused]] static int registered = pthread_atfork(nullptr, nullptr, [] {
        watches_freed = has_freed_weights = false;
        new (&freed_weights) std::vector<FreedWeight>; // freeing them might call CUDA
    });
    watches_freed = true;
}

void remove_finalisers()
{
    for (PyObject *type : std::exchange(finalised_types, {}))
        if (PyObject_DelAttrString(type, "__del__") != 0)
            PyErr_Clear();
    watches_freed = has_freed_weights = false;
    std::vector<FreedWeight> dropped;
    TableLock lock(table_mutex());
    dropped.swap(freed_weights);
}

void watch_freed_weights(bool on)
{
    watches_freed = on;
}

void inspect_freed_weights()
{
    if (!has_freed_weights.exchange(false))
        return;
    std::vector<FreedWeight> taken;
    {
        TableLock lock(table_mutex());
        taken.swap(freed_weights);
    }
    Mappings mappings;
    for (FreedWeight &weight : taken) {
        if (!rc_device_is_capturing(stream_of(weight.view.device()))) {
            if (weight.is_gradient)
                inspect_last(weight.view, nullptr, RC_INSPECT_LIVE, mappings);
            else
                inspect_last(weight.view, weight.label.c_str(), RC_INSPECT_WEIGHT | RC_INSPECT_FREED,
                             mappings);
            continue;
        }
        TableLock lock(table_mutex()); // it must not become part of the graph, so it waits
        freed_weights.push_back(std::move(weight));
        has_freed_weights = true;
    }
}

void inspect_last_values(PyObject *weights, PyObject *tensors, bool only_known)
{
    inspect_freed_weights();
    LastValues last(only_known);
    for (PyObject *pair : items_of(weights))
        last.add_weight(*tensor_of(items_of(pair).at(1)), text_of(items_of(pair).at(0)));
    for (PyObject *tensor : items_of(tensors))
        last.add_if_trained(*tensor_of(tensor));
    for (PyObject *tensor : items_of(tensors))
        last.add_other(*tensor_of(tensor));
}

} // namespace rc
