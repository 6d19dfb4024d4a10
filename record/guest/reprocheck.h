/* The recorder's C interface, for front ends and for programs that describe their own operators.
 *
 * Every function is thread-safe, keeps errno, and does nothing unless the process runs under
 * `reprocheck record`. None ends the process there. Strings and arrays are copied before a call returns.
 * Zero is the default of every field, so initialise structs with `{0}` or with designated fields. */
#ifndef REPROCHECK_H
#define REPROCHECK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RC_API __attribute__((visibility("default")))

/* The values of all these enumerations are stored in runs: they only ever grow. */

typedef enum rc_dtype {
    RC_BYTES,
    RC_BOOL,
    RC_UINT8,
    RC_INT8,
    RC_UINT16,
    RC_INT16,
    RC_UINT32,
    RC_INT32,
    RC_UINT64,
    RC_INT64,
    RC_FLOAT8_E4M3,
    RC_FLOAT8_E5M2,
    RC_FLOAT16,
    RC_BFLOAT16,
    RC_FLOAT32,
    RC_FLOAT64,
    RC_COMPLEX32,
    RC_COMPLEX64,
    RC_COMPLEX128,
    RC_FLOAT8_E8M0, /* these two are compared as bytes: a scale, and two numbers in one byte */
    RC_FLOAT4_E2M1_X2,
    RC_DTYPE_COUNT
} rc_dtype;

typedef enum rc_kind {
    RC_KERNEL,   /* computes its writes from its reads */
    RC_ALLOCATE, /* its writes are new memory that holds nothing yet */
    RC_IMPORT,   /* its writes come from outside: a file, another library, another process */
    RC_READBACK, /* its reads leave for the host program: an outcome */
    RC_STATE,    /* its reads are the state after a step: made by rc_step_mark */
    RC_JOIN,     /* stands for many partial writes to one buffer: made by the collector */
    RC_INSPECT,  /* the front end looks at its reads, which the program has within reach without asking */
    RC_KIND_COUNT
} rc_kind;

typedef enum rc_phase {
    RC_PHASE_OTHER,
    RC_PHASE_DATA,
    RC_PHASE_FORWARD,
    RC_PHASE_BACKWARD,
    RC_PHASE_OPTIMIZER,
    RC_PHASE_COUNT
} rc_phase;

typedef enum rc_line_role {
    RC_LINE_USER,    /* the innermost line of the user's own code */
    RC_LINE_LIBRARY, /* the innermost line of a library that it called */
    RC_LINE_FORWARD, /* the line whose gradient a backward kernel computes */
    RC_LINE_FUSED,   /* a line that a compiler fused into this kernel */
    RC_LINE_ROLE_COUNT
} rc_line_role;

typedef enum rc_scalar_type {
    RC_SCALAR_INTEGER,
    RC_SCALAR_REAL,
    RC_SCALAR_TYPE_COUNT
} rc_scalar_type;

enum rc_tensor_flag {
    RC_TENSOR_SCRATCH = 1 << 0,    /* a read that counts only if something wrote the buffer */
    RC_TENSOR_IF_CHANGED = 1 << 1, /* a write that counts only if it differs from the read of the same view */
    RC_TENSOR_WORKSPACE = 1 << 2,  /* holds leftovers by design: neither digested nor compared */
    RC_TENSOR_SECONDARY = 1 << 3,  /* a by-product, never an outcome */
    RC_TENSOR_PARAMETER = 1 << 4,  /* a trained weight: its last update is an outcome */
    RC_TENSOR_DEFERRED = 1 << 5,   /* not digested now; whatever reads it next does that */
    RC_TENSOR_OPAQUE = 1 << 6,     /* cannot be read: counted as unseen */
    RC_TENSOR_TRACE = 1 << 7,      /* made by the recorder: a buffer after the launch that is its label */
    RC_TENSOR_FRAGILE = 1 << 8,    /* host memory that its owner may have unmapped: then it gets no digest */
    RC_TENSOR_SCORES = 1 << 9,     /* a read from which a choice is made, as of a token from its logits */
    RC_TENSOR_ADDEND = 1 << 10,    /* a read that RC_OPERATOR_MIXES does not apply to: it is only added on */

    /* These two let a digest be inherited instead of computed, and are not stored. */
    RC_TENSOR_PRIVATE = 1 << 11,    /* only recorded operators write its buffer */
    RC_TENSOR_LITTLE_USED = 1 << 12 /* it is large, and little of it changes or is read */
};

