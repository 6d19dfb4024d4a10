/* What `compare` found, for people and for programs. */
#ifndef RC_REPORT_DISTANCE_H
#define RC_REPORT_DISTANCE_H

#include "diff/distance/distance.h"
#include "report/finding.h"

void rc_distance_print(rc_terminal out, const rc_distance *distance, const rc_finding *finding);
void rc_distance_add_json(cJSON *document, const rc_distance *distance);

/* Sentences for the terminal and the page alike. Each is "" if there is nothing to say. */
rc_phrase rc_distance_describe_extent(const rc_distance *distance);
rc_phrase rc_distance_describe_resolution(const rc_distance *distance);
rc_phrase rc_distance_describe_rounded(const rc_distance *distance);
rc_phrase rc_distance_describe_scores(const rc_distance *distance);
rc_phrase rc_distance_describe_amplifier(const rc_gap_origin *amplifier);

#endif
