#include "cupti/probe/results.h"

#include "cupti/digest/digest.h"
#include "cupti/probe/probe.h"

static rc_probe_result results[RC_PROBE_TICKETS];

/* The linker puts these two in place of the guest's. They run under the lock that rc_probe_wait takes too. */

void __wrap_rc_device_redeem(uint64_t first_ticket, const uint64_t *digests, size_t count)
{
    for (size_t i = 0; i < count; i++)
        results[(first_ticket + i) % RC_PROBE_TICKETS].digest = digests[i];
}

void __wrap_rc_device_add_sketch(uint64_t ticket, const rc_sketch *sketch)
{
    results[ticket % RC_PROBE_TICKETS].sketch = *sketch;
    results[ticket % RC_PROBE_TICKETS].has_sketch = true;
}

void rc_probe_launch(const rc_view *views, size_t count, CUstream stream, uint64_t first_ticket)
{
    const char *refusal = rc_digest_launch(views, count, RC_CUDA(0), stream, first_ticket);
    if (refusal)
        rc_probe_fail("it refused %s", refusal);
}

void rc_probe_wait(void)
{
    if (!rc_contexts_wait(1, rc_pending_digests_last_job()))
        rc_probe_fail("its results did not reach the host without a synchronisation");
}

rc_probe_result rc_probe_result_of(uint64_t ticket)
{
    rc_probe_result result = results[ticket % RC_PROBE_TICKETS];
    results[ticket % RC_PROBE_TICKETS] = (rc_probe_result){0};
    return result;
}
