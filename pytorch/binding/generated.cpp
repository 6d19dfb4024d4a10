#include "generated.hpp"

#include "buffers.hpp"
#include "hook.hpp"
#include "inspections.hpp"
#include "machine.hpp"
#include "operands.hpp"

#include <ATen/Parallel.h>
#include <c10/util/ScopeExit.h>

namespace rc
{
namespace
{

// The fields of Kernel, in order.
enum KernelField : uint8_t {
    field_name,
    field_variant,
    field_origins,
    field_flags,
    field_code,
    field_source,
    field_parallel,
    field_parameters,
    field_roles,
    field_count
};

struct Output {
    at::Tensor tensor;
    std::string name;
    uint32_t flags = 0;
};

thread_local std::vector<Output> outputs;

// Of a whole graph, whose operators draw unseen.
thread_local at::Generator generator;
thread_local rc_draw draw;

void add_number(std::vector<rc_scalar> &scalars, const char *name, PyObject *value)
{
    rc_scalar scalar{};
    scalar.name = name;
    scalar.type = PyFloat_Check(value) ? RC_SCALAR_REAL : RC_SCALAR_INTEGER;
    if (PyFloat_Check(value))
        scalar.value.real = PyFloat_AS_DOUBLE(value);
    else if (PyLong_Check(value))
        scalar.value.integer = static_cast<int64_t>(number_of(value));
    else
        return;
    scalars.push_back(scalar);
}

// The constants of a generated kernel are in its code, so only the operators that it replaced tell of them.
bool may_fill(std::string_view replaced)
{
    for (std::string_view name : {"fill", "full", "scalar_tensor", "where"})
        if (replaced.find(name) != std::string_view::npos)
            return true;
    return false;
}

void open_generated(c10::ArrayRef<PyObject *> kernel, c10::ArrayRef<PyObject *> arguments)
{
    if (kernel.size() != field_count)
        throw std::invalid_argument("not a Kernel");
    c10::ArrayRef<PyObject *> parameters = items_of(kernel[field_parameters]);
    std::string_view roles = text_of(kernel[field_roles]);
    Operands reads;
    std::vector<rc_scalar> scalars;
    c10::Device device(c10::DeviceType::CPU);
    for (size_t i = 0; i < arguments.size() && i < parameters.size() && i < roles.size(); i++) {
        const char *name = text_of(parameters[i]);
        auto held = tensor_of(arguments[i]);
        const at::Tensor &tensor = *held;
        if (!tensor.defined()) {
            add_number(scalars, name, arguments[i]);
            continue;
        }
        device = tensor.is_cuda() ? tensor.device() : device;
        if (roles[i] == '-')
            continue;
        if (roles[i] != 'w')
            reads.add_read(tensor, name, roles[i] == 's' || roles[i] == 'c' ? RC_TENSOR_SCRATCH : 0);
        if (roles[i] != 'r')
            outputs.push_back({tensor, name, roles[i] == 'c' ? RC_TENSOR_IF_CHANGED : 0U});
    }
    std::string settings;
    describe_settings(nullptr, device, settings);
    bool parallel = kernel[field_parallel] == Py_True;
    rc_operator op{};
    op.name = text_of(kernel[field_name]);
    op.variant = text_of(kernel[field_variant]);
    op.origins = text_of(kernel[field_origins]);
    op.settings = settings.c_str();
    op.flags = static_cast<uint32_t>(number_of(kernel[field_flags]));
    op.flags |= may_fill(op.name) || may_fill(op.origins) ? RC_OPERATOR_FILLS : 0;
    op.code = number_of(kernel[field_code]);
    op.source = number_of(kernel[field_source]);
    op.threads = device.is_cuda() ? 0 : parallel ? static_cast<uint32_t>(at::get_num_threads()) : 1;
    op.place = place_here()->handle;
    op.stream = stream_of(device);
    op.reads = reads.list.data();
    op.read_count = reads.list.size();
    op.scalars = scalars.data();
    op.scalar_count = scalars.size();
    bool may_draw = op.flags & RC_OPERATOR_GRAPH && !rc_device_is_capturing(op.stream);
    generator = may_draw ? default_generator(device) : at::Generator();
    if (may_draw)
        draw = {generator.current_seed(), generator_state(generator), 0};
    rc_scope_begin(&op);
}

} // namespace

bool begin_generated(PyObject *kernel, PyObject *arguments)
{
    if (!claim_thread())
        return false;
    try {
        open_generated(items_of(kernel), items_of(arguments));
    } catch (const std::exception &) {
        outputs.clear();
        release_thread();
        throw;
    }
    return true;
}

void end_generated(PyObject *results)
{
    bool recorded = false;
    auto close = c10::make_scope_exit([&] {
        if (!recorded)
            rc_scope_cancel();
        outputs.clear();
        generator = at::Generator();
        release_thread();
    });
    if (results == Py_None)
        return;
    for (PyObject *result : items_of(results))
        outputs.push_back({*tensor_of(result), "result"});
    Operands writes;
    for (const Output &output : outputs)
        writes.add_write(output.tensor, output.name.c_str(), output.flags);
    rc_result result{};
    result.writes = writes.list.data();
    result.write_count = writes.list.size();
    if (generator.defined() && (draw.after = generator_state(generator)) != draw.before)
        result.draw = &draw;
    recorded = true;
    rc_scope_end(&result);
    for (const Output &output : outputs)
        if (output.tensor.has_storage() && is_shared(output.tensor.storage()))
            inspect_if_shared(output.tensor, place_here());
}

} // namespace rc
