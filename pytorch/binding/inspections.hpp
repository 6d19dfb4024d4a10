// Outcomes that a program has within reach without reading anything back. The caller has claimed the thread.
#pragma once

#include "operands.hpp"
#include "slivers.hpp"

#include <string_view>

namespace rc
{

// Records an RC_INSPECT of these reads. `place` and `scalar` may be null.
void inspect(const char *name, uint32_t flags, const Place *place, const std::vector<rc_tensor> &reads,
             void *stream, const rc_scalar *scalar = nullptr);

// How many elements a result has, where that depends on data.
void inspect_size(const at::Tensor &result, const Place *place);

// What a kernel has just written, if other code shares that memory.
void inspect_if_shared(const at::Tensor &written, const Place *place, const Touched *touched = nullptr);

// A tensor that goes out through DLPack. From now on its memory is shared.
void inspect_export(const at::Tensor &tensor, const Place *place);

// A tensor that was just made of Python's values, if those could be timings.
void inspect_literal(const at::Tensor &tensor, const Place *place);

// What tells a fused optimizer to skip its step.
void inspect_overflow(const at::Tensor &found_inf);

// Plain numbers and arrays that are being saved.
void inspect_saved_bytes(const char *label, std::string_view bytes, uint32_t flags, const Place *place);

} // namespace rc
