/* What a replay adds to a finding. */
#ifndef RC_REPORT_REPLAY_H
#define RC_REPORT_REPLAY_H

#include "replay/replay.h"
#include "report/finding.h"

/* Adds "replay", "not_replayed" and "fused" to a finding's document. */
void rc_replay_add_json(cJSON *document, const rc_replay *replay);

/* To follow rc_finding_print. */
void rc_replay_print(rc_terminal out, const rc_replay *replay, const rc_finding *finding);

void rc_judged_print(rc_terminal out, const rc_judged *judged);

#endif
