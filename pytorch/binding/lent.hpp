// Memory that PyTorch has lent to NumPy or through DLPack. The borrower may change it and let it go, with no
// operator to see that. So it is kept a little longer, and looked at once more.
#pragma once

#include "operands.hpp"

namespace rc
{

// Whether it is such memory, which will be looked at once more.
bool is_lent(const at::Tensor &tensor);

// These two need a claimed thread.
void note_lent(const at::Tensor &tensor);
void inspect_all_lent();

void forget_lent();

} // namespace rc