enum rc_operator_flag {
    RC_OPERATOR_GENERATED = 1 << 0,  /* a compiler wrote it */
    RC_OPERATOR_REDUCTION = 1 << 1,  /* it adds many values into one */
    RC_OPERATOR_ATOMIC = 1 << 2,     /* it adds floats atomically */
    RC_OPERATOR_COLLECTIVE = 1 << 3, /* it also reads from other ranks */
    RC_OPERATOR_INCIDENTAL = 1 << 4, /* a read-back that may explain a difference but is no outcome */
    RC_OPERATOR_RECEIVED = 1 << 5,   /* an import from another recorded process, found by its digest */
    RC_OPERATOR_VALUE = 1 << 6,      /* a read-back whose result is its last scalar */
    RC_OPERATOR_GRAPH = 1 << 7,      /* a whole graph, whose kernels could not be seen one by one */
    RC_OPERATOR_LAUNCH = 1 << 8,     /* a device launch, copy or fill, with operands found by address */
    RC_OPERATOR_SAVED = 1 << 9,      /* a read-back into a file, which the program does not look at */
    RC_OPERATOR_TIMING = 1 << 10,    /* it reads numbers that the host program made, which may be timings */
    RC_OPERATOR_FILLS = 1 << 11,     /* its code may write a constant infinity, as for a mask */
    RC_OPERATOR_UNSCALES = 1 << 12,  /* a loss scaler's check: gradients that overflow only skip a step */
    RC_OPERATOR_MIXES = 1 << 13,     /* it uses a mask up: an infinity in its result is not the mask's */

    /* What an RC_INSPECT looks at. With none of these, it is a size or a write into shared memory. */
    RC_INSPECT_WEIGHT = 1 << 16,   /* the last value of a weight, which its label names */
    RC_INSPECT_FREED = 1 << 17,    /* with the above: it is being freed, and the process goes on */
    RC_INSPECT_LIVE = 1 << 18,     /* another tensor that is alive at the end */
    RC_INSPECT_SHARED = 1 << 19,   /* with the above: other code can write its memory */
    RC_INSPECT_LITERAL = 1 << 20,  /* a short list of the host program's real numbers, as it comes in */
    RC_INSPECT_OVERFLOW = 1 << 21, /* a float32 that is not 0 if the optimizer has skipped this step */
    RC_INSPECT_FILE = 1 << 22,     /* made by rc_save_end */
    RC_INSPECT_EXPORT = 1 << 23,   /* memory that other code is given, with no read-back */
    RC_INSPECT_LENT = 1 << 24,     /* what a read-back or an export first gave out of a buffer, once more */
    RC_INSPECT_ACTION = 1 << 25,   /* no tensor, but something that the program did: see docs/format.md */

    RC_OPERATOR_OWN_GENERATOR = 1 << 26, /* it was given a generator, and does not draw from the global one */
    RC_OPERATOR_RETURNED = 1 << 28       /* a read-back of what a recorded function returned */
};

#define RC_HOST 0
#define RC_CUDA(ordinal) (1 + (ordinal))

typedef struct rc_tensor {
    const char *name;  /* the role that it plays; state is paired between runs by this name */
    const char *label; /* what a person calls it, if that is something else */
    const void *data;  /* the first element */
    rc_dtype dtype;
    uint32_t rank;
    const int64_t *sizes;
    const int64_t *strides; /* in elements; NULL if contiguous */
    uint32_t device;        /* RC_HOST or RC_CUDA(n) */
    uint32_t flags;
    uint64_t buffer; /* from rc_buffer_new; 0 to find `data` among the allocations */
    uint64_t offset; /* bytes from the start of `buffer` to `data` */
    uint64_t reserved[2];
} rc_tensor;

typedef struct rc_scalar {
    const char *name;
    rc_scalar_type type;
    union {
        int64_t integer;
        double real;
    } value;
} rc_scalar;

typedef struct rc_line {
    rc_line_role role;
    uint32_t number;
    const char *file;
    const char *function;
    const char *text; /* NULL to have it read from the file */
} rc_line;

typedef struct rc_place {
    rc_phase phase;
    const char *module;
    const rc_line *lines;
    size_t line_count;
} rc_place;

typedef struct rc_operator {
    const char *name;
    const char *variant;   /* an overload, or an autotuner's choice */
    const char *arguments; /* those that rarely change, as "name=value" separated by "; " */
    const char *settings;  /* global switches that may change the result, written likewise */
    const char *origins;   /* the operators that were fused into it, separated by ", " */
    rc_kind kind;
    uint32_t flags;
    uint32_t threads; /* host threads that it may use */
    uint32_t place;   /* from rc_place_intern, or 0 */
    uint64_t code;    /* its machine code, from rc_code_add, or 0 */
    uint64_t source;  /* its generated source, likewise */
    void *stream;     /* the CUstream of its device operands */
    const rc_tensor *reads;
    size_t read_count;
    const rc_scalar *scalars;
    size_t scalar_count;
    uint64_t reserved[4];
} rc_operator;

