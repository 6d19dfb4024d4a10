// Gives each storage a serial number, and tells the guest when it has gone.
#pragma once

#include "places.hpp"

#include <c10/core/Storage.h>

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

// Reports the storages that have been freed. It also happens by itself, now and then.
void sweep_buffers();

} // namespace rc
