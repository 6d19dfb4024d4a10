/* A site is everything about a kernel that stays the same each time it runs. It is stored once.
 *
 * Its encoding is a sequence of tagged items in any order, so the guest can append to it as an operator
 * runs. Operands, scalars, lines and launches each keep the order in which they were written. */
#ifndef RC_TRACE_SITE_H
#define RC_TRACE_SITE_H

#include "record/guest/reprocheck.h"
#include "trace/bytes.h"

#define RC_SITE_RANK_LIMIT 64 /* sizes arrays on the stack; a tensor with more is stored without a shape */

/* One device function that ran for a kernel. */
typedef struct rc_launch {
    const char *name;   /* demangled */
    const char *symbol; /* as in the code */
    uint64_t code;      /* from rc_code_add, or 0 */
    uint32_t grid[3], block[3], shared_bytes;
} rc_launch;

/* An operand, without what changes from one run of the site to the next. */
typedef struct rc_slot {
    const char *name, *label;
    bool written;
    rc_dtype dtype;
    uint32_t rank, device, flags;
    const int64_t *sizes, *strides;
    uint64_t span;   /* bytes from its first element to the end of its last */
    uint64_t layout; /* equal for slots that visit the same bytes in the same order */
    bool dense;
} rc_slot;

typedef struct rc_site {
    const char *name, *variant, *arguments, *settings, *origins, *module;
    rc_kind kind;
    rc_phase phase;
    uint32_t flags, threads;
    uint64_t code, source;
    uint64_t signature; /* of the optimizer, for RC_STATE */
    rc_slot *slots;     /* reads, then writes */
    rc_scalar *scalars; /* names and types only */
    rc_line *lines;
    rc_launch *launches;
    uint32_t slot_count, read_count, scalar_count, line_count, launch_count;
    uint64_t line_key; /* equal for the same source line in two runs, even if it has moved; 0 if none */
} rc_site;

/* Designators for a site that stands for no kernel. No text of a site is NULL. */
#define RC_SITE_BLANK                                                                                        \
    .name = "", .variant = "", .arguments = "", .settings = "", .origins = "", .module = "", .kind = RC_JOIN

void rc_site_put_operator(rc_bytes *bytes, const rc_operator *op);
void rc_site_put_variant(rc_bytes *bytes, const char *variant); /* after the operator, whose it replaces */
void rc_site_put_signature(rc_bytes *bytes, uint64_t signature);
void rc_site_put_place(rc_bytes *bytes, const rc_place *place);
void rc_site_put_slot(rc_bytes *bytes, const rc_tensor *tensor, bool written);
void rc_site_put_scalar(rc_bytes *bytes, const rc_scalar *scalar);
void rc_site_put_launch(rc_bytes *bytes, const rc_launch *launch);

void rc_site_encode(rc_bytes *bytes, const rc_site *site);

/* Returns one allocation that holds the whole site, for free(). NULL if the bytes are malformed or memory
 * ran out. */
rc_site *rc_site_decode(const void *data, size_t size);

/* The first line with this role, or NULL. */
const rc_line *rc_site_line(const rc_site *site, rc_line_role role);

/* From its text and function, so that a line still pairs after an edit above it. */
uint64_t rc_line_key(const rc_line *line);

/* Computes `line_key`. */
uint64_t rc_site_line_key(const rc_site *site);

/* Pairs a site with the same operator at the same line of another run. */
uint64_t rc_site_key(const rc_site *site);

/* Whether a compiler made `fused` from one of the lines of `other`. */
bool rc_site_was_fused_from(const rc_site *fused, const rc_site *other);

const char *rc_phase_name(rc_phase phase);

#endif
