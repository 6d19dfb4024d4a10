/* How a launch is kept for `replay`. docs/replay.md describes the files. */
#ifndef RC_CUPTI_CAPSULE_H
#define RC_CUPTI_CAPSULE_H

#include <stdint.h>

/* Each takes the number of the launch, and the last two that of a buffer. */
#define RC_CAPSULE_LAUNCH "launch-%u"
#define RC_CAPSULE_CUBIN "launch-%u.cubin"
#define RC_CAPSULE_BUFFER "launch-%u-buffer-%u"
#define RC_CAPSULE_INITIAL_COPY "launch-%u-leftovers-%u"

/* A launch's file starts with this. Then come its symbol and its name; each parameter as a 64-bit size and
 * its bytes; and each buffer as an rc_saved_buffer and its name. Strings have terminators. */
typedef struct rc_saved_launch {
    uint32_t grid[3], block[3], shared_bytes;
    uint32_t cluster[3], cooperative; /* 0 unless it was launched so */
    uint32_t device, parameter_count, buffer_count;
} rc_saved_launch;

typedef struct rc_saved_buffer {
    uint64_t address;     /* at which the program had it */
    uint32_t dtype;       /* of its elements, where the function's name says */
    uint32_t is_variable; /* of the module, with the buffer's name */
} rc_saved_buffer;

#endif
