#include "record/guest/places.h"

#include "record/guest/channel.h"
#include "trace/hash.h"
#include "trace/site.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PAGE = 1024, /* places that are allocated at a time */
    PAGES = 4096 /* for four million places; further ones get no handle */
};

/* Pages never move, so readers need no lock. */
static rc_interned_place **pages[PAGES];
static _Atomic uint32_t count;
static rc_map handles;

const rc_interned_place *rc_place_find(uint32_t handle)
{
    return handle && handle <= count ? pages[(handle - 1) / PAGE][(handle - 1) % PAGE] : NULL;
}

static uint32_t add(const rc_place *place, const rc_bytes *encoding, uint64_t key)
{
    uint32_t index = count;
    if (index == PAGE * PAGES ||
        (!pages[index / PAGE] && !(pages[index / PAGE] = calloc(PAGE, sizeof(void *)))))
        return 0;
    rc_interned_place *interned = calloc(1, sizeof *interned + encoding->size);
    if (!interned)
        return 0;
    interned->key = key;
    interned->size = encoding->size;
    memcpy(interned->encoding, encoding->data, encoding->size);
    if (place->line_count && place->lines[0].file) {
        const char *file = place->lines[0].file, *slash = strrchr(file, '/');
        snprintf(interned->summary, sizeof interned->summary, "%s:%u", slash ? slash + 1 : file,
                 place->lines[0].number);
        interned->summary_length = strlen(interned->summary);
    }
    pages[index / PAGE][index % PAGE] = interned;
    return ++count;
}

uint32_t rc_place_intern(const rc_place *place)
{
    if (!rc_channel_active() || !place)
        return 0;
    int saved = errno;
    rc_bytes encoding = {0};
    rc_site_put_place(&encoding, place);
    uint32_t handle = 0;
    if (encoding.data && !encoding.failed) {
        uint64_t key = rc_hash_bytes(encoding.data, encoding.size);
        rc_channel_lock();
        uint64_t *known = rc_map_insert(&handles, key);
        if (known && !*known)
            *known = add(place, &encoding, key);
        handle = known ? (uint32_t)*known : 0;
        rc_channel_unlock();
    }
    rc_bytes_clear(&encoding);
    errno = saved;
    return handle;
}
