#include "record/guest/outline.h"

#include "trace/ring.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

static uint64_t window_from, window_to = UINT64_MAX;
static _Atomic uint64_t steps;

static void restart_steps(void)
{
    steps = 0;
}

__attribute__((constructor)) static void read_window(void)
{
    const char *text = getenv(RC_RING_WINDOW_VARIABLE);
    if (!text || !strchr(text, ':'))
        return;
    window_from = strtoull(text, NULL, 10);
    window_to = strtoull(strchr(text, ':') + 1, NULL, 10);
    pthread_atfork(NULL, NULL, restart_steps);
}

bool rc_outline_applies(const rc_operator *op)
{
    uint64_t step = atomic_load_explicit(&steps, memory_order_relaxed);
    return (step < window_from || step >= window_to) && op->kind != RC_READBACK && op->kind != RC_STATE &&
           op->kind != RC_INSPECT;
}

void rc_outline_count_step(void)
{
    steps++;
}

/* Switches such as "accumulate=True" stay: they say whether the operator can race. */
static void keep_switches(const char *arguments, char *kept, size_t size)
{
    size_t used = 0;
    for (const char *item = arguments ? arguments : ""; *item;) {
        size_t length = strcspn(item, ";");
        length += strspn(item + length, "; ");
        if (strcspn(item, "0123456789") >= length && used + length < size) {
            memcpy(kept + used, item, length);
            used += length;
        }
        item += length;
    }
    kept[used] = 0;
}

void rc_outline_put_operator(rc_bytes *site, const rc_operator *op)
{
    char switches[256];
    keep_switches(op->arguments, switches, sizeof switches);
    rc_operator outline = *op;
    outline.arguments = switches;
    outline.flags |= RC_OPERATOR_OUTLINE;
    rc_site_put_operator(site, &outline);
}

bool rc_outline_keep_scalar(rc_bytes *site, const rc_scalar *scalar)
{
    if (scalar->type != RC_SCALAR_REAL || !isinf(scalar->value.real))
        return false;
    rc_site_put_scalar(site, scalar);
    return true;
}

void rc_outline_put_launch(rc_bytes *site, const rc_launch *launch)
{
    rc_site_put_launch(site,
                       &(rc_launch){.name = launch->name, .symbol = launch->symbol, .code = launch->code});
}

void rc_outline_put_slot(rc_bytes *site, const rc_tensor *tensor, bool written)
{
    rc_tensor outline = *tensor;
    outline.rank = 0;
    outline.flags |= RC_TENSOR_DEFERRED;
    rc_site_put_slot(site, &outline, written);
}
