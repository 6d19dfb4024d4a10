/* The inside of rc_run, for the files that implement it. */
#ifndef RC_STORE_RUN_INSIDE_H
#define RC_STORE_RUN_INSIDE_H

#include "base/table.h"
#include "store/database.h"
#include "store/run.h"

typedef struct rc_open_part {
    rc_part manifest;
    rc_database *database;
    uint32_t first_process, first_site;
} rc_open_part;

typedef struct rc_open_process {
    rc_process manifest; /* in a training, it counts only that, though `events` is where that ends */
    uint32_t part;
    struct {
        uint64_t events, steps, outcomes, actions;
    } stored;

    /* The rest is for a process that holds the training. */
    bool holds_training;
    rc_training start;
    uint64_t skipped_steps, skipped_actions; /* the first as the run counts them */
    RC_ARRAY(uint64_t) outcomes;             /* their stored indices */
} rc_open_process;

typedef struct rc_open_block {
    uint64_t key;
    void *items;
    uint64_t used;
} rc_open_block;

struct rc_run {
    char *path;
    rc_run *whole;     /* NULL unless this is one training of that */
    uint64_t training; /* from 1 */
    bool *is_site_used;
    RC_ARRAY(rc_open_part) parts;
    RC_ARRAY(rc_open_process) processes;
    uint32_t site_count;
    rc_site **sites;
    RC_ARRAY(rc_open_block) blocks;
    rc_map block_index; /* 1 + the position in `blocks` */
    size_t recent;      /* likewise, of the last one used */
    size_t kept_blocks; /* that survive rc_run_trim */
    uint64_t clock;
    uint64_t stored, held; /* bytes on disk, and in memory */
    rc_bytes value;
    bool damaged;
    rc_error damage;
};

/* Frees every block. */
void rc_run_drop_blocks(rc_run *run);

/* Counts memory that the run now holds. Past the limit, the run is damaged. */
bool rc_run_hold(rc_run *run, uint64_t bytes);

#endif
