#include "lent.hpp"

#include "buffers.hpp"
#include "inspections.hpp"
#include "lock.hpp"
#include "slivers.hpp"

#include <algorithm>
#include <functional>
#include <unordered_set>

namespace rc
{
namespace
{

// The most that is kept in all, and how much is added between two looks for what the program has let go.
constexpr size_t kept_bytes_limit = 256 << 20, round_bytes = 8 << 20;
constexpr size_t entry_bytes = 1 << 10; // what a small tensor counts as

auto &lent = immortal<std::vector<at::Tensor>>();
auto &lent_storages = immortal<std::unordered_set<const c10::StorageImpl *>>();
size_t kept_bytes, added_bytes;

size_t bytes_of(const at::Tensor &tensor)
{
    return tensor.storage().nbytes() + entry_bytes;
}

// A storage that Python has looked at, as torch.save does, has a reference from its Python object.
bool is_last_holder(const at::Tensor &view)
{
    return view.storage().use_count() <=
           (view.storage().unsafeGetStorageImpl()->pyobj_slot()->load_pyobj() ? 2U : 1U);
}

// tolist() gives the same sign as numpy(), and shares nothing. That shows only afterwards.
void release_lent(bool all)
{
    std::vector<at::Tensor> taken;
    {
        TableLock lock(table_mutex());
        taken.swap(lent);
    }
    auto is_over = [&](const at::Tensor &view) {
        return all || is_last_holder(view) || !is_shared(view.storage());
    };
    auto over = std::stable_partition(taken.begin(), taken.end(), std::not_fn(is_over));
    for (auto view = over; view != taken.end(); ++view) {
        if (!is_shared(view->storage()))
            continue;
        Operands read;
        read.add_read(*view, "self");
        inspect("after NumPy had it", RC_INSPECT_LENT, nullptr, read.list, nullptr);
    }
    TableLock lock(table_mutex());
    for (auto view = over; view != taken.end(); ++view)
        lent_storages.erase(view->storage().unsafeGetStorageImpl());
    lent.insert(lent.end(), taken.begin(), over);
    kept_bytes = added_bytes = 0;
    for (const at::Tensor &view : lent)
        kept_bytes += bytes_of(view);
}

bool is_due()
{
    TableLock lock(table_mutex());
    return added_bytes >= round_bytes;
}

} // namespace

void note_lent(const at::Tensor &tensor)
{
    // Memory that is not PyTorch's must be free to go when its owner says.
    if (!tensor.defined() || !tensor.is_cpu() || why_opaque(tensor) || tensor.is_quantized() ||
        !tensor.numel() || is_foreign(tensor.storage()))
        return;
    if (is_due())
        release_lent(false);
    at::Tensor view = plain_view(tensor);
    TableLock lock(table_mutex());
    added_bytes += bytes_of(view);
    if (kept_bytes + bytes_of(view) <= kept_bytes_limit &&
        lent_storages.insert(view.storage().unsafeGetStorageImpl()).second) {
        kept_bytes += bytes_of(view);
        lent.push_back(view);
    }
}

bool is_lent(const at::Tensor &tensor)
{
    if (!tensor.defined() || !tensor.is_cpu() || why_opaque(tensor) || tensor.nbytes() < little_used_bytes ||
        !is_shared(tensor.storage()))
        return false;
    TableLock lock(table_mutex());
    return std::any_of(lent.begin(), lent.end(), [&](const at::Tensor &view) {
        return view.is_alias_of(tensor) && view.nbytes() == view.storage().nbytes();
    });
}

void inspect_all_lent()
{
    release_lent(true);
}

void forget_lent()
{
    std::vector<at::Tensor> dropped;
    TableLock lock(table_mutex());
    dropped.swap(lent);
    lent_storages.clear();
    kept_bytes = added_bytes = 0;
}

} // namespace rc
