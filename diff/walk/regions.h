/* Compares two values that different operators wrote.
 *
 * A side's region is its value's ancestors, back to values that the other side's ancestors hold too. A value
 * from an earlier step is shared if the other run wrote it in that step. One comparison visits at most
 * RC_REGION_LIMIT ancestors a side, the latest ones. */
#ifndef RC_WALK_REGIONS_H
#define RC_WALK_REGIONS_H

#include "diff/walk/writers.h"

#define RC_REGION_LIMIT (1 << 16) /* or runs that share no value would be searched to their start */

typedef struct rc_regions rc_regions;

typedef struct rc_region_pair {
    rc_ref_list kernels[2]; /* in order; the operand is a result that the other side lacks */
    bool uses_other[2];     /* this side computes from the other side's value */
} rc_region_pair;

rc_regions *rc_regions_new(rc_differ *differ);
void rc_regions_free(rc_regions *regions);

/* A side that is not `written` has only the value that its reader read. The result lasts until the next call.
 */
const rc_region_pair *rc_regions_find(rc_regions *regions, rc_pair writes, const bool written[2],
                                      rc_pair readers);

/* The earliest twins: the same operator, sizes and step, on the same line. Kernels on lines that the other
 * run lacks are twins if they have an equal input, or wrote the two values. */
bool rc_regions_twins(rc_regions *regions, rc_pair *twins);

/* Cuts the regions down to the first generated kernel whose results the other run lacks, and to the operators
 * that it replaced. What comes after it has only inherited the difference. */
void rc_regions_narrow(rc_regions *regions);

/* The kernel that stands for a side's region: one that the other side's fused kernels left out, else one that
 * they are named after; of those its last reduction, else its last kernel. */
rc_ref rc_regions_name(rc_regions *regions, int side);

/* Says that the last regions led to these kernels, and so would any that hold what descends from them. */
void rc_regions_note_heirs(rc_regions *regions, rc_pair forebears);

/* Whether the regions of two values would only lead to such kernels again. It costs one step's kernels. */
bool rc_regions_are_inherited(rc_regions *regions, rc_pair writes, rc_pair readers);

/* Equal for the n-th call of an operator on a line, in a step of each run. 0 if the step is too long to
 * count. */
uint64_t rc_regions_call(rc_regions *regions, int side, rc_ref kernel);

/* Whether that call of the other run, as many steps before its reader, wrote the same value. So is every
 * write from before the other run's first step. Such a kernel is not at fault. */
bool rc_regions_is_reproduced(rc_regions *regions, int side, rc_ref write, rc_pair readers);

/* Whether one run does in several pieces, each step, what the other does at once at this pair of sites. */
bool rc_regions_is_split(rc_regions *regions, rc_pair kernels);

/* How many kernels all comparisons have visited. */
uint64_t rc_regions_work(const rc_regions *regions);

#endif
