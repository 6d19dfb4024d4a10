/* Where one training of a sweep ends is a guess, so a value of its own may have gone to another. */
#ifndef RC_TRAININGS_STRAYS_H
#define RC_TRAININGS_STRAYS_H

#include "diff/verdict/ledger.h"
#include "store/run.h"

/* If `training` is a RUN@N: enters the lines at which its whole run reads values back that it lacks. Those
 * that `other` has with other values are left open, and those that it lacks too are named as not compared. */
void rc_strays_enter(rc_ledger *ledger, rc_run *training, rc_run *other);

#endif
