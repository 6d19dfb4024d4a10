/* Puts a judged jump into words. */
#ifndef RC_DISTANCE_EXPLAIN_H
#define RC_DISTANCE_EXPLAIN_H

#include "diff/distance/distance.h"

rc_gap_origin rc_explain_fault(const rc_distance *distance, const rc_jump *jump, bool in_pytorch);
rc_gap_origin rc_explain_amplifier(const rc_distance *distance, const rc_jump *jump, bool in_pytorch);

/* The site of an operand of the reference run, or if `is_other` of the other. */
const rc_site *rc_distance_site(const rc_distance *distance, bool is_other, rc_ref at);

#endif
