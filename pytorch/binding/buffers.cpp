#include "buffers.hpp"

#include "guest.hpp"
#include "lock.hpp"
#include "memo.hpp"

#include <c10/util/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <pthread.h>
#include <string_view>

namespace rc
{
namespace
{

const pthread_t main_thread = pthread_self();

struct Buffer {
    // Keeps the address of the StorageImpl from being used again, but not its memory from being freed.
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;
    uint64_t serial;
    const Place *blank_since = nullptr;
    size_t leftovers = 0;

    std::optional<uint64_t> mapping = std::nullopt; // of foreign memory, once that has been looked up
    const void *mapped_at = nullptr;
    Sharing sharing = Sharing::by_size;
    bool from_main_thread = pthread_equal(pthread_self(), main_thread);
};

auto &buffers = immortal<ska::flat_hash_map<const c10::StorageImpl *, Buffer>>();
auto &mapping_lookups = immortal<ska::flat_hash_map<const Place *, unsigned>>();
auto &arriving = immortal<ska::flat_hash_set<uint64_t>>();
size_t next_sweep = 0;
bool has_ended = false;
std::atomic<bool> any_exported;

// Most storages die young. Letting go of those early gives the allocator their blocks while they are warm.
std::array<const c10::StorageImpl *, 4> youngest;
size_t births = 0;

// The serials of buffers that kernels have used, for reading without the lock. Whoever asks holds the
// storage, so its own entry cannot be dropped meanwhile, only overwritten by another's.
class Settled
{
  public:
    // 0 if it is not known here.
    uint64_t find(const c10::StorageImpl *storage)
    {
        const Slot &slot = slot_of(storage);
        uint64_t serial = slot.serial.load(std::memory_order_relaxed);
        return slot.check.load(std::memory_order_relaxed) == check(storage, serial) ? serial : 0;
    }

    // These two need the lock.

    void keep(const c10::StorageImpl *storage, uint64_t serial)
    {
        slot_of(storage).check.store(check(storage, serial), std::memory_order_relaxed);
        slot_of(storage).serial.store(serial, std::memory_order_relaxed);
    }

    void forget(const c10::StorageImpl *storage, uint64_t serial)
    {
        std::atomic<uint64_t> &kept = slot_of(storage).serial;
        if (kept.load(std::memory_order_relaxed) == serial)
            kept.store(0, std::memory_order_relaxed);
    }

  private:
    struct alignas(16) Slot {
        std::atomic<uint64_t> check, serial;
    };

    static uint64_t check(const c10::StorageImpl *storage, uint64_t serial)
    {
        return mix(rc_mix(0, serial), storage);
    }

    Slot &slot_of(const c10::StorageImpl *storage)
    {
        return slots_[mix(0, storage) % slots_.size()];
    }

