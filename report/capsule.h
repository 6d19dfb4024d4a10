/* The report of a replayed capsule. */
#ifndef RC_REPORT_CAPSULE_H
#define RC_REPORT_CAPSULE_H

#include "replay/capsule.h"
#include "report/finding.h"

cJSON *rc_capsule_json(const rc_capsule *capsule, const rc_replay *replay);
void rc_capsule_print(rc_terminal out, const rc_capsule *capsule, const rc_replay *replay);

#endif
