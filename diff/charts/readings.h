/* Goes through the numbers that one process read back with item().
 *
 * One line can read several quantities, as print(loss.item(), accuracy.item()) does, or one quantity several
 * times. Within a step, the readings that one kernel computed form a strand. Strands are numbered in the
 * order in which they appear, so they pair between runs whose kernels differ. */
#ifndef RC_CHARTS_READINGS_H
#define RC_CHARTS_READINGS_H

#include "base/table.h"
#include "store/run.h"

#define RC_STRAND_LIMIT 16 /* the last one holds all further quantities, mixed */

typedef struct rc_reading {
    rc_outcome outcome;
    uint64_t index; /* of the outcome */
    uint32_t strand;
} rc_reading;

/* Looking a writer up loads its block of events. That is spared while a step's readings follow each other at
 * the distances that an earlier step's did. */
typedef struct rc_strands {
    uint64_t step, readings, looked_up;
    struct {
        rc_ref read;
        uint64_t distance; /* from the step's first, in events, when its strand was last looked up; or 0 */
        uint32_t strand;
    } early[RC_STRAND_LIMIT];
    uint64_t writers[RC_STRAND_LIMIT];
    uint32_t writer_count;
} rc_strands;

/* Set the first group of fields, and zero the rest. */
typedef struct rc_readings {
    rc_run *run;
    uint32_t process;
    uint64_t next, end;  /* outcomes */
    const uint64_t *key; /* of the only place to visit, or NULL */

    bool bundled; /* it passed values that have no number of their own */
    RC_ARRAY(rc_strands) places;
    rc_map by_key; /* 1 + the index in `places` */
} rc_readings;

/* False at the end. Trims the run. */
bool rc_readings_next(rc_readings *readings, rc_reading *reading);
void rc_readings_clear(rc_readings *readings);

/* The line that says most about what is read or computed at a site, or NULL. Under a trainer that is the
 * library's, since the user's own only starts it. */
const rc_line *rc_readings_line(const rc_site *site);

/* The kernel that computed a read-back's value, or NULL if the run does not say. */
const rc_site *rc_readings_writer(rc_run *run, uint32_t process, const rc_outcome *outcome);

#endif
