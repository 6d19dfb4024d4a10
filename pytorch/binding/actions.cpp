#include "actions.hpp"

#include "operands.hpp"

#include <array>

namespace rc
{

void record_action(c10::ArrayRef<PyObject *> arguments)
{
    Operands read;
    std::array<rc_scalar, 2> numbers{};
    at::Tensor tensor = *tensor_of(arguments.at(3));
    if (!tensor.defined())
        numbers[0].value.integer = static_cast<int64_t>(number_of(arguments.at(3)));
    else if (!tensor.is_meta() && !why_opaque(tensor))
        read.add_read(tensor, "self", RC_TENSOR_DEFERRED);
    numbers[1].value.integer = static_cast<int64_t>(number_of(arguments.at(4)));
    numbers[0].name = "value";
    numbers[1].name = "other";
    rc_operator op{};
    op.name = text_of(arguments.at(0));
    op.variant = text_of(arguments.at(1));
    op.arguments = text_of(arguments.at(2));
    op.kind = RC_INSPECT;
    op.flags = RC_INSPECT_ACTION;
    op.place = static_cast<uint32_t>(number_of(arguments.at(5)));
    op.reads = read.list.data();
    op.read_count = read.list.size();
    op.scalars = numbers.data();
    op.scalar_count = numbers.size();
    rc_scope_begin(&op);
    rc_scope_end(nullptr);
}

} // namespace rc
