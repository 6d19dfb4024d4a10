/* How `replay` and `check` tell a guest where to stop, and what to capture there. Both sides are built
 * together, so nothing here is a stable format.
 *
 * A kernel is known by its form and by the digests of its inputs. Its position would not do: threads
 * interleave, and ranks and workers start in any order. */
#ifndef RC_TRACE_PLAN_H
#define RC_TRACE_PLAN_H

#include "trace/hash.h"
#include "trace/site.h"

/* Names a folder with these entries. */
#define RC_PLAN_VARIABLE "REPROCHECK_PLAN"
#define RC_PLAN_FILE "plan"
#define RC_PLAN_STOP "stop"       /* made by the command: stop at the end of this step */
#define RC_PLAN_KERNEL "kernel"   /* a folder, made by the one process that captures */
#define RC_PLAN_DONE "done"       /* that process has finished, and waits to be ended */
#define RC_PLAN_STOPPED "stopped" /* a byte from each other process that waits to be ended */

/* In the kernel's folder: why it could not be captured or run. */
#define RC_PLAN_FAILURE "failure"

/* In the kernel's folder: a kernel's folder of its own, with the CUDA launches that it made. */
#define RC_PLAN_LAUNCHES "launches"

/* A survey captures this many calls of each form, into RC_PLAN_KERNEL/<form in hexadecimal>-<call>. */
#define RC_PLAN_SURVEY_CALLS 4

typedef enum rc_plan_mode {
    RC_PLAN_WATCH,  /* capture nothing */
    RC_PLAN_SINGLE, /* capture one kernel */
    RC_PLAN_SURVEY, /* capture every generated kernel of one step */
    RC_PLAN_GRAFT   /* show the front end the calls that the plan has in place of digests */
} rc_plan_mode;

/* In the file, `read_count` digests follow, 0 where any will do, and then `scalar_count` scalars. */
typedef struct rc_plan {
    uint64_t mode;
    uint64_t step;       /* stop at the end of this one, as the process counts them; UINT64_MAX for never */
    uint64_t form, name; /* the second is from rc_plan_name */
    uint64_t skip;       /* calls of the form to pass over, where inputs do not tell them apart */
    uint64_t limit;      /* stop at the call of the form after this many, if that is not 0 */
    uint64_t read_count, scalar_count;
} rc_plan;

static inline uint64_t rc_plan_name(const char *name)
{
    return rc_hash_mix_string(0, name);
}

/* One of many calls that are wanted is known by its position after all: it is the n-th of its form in a step.
 * That holds even if the run races. */
static inline uint64_t rc_plan_call(uint64_t step, uint64_t form, uint64_t earlier)
{
    return rc_hash_mix(rc_hash_mix(form, step), earlier);
}

static inline uint64_t rc_form_begin(const rc_operator *op)
{
    /* A generated kernel's variant is its autotuner's choice, which is known only once it has run. */
    const char *variant = op->flags & RC_OPERATOR_GENERATED ? NULL : op->variant;
    const char *texts[] = {op->name, variant, op->arguments, op->settings};
    uint64_t form = rc_hash_mix(op->source, op->threads);
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        form = rc_hash_mix_string(form, texts[i] ? texts[i] : "");
    return form;
}

static inline uint64_t rc_form_add_read(uint64_t form, rc_dtype dtype, uint32_t rank, const int64_t *sizes)
{
    form = rc_hash_mix(form, dtype);
    for (uint32_t d = 0; sizes && d < rank; d++)
        form = rc_hash_mix(form, (uint64_t)sizes[d]);
    return form;
}

/* What is known of a kernel before it runs, apart from its place and its inputs' values. */
static inline uint64_t rc_form_of_operator(const rc_operator *op)
{
    uint64_t form = rc_form_begin(op);
    for (size_t i = 0; op->reads && i < op->read_count; i++)
        form = rc_form_add_read(form, op->reads[i].dtype, op->reads[i].rank, op->reads[i].sizes);
    return form;
}

static inline uint64_t rc_form_of_site(const rc_site *site)
{
    uint64_t form = rc_form_begin(&(rc_operator){.name = site->name,
                                                 .variant = site->variant,
                                                 .arguments = site->arguments,
                                                 .settings = site->settings,
                                                 .flags = site->flags,
                                                 .threads = site->threads,
                                                 .source = site->source});
    for (uint32_t i = 0; i < site->read_count; i++)
        form = rc_form_add_read(form, site->slots[i].dtype, site->slots[i].rank, site->slots[i].sizes);
    return form;
}

#endif
