/* reprocheck-probe tries, on a real GPU, what the recorder takes on trust. `reprocheck doctor` runs each
 * probe in a process of its own, since a wrong assumption may hang or kill it. */
#ifndef RC_CUPTI_PROBE_H
#define RC_CUPTI_PROBE_H

#include "cupti/library.h"

#include <stdint.h>

/* A table ends with a NULL name. A probe that returns has passed. */
typedef struct rc_probe {
    const char *name, *claim;
    void (*run)(void);
} rc_probe;

extern const rc_probe rc_callback_probes[], rc_memory_probes[], rc_digest_probes[], rc_sketch_probes[],
    rc_speed_probes[];

/* These print the outcome and end the process. */
_Noreturn __attribute__((format(printf, 1, 2))) void rc_probe_pass(const char *format, ...);
_Noreturn __attribute__((format(printf, 1, 2))) void rc_probe_fail(const char *format, ...);
_Noreturn __attribute__((format(printf, 1, 2))) void rc_probe_skip(const char *format, ...);

/* Skips the probe if the driver lacks the symbol. */
void *rc_probe_symbol(const char *name);
void rc_probe_check(CUresult result, const char *call);

#define RC_QUOTE(name) #name
#define RC_ASK(name, ...) ((__typeof__(name) *)rc_probe_symbol(RC_QUOTE(name)))(__VA_ARGS__)
#define RC_MUST(name, ...) rc_probe_check(RC_ASK(name, __VA_ARGS__), #name)
#define RC_EXPECT(condition) ((condition) ? (void)0 : rc_probe_fail("expected %s", #condition))

/* Subscribes, and enables one callback. It may be called again for more. */
void rc_probe_listen(CUpti_CallbackFunc callback, CUpti_CallbackDomain domain, CUpti_CallbackId id);

/* A kernel `step(unsigned *x, unsigned digit)` that appends a decimal digit to *x, so order shows. */
extern const char rc_probe_ptx[];
CUfunction rc_probe_load(void);
void rc_probe_step(CUfunction step, CUstream stream, CUdeviceptr x, unsigned digit);
CUdeviceptr rc_probe_new_number(void);
unsigned rc_probe_read_number(CUdeviceptr x);

extern uint64_t rc_probe_seed;

#endif
