// What a function that the Python package records has returned: an outcome, though nothing reads it back.
#pragma once

#include "operands.hpp"

namespace rc
{

void record_returned_tensor(const char *label, const at::Tensor &tensor, uint32_t place);
void record_returned_number(const char *label, const rc_scalar &number, uint32_t place);

} // namespace rc
