// Operators that use a sliver of a large tensor, as a lookup or a scatter does. Digesting all of it would
// dwarf them.
#pragma once

#include "rules.hpp"

#include <ATen/core/Tensor.h>

namespace rc
{

// From here on the guest keeps the sums of a tensor's blocks, as BLOCKED_BYTES in record/guest/inheritance.c.
constexpr size_t little_used_bytes = 1 << 18;

// From here on a tensor is not digested, if it is gathered from, or if that cannot be made cheap.
constexpr size_t undigested_bytes = 8 << 20;

// As rc_byte_range and rc_touched in that file's header.
struct ByteRange {
    uint64_t offset, size;
};

struct Touched {
    const ByteRange *ranges;
    size_t count;
};

template <typename Predicate> bool any_tensor(const c10::IValue &value, const Predicate &predicate)
{
    if (value.isTensor())
        return value.toTensor().defined() && predicate(value.toTensor());
    if (!value.isList())
        return false;
    for (const c10::IValue &item : value.toListRef()) {
        if (item.isInt())
            return false;
        if (any_tensor(item, predicate))
            return true;
    }
    return false;
}

// Whether the operator uses little of the argument `rule.indexed`. If it writes that, `ranges` are set to
// cover what it changes.
bool uses_a_sliver(const OperatorRule &rule, c10::ArrayRef<const c10::IValue> inputs,
                   std::vector<ByteRange> &ranges);

} // namespace rc
