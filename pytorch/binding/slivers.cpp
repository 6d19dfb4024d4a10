#include "slivers.hpp"

#include "operands.hpp"

#include <ATen/ExpandUtils.h>
#include <ATen/core/LegacyTypeDispatch.h>

namespace rc
{
namespace
{

using Inputs = c10::ArrayRef<const c10::IValue>;

// With indices for more than this share of a tensor, its digest no longer dwarfs the operator.
constexpr int64_t sliver = 8;

struct Index {
    at::Tensor positions;
    int64_t size, stride; // of the target's dimension, the second in elements
};

// The places at which a run of `length` elements is written, each `repeats` times `pitch` apart.
struct Pattern {
    std::vector<Index> indices;
    at::DimVector steps; // for each dimension of the indices, how far it moves in the target by itself
    int64_t length = 1, repeats = 1, pitch = 0;
};

bool is_readable_index(const at::Tensor &index)
{
    return index.defined() && index.is_cpu() && !why_opaque(index) && !index.is_neg() &&
           (index.scalar_type() == c10::kLong || index.scalar_type() == c10::kInt);
}

// How many elements one step along a dimension of a contiguous tensor passes.
int64_t inside(const at::Tensor &target, int64_t dimension)
{
    return c10::multiply_integers(target.sizes().slice(dimension + 1));
}

// For indices of dimensions that follow each other, from `first` on.
Pattern along(const at::Tensor &target, int64_t first, const std::vector<at::Tensor> &positions)
{
    Pattern pattern;
    auto end = first + static_cast<int64_t>(positions.size());
    if (positions.empty() || first < 0 || end > target.dim())
        return pattern;
    for (int64_t d = first; d < end; d++)
        pattern.indices.push_back({positions[d - first], target.size(d), inside(target, d)});
    pattern.length = inside(target, end - 1);
    pattern.pitch = inside(target, first - 1);
    pattern.repeats = target.numel() / pattern.pitch;
    return pattern;
}

// Later indices, after a gap, only narrow it further.
Pattern by_list(const at::Tensor &target, c10::ArrayRef<c10::IValue> list)
{
    auto is_given = [](const c10::IValue &item) { return item.isTensor() && item.toTensor().defined(); };
    const auto *first = std::find_if(list.begin(), list.end(), is_given);
    std::vector<at::Tensor> positions;
    for (const auto *item = first; item != list.end() && is_given(*item); item++)
        positions.push_back(item->toTensor());
    return along(target, first - list.begin(), positions);
}

Pattern by_element(const at::Tensor &target, int64_t dimension, const at::Tensor &index)
{
    Pattern pattern;
    if (dimension < 0 || dimension >= target.dim() || index.dim() != target.dim())
        return pattern;
    pattern.indices.push_back({index, target.size(dimension), inside(target, dimension)});
    for (int64_t d = 0; d < target.dim(); d++)
        pattern.steps.push_back(d == dimension ? 0 : inside(target, d));
    return pattern;
}

Pattern by_sparse(const at::Tensor &target, const at::Tensor &addend)
{
    at::AutoDispatchBelowADInplaceOrView no_autograd;
    return addend.sizes() == target.sizes() ? along(target, 0, addend._indices().unbind()) : Pattern();
}

// It has no indices if the arguments are not as expected.
Pattern pattern_of(Indexing indexing, const at::Tensor &target, Inputs inputs)
{
    if (indexing == Indexing::by_list && inputs[1].isList())
        return by_list(target, inputs[1].toListRef());
    if (inputs[1].isTensor() && indexing == Indexing::flat)
        return {{{inputs[1].toTensor(), target.numel(), 1}}, {}};
    if (inputs[1].isTensor() && indexing == Indexing::rows)
        return along(target, 0, {inputs[1].toTensor()});
    if (indexing == Indexing::sparse_addend)
        return by_sparse(target, inputs[1].toTensor());
    if (inputs.size() < 3 || !inputs[1].isInt() || !inputs[2].isTensor())
        return {};
    int64_t dimension = inputs[1].toInt() + (inputs[1].toInt() < 0 ? target.dim() : 0);
    return indexing == Indexing::along ? along(target, dimension, {inputs[2].toTensor()})
                                       : by_element(target, dimension, inputs[2].toTensor());
}

int64_t position_at(const Index &index, c10::IntArrayRef at)
{
    const at::Tensor &positions = index.positions;
    c10::IntArrayRef sizes = positions.sizes(), strides = positions.strides();
    int64_t offset = 0;
    for (size_t d = 0; d < sizes.size(); d++)
        offset += sizes[d] == 1 ? 0 : at[at.size() - sizes.size() + d] * strides[d];
    const void *data = positions.const_data_ptr();
    int64_t position = positions.scalar_type() == c10::kLong ? static_cast<const int64_t *>(data)[offset]
                                                             : static_cast<const int32_t *>(data)[offset];
    return position + (position < 0 ? index.size : 0);
}

bool list_ranges(const Pattern &pattern, const at::Tensor &target, std::vector<ByteRange> &ranges)
{
    at::DimVector shape;
    for (const Index &index : pattern.indices) {
        if (!is_readable_index(index.positions) || !at::are_expandable(shape, index.positions.sizes()))
            return false;
        shape = at::infer_size_dimvector(shape, index.positions.sizes());
    }
    int64_t count = c10::multiply_integers(shape);
    if (pattern.indices.empty() || count > target.numel() / sliver / pattern.length / pattern.repeats)
        return false;
    auto element = static_cast<uint64_t>(target.element_size());
    at::DimVector at(shape.size());
    for (int64_t i = 0; i < count; i++) {
        int64_t start = 0;
        for (int64_t d = static_cast<int64_t>(shape.size()), rest = i; d--; rest /= shape[d]) {
            at[d] = rest % shape[d];
            start += pattern.steps.empty() ? 0 : at[d] * pattern.steps[d];
        }
        for (const Index &index : pattern.indices)
            start += position_at(index, at) * index.stride;
        if (start < 0 || start + (pattern.repeats - 1) * pattern.pitch + pattern.length > target.numel())
            return false; // the operator will fail
        for (int64_t repeat = 0; repeat < pattern.repeats; repeat++) {
            ByteRange range{(start + repeat * pattern.pitch) * element, pattern.length * element};
            if (!ranges.empty() && ranges.back().offset + ranges.back().size == range.offset)
                ranges.back().size += range.size;
            else
                ranges.push_back(range);
        }
    }
    return true;
}

bool has_few_indices(const at::Tensor &source, Inputs inputs)
{
    int64_t longest = *std::max_element(source.sizes().begin(), source.sizes().end());
    auto is_many = [&](const at::Tensor &other) {
        return !other.is_same(source) &&
               (other.is_sparse() ? other._nnz() : other.numel()) > longest / sliver;
    };
    return std::none_of(inputs.begin(), inputs.end(),
                        [&](const auto &input) { return any_tensor(input, is_many); });
}

} // namespace

bool uses_a_sliver(const OperatorRule &rule, Inputs inputs, std::vector<ByteRange> &ranges)
{
    if (inputs.size() < 2 || !inputs[rule.indexed].isTensor() ||
        (rule.indexing == Indexing::sparse_addend &&
         !(inputs[1].isTensor() && inputs[1].toTensor().is_sparse())))
        return false;
    const at::Tensor &target = inputs[rule.indexed].toTensor();
    if (!target.defined() || target.is_nested() || target.layout() != c10::kStrided ||
        target.nbytes() < little_used_bytes)
        return false;
    if (rule.indexing == Indexing::searches)
        return has_few_indices(target, inputs);
    ranges.clear();
    if (!target.is_cpu() || why_opaque(target))
        return false;
    if (!target.is_contiguous()) // it has no sums of blocks, and is left undigested
        return target.nbytes() >= undigested_bytes && has_few_indices(target, inputs);
    return list_ranges(pattern_of(rule.indexing, target, inputs), target, ranges);
}

} // namespace rc
