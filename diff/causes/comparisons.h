/* Comparisons of a case's two kernels that several rules share. Those that find a difference state it. */
#ifndef RC_CAUSES_COMPARISONS_H
#define RC_CAUSES_COMPARISONS_H

#include "diff/causes/causes.h"

#define RC_SITES(facts) const rc_site *a = (facts)->nodes[0].site, *b = (facts)->nodes[1].site

void rc_case_state_both(rc_case *facts, const char *what, const char *a, const char *b);

/* States each item that the lists disagree on, among those whose names match. An item that one list lacks
 * counts only if `absent` says what that means. */
bool rc_case_compare_lists(rc_case *facts, const char *const lists[2], const char *kind, const char *pattern,
                           const char *absent);

bool rc_case_compare_tuning(rc_case *facts);

/* A fact of one run's environment, or "". */
const char *rc_case_fact(const rc_case *facts, int side, const char *key);

void rc_case_add_code_line(rc_case *facts, const struct rc_code_line *line);

bool rc_sites_share_binaries(const rc_site *a, const rc_site *b);

/* A compiled graph keeps neither its kernels' sources nor their tuning, so counts of instructions prove
 * nothing. */
bool rc_sites_are_retuned_graphs(const rc_site *a, const rc_site *b);

/* The first launch of `a` where `b` has another function, or none. NULL if there is no such launch. */
const rc_launch *rc_sites_other_launch(const rc_site *a, const rc_site *b);

#endif
