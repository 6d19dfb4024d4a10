/* What a run holds about each time a site ran, and the marks that let a reader skip most of it. */
#ifndef RC_TRACE_EVENT_H
#define RC_TRACE_EVENT_H

#include "record/guest/reprocheck.h"
#include "trace/sketch.h"

/* The recorder's own among the rc_operator_flag. */
enum {
    RC_OPERATOR_OUTLINE = 1 << 14, /* it ran in a step whose kernels were not recorded, and has no events */
    RC_OPERATOR_UNRECORDED =
        1 << 15,                   /* a join that stands for such writes; its scalar is the last one's step */
    RC_OPERATOR_IN_GRAPH = 1 << 27 /* it ran inside a CUDA graph, whose launch is the last such action */
};

/* How two reasons for work to be unseen begin. What such work writes has no writer in the run. */
#define RC_UNSEEN_GRAPH_BUFFERS "a CUDA graph whose buffers are not all known"
#define RC_UNSEEN_COLLECTIVE "an NCCL kernel outside an operator scope"

/* The state after the last draw in a graph. */
#define RC_DRAW_UNKNOWN 0

/* Its value is how often that graph had been launched before. */
#define RC_ACTION_GRAPH_LAUNCH "graph launch"

typedef enum rc_sight {
    RC_SEEN,     /* `digest` holds */
    RC_DEFERRED, /* a write whose readers carry the digests */
    RC_IGNORED,  /* a workspace, or a read or write that turned out to be none */
    RC_UNSEEN,   /* it could not be digested */
    RC_PENDING,  /* only in a ring: `digest` is a ticket that the device has yet to redeem */
    RC_SIGHT_COUNT
} rc_sight;

/* One operand of one event of one process. */
typedef struct rc_ref {
    uint64_t event;
    uint32_t process, operand;
} rc_ref;

typedef struct rc_operand {
    uint64_t buffer; /* the serial of an allocation, never an address; 0 if unknown */
    uint64_t offset;
    uint64_t digest;
    uint64_t exported;       /* 1 + the read-back that last gave the buffer to other code, or 0 */
    const rc_sketch *sketch; /* NULL without --measure, and for most reads: see record/guest/sketches.h */
    const rc_ref *writers;   /* of a read: the surviving writes that overlap it, oldest first */
    uint32_t writer_count;
    rc_sight sight;
    bool is_inherited; /* its digest, or part of it, may be from an earlier look at the same memory */
} rc_operand;

typedef struct rc_event {
    uint64_t step;     /* steps that its process had finished */
    uint64_t duration; /* nanoseconds, or 0 if not timed */
    uint32_t site, thread;
    uint32_t operand_count, scalar_count; /* as the site's slots and scalars */
    rc_operand *operands;
    const uint64_t *scalars; /* the bits of each value */
    bool drew;
    rc_draw draw;
} rc_event;

/* Marks are stored as they are, so they have no padding. */

#define RC_FINGERPRINT_CELLS 40 /* every step stores them, so more would make long runs larger */

enum rc_step_flag {
    RC_STEP_IDLE = 1 << 0,   /* it changed no parameter and no optimizer state */
    RC_STEP_BORROWS = 1 << 1 /* another kind of optimizer had the last step with some of its state */
};

typedef struct rc_step {
    uint64_t event;     /* its RC_STATE event */
    uint64_t signature; /* of its optimizer */
    uint64_t state;     /* all of that event's names and digests, rolled up */
    uint64_t results;   /* the sum of all results since the step before */
    uint64_t kernels;   /* how many kernels those were */
    uint64_t unseen;    /* tensors of the state that have no digest */
    uint64_t site;      /* of its state, whose event is bare in a step without kernels */
    uint16_t fingerprint[RC_FINGERPRINT_CELLS]; /* see store/state_fingerprint.h */
    /* Format 1 ends here. */
    uint64_t state_by_use; /* as `state`, with the parameters in the order in which kernels first used them */
    uint64_t flags;
} rc_step;

/* Something that the program did besides computing. Its site says what: see docs/format.md. */
typedef struct rc_action {
    uint64_t event; /* how many its process had stored by then */
    uint64_t step, site;
    uint64_t value, other; /* the first is a buffer if the site has a slot */
} rc_action;

enum rc_outcome_flag {
    RC_OUTCOME_FINAL = 1 << 0,  /* left at the end, not read back */
    RC_OUTCOME_WEIGHT = 1 << 1, /* the last update of a parameter, or with RC_OUTCOME_LAST its last value */
    RC_OUTCOME_INCIDENTAL = 1 << 2, /* see RC_OPERATOR_INCIDENTAL */
    RC_OUTCOME_UNSEEN = 1 << 3,
    RC_OUTCOME_NUMBER = 1 << 4,     /* `value` holds */
    RC_OUTCOME_BUNDLE = 1 << 5,     /* see store/bundles.h */
    RC_OUTCOME_ADDED = 1 << 6,      /* format 1 had no such outcome */
    RC_OUTCOME_SUPERSEDED = 1 << 7, /* a write to memory whose last value is an outcome of its own */
    RC_OUTCOME_LAST = 1 << 8,       /* such a last value, which every level has */
    RC_OUTCOME_STEPPED = 1 << 9,    /* of a weight that an optimizer has reported */
    RC_OUTCOME_UNUSED = 1 << 10,    /* of a weight that was freed without ever being trained */
    RC_OUTCOME_EDITED =
        1 << 11, /* other code changed it after the read-back that is its `writer` gave it out */
    RC_OUTCOME_LOOSE = 1 << 12 /* made only of the host's own numbers, or of memory that nothing filled */
};

typedef struct rc_outcome {
    uint64_t event, operand, site, step, thread, flags;
    uint64_t key; /* rc_site_key; for a weight's last value, a hash of its name and shape */
    uint64_t digest;
    double value;
    /* Format 1 ends here. */
    uint64_t count;  /* of the values that it stands for */
    uint64_t writer; /* the rc_site_key of what last wrote it */
    uint64_t source; /* if loose, a digest of those numbers; if stepped, its digest after that step */
    /* Of a loose bundle: the digest and the number of its values that are not loose. With RC_OUTCOME_LAST,
     * the first is the step whose weights it comes from, or else the step that wrote it. For a single value
     * that is not loose, it is 1 + such a step, if that lies in an earlier training, and otherwise 0. */
    uint64_t firm, firm_count;
} rc_outcome;

#endif
