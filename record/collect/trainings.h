/* Finds where each of a process's trainings begins, as in a sweep or a loop over folds.
 *
 * A training is a stretch of steps that go on with the same weights. Two that take turns, as in a GAN, are
 * one. Between the last step of one and the first of the next, the earlier keeps all up to the last use of
 * anything that comes from its weights, such as its evaluation. It also keeps each result that is read back
 * before the next one's weights are set up: one of any model, since weights from a checkpoint come from
 * nothing, or one at a line with which the first training did not open. This goes only by what every level
 * has. */
#ifndef RC_COLLECT_TRAININGS_H
#define RC_COLLECT_TRAININGS_H

#include "record/collect/buffers.h"
#include "record/collect/flow.h"

typedef struct rc_training_finder {
    rc_training quiet;             /* since when nothing has used what was trained */
    rc_training rested;            /* since when no result has been read back */
    bool has_evaluated;            /* the last event did that */
    rc_map opening_reads;          /* the keys of the read-backs before the first step of all */
    bool is_busy;                  /* the last event did */
    RC_ARRAY(rc_training) starts;  /* those two, as buffers were used since the last step */
    rc_non_finite_outcome unowned; /* the first since then that comes from nothing trained */
} rc_training_finder;

/* Before an event is counted. */
void rc_trainings_begin_event(rc_flow *flow);

/* For each read of a kernel that is a parameter. */
void rc_trainings_use_parameter(rc_flow *flow, rc_history *history);

/* For each buffer that a kernel uses, and that may be a weight of the next training. */
void rc_trainings_touch(rc_flow *flow, rc_history *history, bool writes);

/* For each buffer of a read-back. */
void rc_trainings_read_back(rc_flow *flow, const rc_known_site *known, const rc_history *history);

/* Whether a value comes from the weights of a training that another has followed since. */
bool rc_trainings_is_late(const rc_flow *flow, const rc_history *history);

/* The step by which a weight's last value belongs to a training, where `otherwise` is that of its last write.
 */
uint64_t rc_trainings_step_of_weight(const rc_flow *flow, const rc_history *history, uint64_t otherwise);

/* Before the history has the step. */
void rc_trainings_add_step(rc_flow *flow, const rc_site *site, const rc_event *event);

/* `derives_from` is as in rc_history. Returns whether the manifest may now refer to the outcome's event. */
bool rc_trainings_add_non_finite(rc_flow *flow, rc_non_finite_outcome outcome, uint64_t derives_from);

void rc_trainings_end(rc_flow *flow);

#endif
