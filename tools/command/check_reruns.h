/* Notices a script that does not start afresh: one that resumes from what an earlier run left, or that skips
 * its training because that is there. */
#ifndef RC_COMMAND_CHECK_RERUNS_H
#define RC_COMMAND_CHECK_RERUNS_H

#include "diff/finding.h"
#include "store/run.h"

/* Adds what it finds to `warnings`. Where no training was checked at all, it enters that in the ledger too.
 */
void rc_reruns_examine(rc_run *const runs[2], rc_finding *finding, rc_strings *warnings);

#endif