    std::array<Slot, 1024> slots_; // a storage that loses its slot only has to take the lock
} settled;

template <typename Position> Position drop(Position at)
{
    settled.forget(at->first, at->second.serial);
    if (!arriving.empty())
        arriving.erase(at->second.serial);
    if (!has_ended)
        rc_buffer_free(at->second.serial);
    return buffers.erase(at);
}

// Its two ends are enough to notice that a file or another library has filled a buffer.
[[gnu::noinline]] size_t sample(const c10::Storage &storage)
{
    constexpr size_t length = 256; // of each end, so that the cost does not grow with the buffer
    if (storage.device_type() != c10::DeviceType::CPU || !storage.data())
        return 0;
    std::string_view all(static_cast<const char *>(storage.data()), storage.nbytes());
    std::hash<std::string_view> hash;
    return hash(all.substr(0, length)) * 31 + hash(all.substr(all.size() - std::min(length, all.size())));
}

[[gnu::noinline]] void sweep_locked()
{
    for (auto at = buffers.begin(); at != buffers.end();) {
        if (at->second.storage.expired())
            at = drop(at);
        else
            ++at;
    }
    // Doubling keeps the cost per buffer constant, and the 256 spares a small table frequent sweeps.
    next_sweep = 2 * buffers.size() + 256;
}

bool is_on_cuda(const c10::Storage &storage)
{
    return storage.device_type() == c10::DeviceType::CUDA;
}

[[gnu::noinline]] Buffer &add_buffer(const c10::Storage &storage)
{
    auto aged =
        buffers.find(std::exchange(youngest[births++ % youngest.size()], storage.unsafeGetStorageImpl()));
    if (aged != buffers.end() && aged->second.storage.expired())
        drop(aged);
    if (buffers.size() >= next_sweep)
        sweep_locked();
    uint64_t serial = is_on_cuda(storage) ? rc_buffer_new_at(storage.data()) : rc_buffer_new();
    return buffers.emplace(storage.unsafeGetStorageImpl(), Buffer{storage.getWeakStorageImpl(), serial})
        .first->second;
}

Buffer &find_or_add(const c10::Storage &storage, bool &is_new)
{
    auto found = buffers.find(storage.unsafeGetStorageImpl());
    is_new = found == buffers.end();
    return is_new ? add_buffer(storage) : found->second;
}

// An extension's kernel, or Triton's outside torch.compile, names a tensor only by its address. This is said
// at each use, since a sharded weight gives its memory up and may get the same back after others have had it.
void locate(uint64_t serial, const c10::Storage &storage)
{
    if (is_on_cuda(storage))
        rc_buffer_locate(serial, storage.data(), storage.nbytes(), RC_CUDA(storage.device().index()));
}

void look_up_mapping(Buffer &buffer, const c10::Storage &storage, const Place *place)
{
    constexpr unsigned at_one_place = 4, at_no_place = 32; // all code without a place shares one count
    if (is_foreign(storage) && mapping_lookups[place] < (place ? at_one_place : at_no_place)) {
        mapping_lookups[place]++;
        buffer.mapping = Mappings().identify(storage.data());
        buffer.mapped_at = storage.data();
    }
}

Buffer *find_buffer(const c10::Storage &storage)
{
    auto found = buffers.find(storage.unsafeGetStorageImpl());
    return found == buffers.end() ? nullptr : &found->second;
}

[[gnu::noinline]] BufferUse settle(const c10::Storage &storage)
{
    BufferUse use{};
    TableLock lock(table_mutex());
    Buffer &buffer = find_or_add(storage, use.is_new);
    if (use.is_new)
        look_up_mapping(buffer, storage, nullptr);
    use.serial = buffer.serial;
    use.was_blank = buffer.blank_since != nullptr;
    if (use.was_blank && sample(storage) != buffer.leftovers)
        use.filled_at = buffer.blank_since;
    buffer.blank_since = nullptr;
    settled.keep(storage.unsafeGetStorageImpl(), buffer.serial);
    return use;
}

} // namespace

BufferUse use_buffer(const c10::Storage &storage)
{
    uint64_t serial = settled.find(storage.unsafeGetStorageImpl());
    BufferUse use = serial ? BufferUse{serial, false, false, nullptr} : settle(storage);
    locate(use.serial, storage);
    return use;
}

uint64_t allocate_buffer(const c10::Storage &storage, const Place *place)
{
    bool is_new;
    TableLock lock(table_mutex());
    Buffer &buffer = find_or_add(storage, is_new);
    locate(buffer.serial, storage);
    settled.forget(storage.unsafeGetStorageImpl(), buffer.serial);
    buffer.blank_since = place;
    buffer.leftovers = sample(storage);
    return buffer.serial;
}

bool is_known(const c10::Storage &storage)
{
    TableLock lock(table_mutex());
    return find_buffer(storage) != nullptr;
}

void note_mapping(const c10::Storage &storage, const Place *place)
{
    TableLock lock(table_mutex());
    if (Buffer *buffer = find_buffer(storage); buffer && !buffer->mapping)
        look_up_mapping(*buffer, storage, place);
}

bool is_unmapped(const c10::Storage &storage, Mappings &now)
{
    TableLock lock(table_mutex());
    Buffer *buffer = find_buffer(storage);
    if (buffer && (!buffer->mapping || buffer->mapped_at != storage.data())) {
        buffer->mapping = now.identify(storage.data());
        buffer->mapped_at = storage.data();
    }
    return buffer && *buffer->mapping && !now.still_holds(storage.data(), *buffer->mapping);
}

void set_sharing(const c10::Storage &storage, Sharing sharing)
{
    TableLock lock(table_mutex());
    if (Buffer *buffer = find_buffer(storage))
        buffer->sharing = sharing;
    if (sharing == Sharing::exported)
        any_exported = true;
}

bool is_shared(const c10::Storage &storage)
{
    if (storage.resizable() && !any_exported.load(std::memory_order_relaxed))
        return false;
    TableLock lock(table_mutex());
    const Buffer *buffer = find_buffer(storage);
    Sharing sharing = buffer ? buffer->sharing : Sharing::by_size;
    return sharing == Sharing::exported || (sharing == Sharing::by_size && !storage.resizable());
}

void set_arriving(uint64_t serial)
{
    TableLock lock(table_mutex());
    arriving.insert(serial);
    has_arriving_buffers = true;
}

bool is_arriving(uint64_t serial, bool in_stream_order)
{
    TableLock lock(table_mutex());
    if (!in_stream_order)
        arriving.erase(serial);
    has_arriving_buffers = !arriving.empty();
    return arriving.count(serial);
}

bool is_private(const c10::Storage &storage)
{
    return storage.resizable() && !is_foreign(storage) && !is_shared(storage);
}

bool came_from_main_thread(const c10::Storage &storage)
{
    TableLock lock(table_mutex());
    const Buffer *buffer = find_buffer(storage);
    return !buffer || buffer->from_main_thread;
}

void sweep_buffers_at_end()
{
    TableLock lock(table_mutex());
    sweep_locked();
    has_ended = true;
}

void forget_buffers()
{
    TableLock lock(table_mutex());
    has_ended = true;
    for (auto at = buffers.begin(); at != buffers.end();)
        at = drop(at);
    mapping_lookups.clear();
    has_ended = false;
}

} // namespace rc
