/* The backend that digests tensors on a device. It is built and shipped with the guest, so this is no stable
 * interface. */
#ifndef RC_GUEST_DEVICE_H
#define RC_GUEST_DEVICE_H

#include "record/guest/saved_scope.h"
#include "trace/view.h"

/* The views of one device at one end of a scope. */
typedef struct rc_device_request {
    const rc_view *views;
    size_t count;
    uint32_t device;
    void *stream;
    bool written; /* the scope is closing */
} rc_device_request;

typedef struct rc_device_backend {
    /* Starts the digests, in stream order, without waiting. A ticket is the number of a pending digest. View
     * i gets ticket `*first_ticket + i`, to be redeemed through rc_device_redeem. A view that wants a sketch
     * gets that too. Returns NULL, or why it cannot. */
    const char *(*digest)(const rc_device_request *request, uint64_t *first_ticket);
    /* Redeems every ticket that still can be, before the process ends. */
    void (*drain)(void);

    /* Whether the stream's work goes into a graph instead of running. */
    bool (*is_capturing)(void *stream);
    /* A scope opens and closes on such a stream. The second takes the scope over, unless it was cancelled. */
    void (*begin_captured)(const rc_saved_scope *scope);
    void (*end_captured)(rc_saved_scope *scope);
    bool (*sees_inside_graphs)(void);
} rc_device_backend;

/* Whether this process runs under a collector. */
RC_API bool rc_device_is_wanted(void);

/* Whether any view may want a sketch, now or in a later recording of this process. */
RC_API bool rc_device_is_measured(void);

RC_API void rc_device_set_backend(const rc_device_backend *backend);

/* As the backend's. False if there is none. */
RC_API bool rc_device_is_capturing(void *stream);
RC_API bool rc_device_sees_inside_graphs(void);

/* For the guest itself. */

/* NULL if there is none. */
const rc_device_backend *rc_device(void);
void rc_device_drain(void);

#endif
