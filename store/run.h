/* Reads a run. Its parts are joined: processes and sites are numbered across all of them. An
 * `owner` is the number of a process.
 *
 * Blocks are loaded and checked when first touched. Damage does not interrupt the caller: accessors return
 * harmless blanks, and rc_run_check reports it. No answer may be trusted without that check. */
#ifndef RC_STORE_RUN_H
#define RC_STORE_RUN_H

#include "base/error.h"
#include "store/manifest.h"
#include "store/prefix_hashes.h"
#include "trace/event.h"
#include "trace/site.h"

typedef struct rc_run rc_run;

/* An event with its site. `event` is valid until rc_run_trim; sites last as long as the run. */
typedef struct rc_node {
    const rc_event *event;
    const rc_site *site;
    uint32_t process;
    uint64_t index;
} rc_node;

/* Unless a folder has that name, RUN@N is one of its trainings: see trainings.h. */
rc_run *rc_run_open(const char *path, rc_error *error);

/* One part alone, which can be read while the others are still being written. */
rc_run *rc_run_open_part(const char *path, const char *name, rc_error *error);

void rc_run_close(rc_run *run);
bool rc_run_check(const rc_run *run, rc_error *error);
bool rc_run_is_damaged(const rc_run *run);

/* Changes what rc_run_path gives, and so what messages call the run. */
void rc_run_rename(rc_run *run, const char *name);

/* From now on the run reads as if it had been recorded with a later --first-step. It ends the life of nodes.
 */
void rc_run_shift_steps(rc_run *run, uint64_t by);

const char *rc_run_path(const rc_run *run);
uint64_t rc_run_format(const rc_run *run); /* the oldest of its parts' */
uint32_t rc_run_part_count(const rc_run *run);
const rc_part *rc_run_part(const rc_run *run, uint32_t index);
uint32_t rc_run_process_count(const rc_run *run);
const rc_process *rc_run_process(const rc_run *run, uint32_t index);
const rc_part *rc_run_part_of(const rc_run *run, uint32_t owner);
uint32_t rc_run_site_count(const rc_run *run); /* 0 once it is damaged, which ends a loop over them */
const rc_site *rc_run_site(rc_run *run, uint64_t site);

/* Where one of a part's checkpoints was saved. */
const rc_site *rc_run_file_site(rc_run *run, uint32_t part, const rc_file *file);

/* The site of the outcome in a process's `non_finite`. If it has no such read, the run is damaged. */
const rc_site *rc_run_non_finite_site(rc_run *run, uint32_t owner);

rc_node rc_run_node(rc_run *run, uint32_t owner, uint64_t index);

/* The node of a reference. If it has no such operand, the run is damaged, and `*ref` is made to point at
 * the blank's. */
rc_node rc_run_follow(rc_run *run, rc_ref *ref);

rc_step rc_run_step(rc_run *run, uint32_t owner, uint64_t index);
rc_outcome rc_run_outcome(rc_run *run, uint32_t owner, uint64_t index);
rc_action rc_run_action(rc_run *run, uint32_t owner, uint64_t index);

/* What a step that an event's scalar holds is called now, in a training or after a shift. */
uint64_t rc_run_count_step(const rc_run *run, uint32_t owner, uint64_t stored);

/* 0, unless the run is a later training. The earlier events can still be read, and are in step 0. */
uint64_t rc_run_first_event(const rc_run *run, uint32_t owner);

/* The events of one step of a process, `*end` excluded. The step after the last holds what came after it. */
void rc_run_step_events(rc_run *run, uint32_t owner, uint64_t step, uint64_t *first, uint64_t *end);

typedef enum rc_marks {
    RC_STEPS,
    RC_OUTCOMES
} rc_marks;

/* The prefix hash after the first `count` marks of a kind. False if there is none at just that count. */
bool rc_run_prefix_hash(rc_run *run, uint32_t owner, rc_marks kind, uint64_t count,
                        rc_prefix_hash *prefix_hash);

/* Replaces `step_times` with one block, whose sites are numbered from `*first_site`. False on damage. */
bool rc_run_step_times(rc_run *run, uint32_t owner, uint64_t index, rc_bytes *step_times,
                       uint32_t *first_site);

/* False if the run does not hold this code. */
bool rc_run_code(rc_run *run, uint64_t identity, rc_bytes *code);

/* Frees the blocks that were not used lately. */
void rc_run_trim(rc_run *run);

#endif
