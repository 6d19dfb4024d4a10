/* The one word that replay says of all that it measured, and what that word covers. */
#ifndef RC_REPLAY_JUDGEMENT_H
#define RC_REPLAY_JUDGEMENT_H

#include "replay/measurement.h"
#include "replay/survey.h"

typedef struct rc_judged {
    rc_judgement judgement;
    rc_strings grounds; /* sentences */
} rc_judged;

/* Any part that is beyond rounding decides. Otherwise it is rounding only if every part is. Each argument is
 * NULL if there is no such part: `widest` is the widest gap between the runs' metrics, and one without a site
 * says that a gap is needed and unknown. */
rc_judged rc_judge(const rc_measurement *measurement, const rc_survey *survey, const rc_gap *widest);

void rc_judged_clear(rc_judged *judged);

#endif
