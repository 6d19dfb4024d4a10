/* What the differ knows about operators by their names. pytorch_operators.h has the names. */
#ifndef RC_FRAMEWORKS_OPERATORS_H
#define RC_FRAMEWORKS_OPERATORS_H

#include "trace/site.h"

/* Of the operator, in place or not, and the names of what it reads. Equal for sites whose reads pair by
 * position. */
uint64_t rc_operator_form(const rc_site *site);

/* Of the sizes of all that it reads, and of its first result. */
uint64_t rc_operator_sizes(const rc_site *site);

bool rc_operator_is_reduction(const rc_site *site);

/* Whether a library such as MKL, oneDNN or cuBLAS chooses its algorithm. */
bool rc_operator_is_product(const rc_site *site);

/* Whether it copies some elements of its first input, or overwrites some of them. */
bool rc_operator_is_gather(const rc_site *site);
bool rc_operator_is_scatter(const rc_site *site);

/* Whether its two inputs may change places. */
bool rc_operator_is_commutative(const rc_site *site);

/* Whether it can put a mask's values over some elements. */
bool rc_operator_can_mask(const rc_site *site);

bool rc_operator_copies(const rc_site *site);

/* Whether it only converts to another floating-point type. */
bool rc_operator_is_cast(const rc_site *site);

/* Whether it only converts floats to integers. */
bool rc_operator_makes_whole(const rc_site *site);

bool rc_operator_is_on_device(const rc_site *site);
bool rc_operator_is_parallel(const rc_site *site);

/* Whether it adds floats atomically from several threads, going by its source or by a table. */
bool rc_operator_is_atomic(const rc_site *site);

bool rc_operator_is_attention(const rc_site *site);

/* See the traits of these names. */
bool rc_operator_takes_lists(const rc_site *site);
bool rc_operator_mixes_samples(const rc_site *site);
bool rc_operator_is_everyday(const rc_site *site);

/* A type as coarse as the one to which a setting has it round float32 inside. */
rc_dtype rc_operator_inner_type(const rc_site *site);

/* Whether the size of its result depends on its inputs' values. */
bool rc_operator_counts_results(const rc_site *site);

/* Whether a library or the user defined it. Its code may then be Python, which can read anything. */
bool rc_operator_is_foreign(const rc_site *site);

/* The argument that says whose input a broadcast hands to all ranks. NULL if it is no broadcast. */
const rc_scalar *rc_operator_broadcast_root(const rc_site *site);

#endif
