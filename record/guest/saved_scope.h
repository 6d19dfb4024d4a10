/* An operator scope whose work went into a CUDA graph instead of running. It is kept, and recorded each time
 * that the graph is launched. Like device.h, this is no stable interface. */
#ifndef RC_GUEST_SAVED_SCOPE_H
#define RC_GUEST_SAVED_SCOPE_H

#include "trace/site.h"

/* It owns all that it points to. */
typedef struct rc_saved_scope {
    rc_operator op;
    rc_result result;
    uint64_t signature; /* of the optimizer, for RC_STATE */
    bool lasting;       /* as for rc_scope_begin_lasting */
    bool draws, failed;
    rc_bytes launches, blocks, buffers; /* the last two are what it has allocated, and what it keeps alive */
} rc_saved_scope;

/* Records it now, on `stream`. With `run`, that is called inside the scope to do its work. Without, its
 * launches are listed as they were captured. */
RC_API void rc_saved_scope_record(const rc_saved_scope *saved, void *stream, void (*run)(void *context),
                                  void *context);

/* `saved` may be NULL. */
RC_API void rc_saved_scope_free(rc_saved_scope *saved);

/* For the guest itself. Where memory runs out, these give NULL or set `failed`. */
rc_saved_scope *rc_saved_scope_new(const rc_operator *op, bool lasting);
void rc_saved_scope_set_variant(rc_saved_scope *saved, const char *variant);
void rc_saved_scope_set_result(rc_saved_scope *saved, const rc_result *result);

#endif
