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

typedef struct rc_frame {
    const void *code;
    uint64_t stamp; /* tells a code object from any other, and from an earlier one at its address */
    int offset;     /* of the instruction */
    const void *frame;
} rc_frame;

/* Fills in up to `limit` frames, the innermost first, and returns how many. */
size_t rc_frames_read(rc_frame *frames, size_t limit);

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
