/* Every outcome of two runs, or of a certificate and a run, is entered here, and the verdict is read from
 * here alone. What could not be paired does not pass: it is entered as open unless it is known to be extra.
 *
 *   matched      the only kind that is counted as compared
 *   conflicting  makes the verdict `diverged`
 *   open         makes it `inconclusive`, and says what would settle the matter
 *   extra        one run does more, such as logging: a note
 *   excused      not compared, for a reason that the report gives, such as a timing
 *
 * A new kind of outcome starts in record/collect/outcomes.c, which gives it a key and flags, and values.c
 * then compares it. "Where to add something" in docs/architecture.md has the steps. */
#ifndef RC_VERDICT_LEDGER_H
#define RC_VERDICT_LEDGER_H

#include "store/summary.h"

typedef enum rc_verdict {
    RC_ABSENT, /* only for a topic: the runs have none of it in common */
    RC_IDENTICAL,
    RC_INCONCLUSIVE,
    RC_DIVERGED
} rc_verdict;

typedef enum rc_topic {
    RC_WEIGHTS,
    RC_METRICS,
    RC_RUNS, /* as wholes */
    RC_TOPIC_COUNT
} rc_topic;

/* What reports count. They list the units up to RC_COMPARED_FILE as outcomes. */
typedef enum rc_compared {
    RC_COMPARED_STEP,
    RC_COMPARED_WEIGHT, /* its last value */
    RC_COMPARED_VALUE,
    RC_COMPARED_FILE,
    RC_COMPARED_KERNEL, /* only where there are no outcomes */
    RC_COMPARED_COUNT
} rc_compared;

/* All zero is empty. */
typedef struct rc_ledger {
    uint64_t matched[RC_COMPARED_COUNT];
    bool conflicts[RC_TOPIC_COUNT], is_open[RC_TOPIC_COUNT];
    bool is_accepted; /* the user knows the origin of every conflict */
    rc_strings open, extra, excused;
} rc_ledger;

static inline void rc_ledger_match(rc_ledger *ledger, rc_compared unit, uint64_t count)
{
    ledger->matched[unit] += count;
}

static inline void rc_ledger_conflict(rc_ledger *ledger, rc_topic topic)
{
    ledger->conflicts[topic] = true;
}

/* Each of these takes a sentence. `settle` is another, which says what to do. */
__attribute__((format(printf, 4, 5))) void rc_ledger_open(rc_ledger *ledger, rc_topic topic,
                                                          const char *settle, const char *format, ...);
__attribute__((format(printf, 2, 3))) void rc_ledger_extra(rc_ledger *ledger, const char *format, ...);
__attribute__((format(printf, 2, 3))) void rc_ledger_excuse(rc_ledger *ledger, const char *format, ...);

/* Enters all that keeps one run from being whole. */
void rc_ledger_add_run(rc_ledger *ledger, const char *name, const rc_summary *summary);

/* Enters a file that was given with --result and that the run did not write, or that cannot be read. */
void rc_ledger_add_result(rc_ledger *ledger, const char *name, const rc_file *result);

/* Whether anything was compared, with either result. */
bool rc_ledger_has_outcomes(const rc_ledger *ledger);

rc_verdict rc_ledger_verdict(const rc_ledger *ledger);
rc_verdict rc_ledger_verdict_on(const rc_ledger *ledger, rc_topic topic);

void rc_ledger_clear(rc_ledger *ledger);

const char *rc_verdict_name(rc_verdict verdict);

/* A noun, in the singular. */
const char *rc_compared_name(rc_compared unit);

#endif
