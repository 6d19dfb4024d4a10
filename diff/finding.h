/* The answer of a comparison. It refers to sites of the two runs, which must stay open. */
#ifndef RC_DIFF_FINDING_H
#define RC_DIFF_FINDING_H

#include "base/words.h"
#include "diff/causes/kinds.h"
#include "diff/verdict/gap.h"
#include "diff/verdict/ledger.h"
#include "store/summary.h"

/* How the two sides of an origin relate. */
typedef enum rc_relation {
    RC_SAME_OPERATOR,  /* equal inputs gave different results */
    RC_REGIONS,        /* other kernels did the same job */
    RC_EXTRA_WORK,     /* one run changed a value that the other read as it was */
    RC_DIFFERENT_READ, /* no kernel's write explains what they read */
    RC_UNRECORDED      /* the kernels are not in the runs; both sides have a blank site */
} rc_relation;

typedef struct rc_side {
    const rc_site *site;
    rc_ref at;             /* the kernel, and its operand that differs */
    rc_strings region;     /* all the kernels that did the job here, in order, if there were several */
    char *launch;          /* the guilty one of the site's launches, or NULL */
    uint64_t graph_replay; /* which launch of its CUDA graph it ran in, from 1; or 0 */
} rc_side;

/* What JSON and capsules call the first and the second run. */
static inline const char *rc_side_name(int side)
{
    return side ? "b" : "a";
}

typedef struct rc_source {
    char *file, *function, *text;
    uint32_t line;
    const char *role;
} rc_source;

#define RC_SOURCE_LIMIT 3          /* source lines that a report quotes for one origin */
#define RC_RANK_UNKNOWN UINT64_MAX /* only with RC_UNRECORDED */

typedef struct rc_origin {
    uint64_t step, rank;
    uint64_t count; /* how often it happened */
    rc_relation relation;
    rc_side sides[2];
    int culprit; /* the side to name, where only one did something: 0 otherwise */
    rc_source sources[RC_SOURCE_LIMIT];
    size_t source_count;
    rc_cause cause;
    bool confirmed;
    bool in_pytorch; /* so its remedy may name PyTorch's functions */
    rc_strings evidence;
    char *remedy;
    rc_remedy kind_of_remedy; /* if rc_origin_set_remedy gave it */
    rc_strings source_diff;   /* of generated code, as from rc_text_diff */
    rc_window zoom;           /* for RC_UNRECORDED: the steps to record in full, or empty */
    rc_strings commands;      /* that do so, and compare again */
} rc_origin;

/* The first NaN or infinity that reached an outcome: see diff/non_finite/. All zero is none. */
typedef struct rc_non_finite {
    bool in_run[2]; /* whether each side has one */
    bool is_nan, has_ranks;
    rc_phrase outcome; /* in words */
    /* Its culprit is the side that had it first, and a side without a kernel has a blank site. If neither has
     * one, it is RC_UNRECORDED, and its step is the latest that it can be. */
    rc_origin origin;
} rc_non_finite;

static inline bool rc_non_finite_exists(const rc_non_finite *found)
{
    return found->in_run[0] || found->in_run[1];
}

typedef struct rc_change {
    const char *key, *values[2]; /* "" where a run lacks it */
    char *brief[2];              /* for people, if that is shorter: of commands, the words that differ */
} rc_change;

static inline const char *rc_change_describe(const rc_change *change, int side)
{
    return change->brief[side]     ? change->brief[side]
           : *change->values[side] ? change->values[side]
                                   : "(unset)";
}

typedef struct rc_input_change {
    const rc_run_input *sides[2]; /* NULL where a run lacks it */
    char *sentence;
} rc_input_change;

#define RC_AT_THE_END UINT64_MAX

typedef struct rc_finding {
    rc_ledger ledger;
    rc_verdict verdict, weights, metrics; /* read from it by rc_finding_close */
    RC_ARRAY(rc_origin) origins;          /* the earliest first; at least one if the verdict is RC_DIVERGED */
    bool lists_all;
    rc_non_finite non_finite; /* it decides nothing */
    rc_strings notes;
    rc_strings differing_files; /* that the program wrote, and that decide nothing */
    rc_strings could_race;      /* kernels that ran and add floats atomically */
    RC_ARRAY(rc_change) environment;
    char *choice_of_trial; /* a sentence, if one run is a sweep and the other a single training */
    bool has_other_machines;
    RC_ARRAY(rc_input_change) inputs;
    const char *paths[2];
    rc_summary summaries[2];
    uint64_t first_step;
    uint64_t weights_step; /* if the weights diverged: the first step whose state differs, or RC_AT_THE_END */
    /* Among the metrics that are single numbers. Of a long series only the part around its first gap is read.
     */
    rc_gap first_gap, widest_gap;
} rc_finding;

void rc_origin_init_unrecorded(rc_origin *origin, uint64_t step, uint64_t rank);

/* Adds a line unless the origin has it already, or is full. */
void rc_origin_add_source(rc_origin *origin, const rc_line *line, const char *role);
void rc_origin_set_remedy(rc_origin *origin, rc_remedy remedy);

/* Whether running its kernels again could show something new. */
bool rc_origin_is_worth_replaying(const rc_origin *origin);

void rc_origin_clear(rc_origin *origin);

/* Goes by the changes in the environment. */
void rc_finding_note_machines(rc_finding *finding);

/* Reads the verdicts from the ledger, and adds what that has to say to the notes. */
void rc_finding_close(rc_finding *finding);

void rc_finding_clear(rc_finding *finding);

/* Adds a sentence to a list, unless it is there already. */
__attribute__((format(printf, 2, 3))) void rc_say(rc_strings *list, const char *format, ...);

#endif
