#include "returned.hpp"

namespace rc
{
namespace
{

void record_returned(const rc_tensor &read, const rc_scalar *number, uint32_t place, void *stream)
{
    rc_operator op{};
    op.name = number ? "returned number" : "returned tensor";
    op.kind = RC_READBACK;
    op.flags = RC_OPERATOR_RETURNED | (number ? RC_OPERATOR_VALUE : 0);
    op.place = place;
    op.stream = stream;
    op.reads = &read;
    op.read_count = 1;
    op.scalars = number;
    op.scalar_count = number != nullptr;
    rc_scope_begin(&op);
    rc_scope_end(nullptr);
}

} // namespace

void record_returned_tensor(const char *label, const at::Tensor &tensor, uint32_t place)
{
    Operands read;
    read.add_read(tensor, "self", 0, label);
    for (const rc_tensor &part : read.list)
        record_returned(part, nullptr, place, stream_of(tensor.device()));
}

void record_returned_number(const char *label, const rc_scalar &number, uint32_t place)
{
    rc_tensor read{};
    read.name = "self";
    read.label = label;
    read.data = &number.value;
    read.dtype = number.type == RC_SCALAR_REAL ? RC_FLOAT64 : RC_INT64;
    record_returned(read, &number, place, nullptr);
}

} // namespace rc
