/* Makes a run without a program: events go straight into the collector's flow. */
#ifndef RC_TESTS_FAKE_RUN_H
#define RC_TESTS_FAKE_RUN_H

#include "diff/diff.h"
#include "record/collect/flow.h"

#define FAKE_OPERAND_LIMIT 64

/* Sixteen floats, or `length` of them. */
typedef struct fake_value {
    uint64_t buffer, digest, offset;
    int64_t length;
    uint32_t flags;
} fake_value;

typedef struct fake_call {
    const char *name;
    rc_kind kind;
    uint32_t flags, line;
    uint32_t fused_line; /* a second one, of a generated kernel */
    const fake_value *reads;
    size_t read_count;
    const fake_value *write; /* or NULL */
    int64_t scalar;
    const rc_draw *draw;
    uint64_t signature; /* of a step's optimizer */
} fake_call;

typedef struct fake_run {
    rc_writer *writer;
    rc_sites *sites;
    rc_flow *flow;
    uint64_t buffers;
} fake_run;

/* `name` is for test_path. */
fake_run fake_begin(const char *name);
void fake_add(fake_run *run, fake_call call);

/* Adds a kernel whose result, in a new buffer, has this digest. */
fake_value fake_kernel(fake_run *run, fake_call call, uint64_t digest);
void fake_read_back(fake_run *run, uint32_t line, fake_value value);
void fake_step(fake_run *run, const fake_value *state, size_t count);
void fake_end(fake_run *run);

/* Holds the runs open for as long as the finding needs them. */
typedef struct fake_diff {
    rc_run *runs[2];
    rc_finding finding;
} fake_diff;

fake_diff fake_compare(const char *a, const char *b, rc_diff_options options);
void fake_diff_clear(fake_diff *diff);

#endif
