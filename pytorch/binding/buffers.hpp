// Gives each storage a serial number, and tells the guest when it has gone.
#pragma once

#include "mappings.hpp"
#include "places.hpp"

#include <c10/core/Storage.h>

#include <atomic>

namespace rc
{

struct BufferUse {
    uint64_t serial;
    bool is_new;            // never met before
    bool was_blank;         // allocated, and no kernel has used it since
    const Place *filled_at; // if something else has filled it meanwhile, where it was allocated
};

BufferUse use_buffer(const c10::Storage &storage);

// Says that the storage was just allocated, and holds leftovers.
uint64_t allocate_buffer(const c10::Storage &storage, const Place *place);

// Whether the recorder has met it.
bool is_known(const c10::Storage &storage);

// Whether it is host memory that PyTorch did not allocate.
inline bool is_foreign(const c10::Storage &storage)
{
    return storage.device_type() == c10::DeviceType::CPU &&
           storage.data_ptr().get_context() != storage.data();
}

// Notes which file lies behind foreign memory that has just come in. That takes a millisecond, so it is done
// only the first few times at each place.
void note_mapping(const c10::Storage &storage, const Place *place);

// Whether foreign memory has gone, and its address may have been given to something else.
bool is_unmapped(const c10::Storage &storage, Mappings &now);

enum class Sharing : uint8_t {
    by_size,  // NumPy and DLPack share it if PyTorch may not resize it
    loaded,   // from a file or another process: it cannot be resized either, but nothing else has it
    exported, // through DLPack, which leaves no sign on it
};

void set_sharing(const c10::Storage &storage, Sharing sharing);

// Whether other code in the process can read and write it.
bool is_shared(const c10::Storage &storage);

// Whether only PyTorch's operators write it, unless native code is handed its address. Imported, exported,
// mapped and pinned memory is not.
bool is_private(const c10::Storage &storage);

// Says that a copy from a device into a buffer of the host's is under way.
void set_arriving(uint64_t serial);

// Whether that has been said. Unless the caller is `in_stream_order`, the copy has arrived, and is forgotten.
bool is_arriving(uint64_t serial, bool in_stream_order);

inline std::atomic<bool> has_arriving_buffers;

// What other threads hold at the end, such as batches that were fetched ahead, is a matter of chance.
bool came_from_main_thread(const c10::Storage &storage);

// Reports the storages that have been freed, as also happens by itself now and then. None is reported later.
void sweep_buffers_at_end();

// For another recording, in which every storage is new.
void forget_buffers();

} // namespace rc
