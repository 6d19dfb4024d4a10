/* Reads this thread's Python frames without the interpreter lock.
 *
 * PyTorch releases the lock before it runs an operator, and taking it back could deadlock or stall the
 * program. A thread's own frames stand still while it is in C, so they can be read, though only through
 * CPython's internals. This is the one file that knows them. */
#ifndef RC_BINDING_FRAMES_H
#define RC_BINDING_FRAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RC_FRAME_LIMIT 256 /* the innermost ones, so that deep recursion does not slow every operator */

typedef struct rc_frame {
    const void *code;
    int offset; /* of the instruction */
    const void *frame;
} rc_frame;

/* Has `forget` called, with the interpreter lock, before a code object is freed and its address reused. */
void rc_frames_watch(void (*forget)(const void *code));

/* Fills in up to RC_FRAME_LIMIT frames, the innermost first, and returns how many. */
size_t rc_frames_read(rc_frame *frames);

/* Extends a hash by the code and offset of those frames, and by the first argument where that code is
 * `method`. */
uint64_t rc_frames_hash(uint64_t hash, const void *method);

int rc_frame_line(const rc_frame *frame);

/* As the file system has it, cut to `size`. */
void rc_frame_file(const rc_frame *frame, char *out, size_t size);
void rc_frame_function(const rc_frame *frame, char *out, size_t size);

/* The first argument, borrowed, or NULL. */
void *rc_frame_self(const rc_frame *frame);

#ifdef __cplusplus
}
#endif

#endif