/* A generator that the operator advanced. The states are any numbers that identify them. */
typedef struct rc_draw {
    uint64_t seed, before, after;
} rc_draw;

typedef struct rc_result {
    const rc_tensor *writes; /* a tensor changed in place is both a read and a write */
    size_t write_count;
    const rc_scalar *scalars; /* numbers that it returned */
    size_t scalar_count;
    const rc_draw *draw; /* or NULL */
    uint64_t reserved[2];
} rc_result;

/* Whether calls on this thread are being recorded. */
RC_API bool rc_recording(void);

/* Opens an operator scope on this thread and digests its reads. Device launches inside it are listed under
 * it. Only the outermost scope is recorded. Each call needs one rc_scope_end or rc_scope_cancel. If its
 * stream is being captured into a graph, it is recorded at each launch of that graph instead, as a step mark
 * is. */
RC_API void rc_scope_begin(const rc_operator *op);

/* Replaces the open scope's `variant`, for an operator that chooses it while it runs. */
RC_API void rc_scope_set_variant(const char *variant);

/* Digests the writes and records the operator. `result` may be NULL. */
RC_API void rc_scope_end(const rc_result *result);

/* Closes the scope of an operator that failed, and records nothing. */
RC_API void rc_scope_cancel(void);

/* Under `reprocheck replay`: the folder into which the front end is to capture the operator of this thread's
 * open scope, or NULL. `replay` ends the process when it has what it came for, as a scope closes. */
RC_API const char *rc_capture_folder(void);

/* Ends a training step. `state` is what the step leaves behind: weights and optimizer state. Runs are
 * compared step by step between optimizers with the same `signature`. */
RC_API void rc_step_mark(const char *optimizer, uint64_t signature, const rc_tensor *state, size_t count,
                         void *stream);

/* Says that the program has opened a file, to write it or only to read it. */
RC_API void rc_file_add(const char *path, bool written);

/* Says that the program runs a source file, which is then digested and held against the git commit. */
RC_API void rc_source_add(const char *path);

/* Says that what this thread has read with RC_OPERATOR_SAVED, since its last such call, is now the content of
 * the file `path`. If that is NULL it went to the `size` bytes at `data`, or if that is NULL too, elsewhere.
 */
RC_API void rc_save_end(const char *path, const void *data, size_t size, uint32_t place);

/* Stops recording on this thread, for work such as compiling or autotuning. Pairs may nest. */
RC_API void rc_pause(void);
RC_API void rc_resume(void);

/* Declares a block of memory, so that tensors inside it are known by their address. A pool may declare its
 * blocks inside a larger allocation; the innermost one counts. */
RC_API void rc_allocation_add(const void *address, size_t size, uint32_t device);
RC_API void rc_allocation_remove(const void *address);

/* For a front end that knows its buffers by other means: a serial number, and the end of its life. */
RC_API uint64_t rc_buffer_new(void);
RC_API void rc_buffer_free(uint64_t buffer);

/* Says that something besides a recorded operator may have written it, so that it is digested afresh. */
RC_API void rc_buffer_note_write(uint64_t buffer);

/* Says where such a buffer lies, so that a launch outside any scope is seen to use it. This holds until
 * another is located over it. */
RC_API void rc_buffer_locate(uint64_t buffer, const void *address, size_t size, uint32_t device);

/* A handle for a place in the program, valid until the process ends. 0 if memory ran out. */
RC_API uint32_t rc_place_intern(const rc_place *place);

/* Keeps code in the run, once however often it is added, and returns its identity. */
RC_API uint64_t rc_code_add(const void *code, size_t size);

/* Notes a fact about this process, such as a library's version. A later value replaces an earlier one. */
RC_API void rc_fact_set(const char *key, const char *value);

/* Counts something that ran and could not be recorded. Every verdict lists these reasons. */
RC_API void rc_unseen_add(const char *reason);

/* Lends the recorder the program's threads for large digests. `run` calls `work(context, i)` once for each
 * i below `count`, and returns when all are done. `width` says how many threads it may use right now. */
typedef struct rc_workers {
    uint32_t (*width)(void);
    void (*run)(uint32_t count, void (*work)(void *context, uint32_t i), void *context);
} rc_workers;

RC_API void rc_workers_set(const rc_workers *workers);

/* Says that the process is ending in good order. exit() does this by itself; call it before _exit(). */
RC_API void rc_process_end(void);

#ifdef __cplusplus
}
#endif

#endif
