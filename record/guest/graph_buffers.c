#include "record/guest/graph_buffers.h"

#include "record/guest/channel.h"
#include "record/guest/inheritance.h"

#include <errno.h>
#include <stdlib.h>

typedef struct kept {
    uintptr_t address;
    uint64_t uses, owners; /* by graphs, and by the program's tensors */
} kept;

static rc_map by_serial, serials; /* the second is by address */

static kept *find(uint64_t buffer)
{
    return by_serial.count ? (kept *)(uintptr_t)rc_map_get(&by_serial, buffer) : NULL;
}

static void send_free(uint64_t buffer)
{
    rc_inheritance_free_buffer(buffer);
    if (rc_channel_in_flight(0))
        rc_channel_write(RC_RECORD_FREE, &buffer, sizeof buffer, NULL, 0);
}

static void drop_if_unused(uint64_t buffer, kept *own)
{
    if (!own->uses && rc_map_get(&serials, own->address) == buffer)
        rc_map_remove(&serials, own->address);
    if (own->uses || own->owners)
        return;
    rc_map_remove(&by_serial, buffer);
    free(own);
    send_free(buffer);
}

void rc_graph_buffers_add(uint64_t buffer, uintptr_t address)
{
    rc_channel_lock();
    kept *own = find(buffer);
    uint64_t *entry = own ? NULL : rc_map_insert(&by_serial, buffer);
    if (entry && (own = malloc(sizeof *own))) {
        *own = (kept){.address = address, .owners = 1};
        *entry = (uintptr_t)own;
    }
    if (own && (entry = rc_map_insert(&serials, own->address))) {
        own->uses++;
        *entry = buffer;
    } else {
        rc_channel_break();
    }
    rc_channel_unlock(); // NOLINT(clang-analyzer-unix.Malloc): the map owns it
}

void rc_graph_buffers_remove(uint64_t buffer)
{
    rc_channel_lock();
    kept *own = find(buffer);
    if (own && own->uses) {
        own->uses--;
        drop_if_unused(buffer, own);
    }
    rc_channel_unlock();
}

uint64_t rc_buffer_new_at(const void *address)
{
    rc_channel_lock();
    uint64_t buffer = rc_map_get(&serials, (uintptr_t)address);
    kept *own = find(buffer);
    if (own)
        own->owners++;
    rc_channel_unlock();
    return own ? buffer : rc_buffer_new();
}

void rc_graph_buffers_free(uint64_t buffer)
{
    kept *own = find(buffer);
    if (!own) {
        send_free(buffer);
    } else if (own->owners) {
        own->owners--;
        drop_if_unused(buffer, own);
    }
}

void rc_buffer_free(uint64_t buffer)
{
    if (!rc_channel_active())
        return;
    int saved = errno;
    rc_channel_lock();
    rc_graph_buffers_free(buffer);
    rc_channel_unlock();
    errno = saved;
}

void rc_graph_buffers_end(void)
{
    for (size_t i = 0; i < by_serial.capacity; i++) {
        const kept *own = by_serial.entries[i].used ? find(by_serial.entries[i].key) : NULL;
        if (own && !own->owners)
            send_free(by_serial.entries[i].key);
    }
}
