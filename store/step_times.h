/* Where a process's time went, under `record --time`. A step time is a stretch of it: a step, or until the
 * first step, anything that may turn out to be one turn of the program's loop. No step time enters a
 * comparison of values.
 *
 * A step time is encoded as numbers: its end, its key, its activities, `own`, `running`, `queueing`, `probe`,
 * the size of its entries, and those. All times are nanoseconds. */
#ifndef RC_STORE_STEP_TIMES_H
#define RC_STORE_STEP_TIMES_H

#include "store/run.h"

/* These two are stored. The ends come in the order of how well they stand for a step. */
typedef enum rc_step_time_end {
    RC_STEP_TIME_STEP,     /* the key is the optimizer's signature */
    RC_STEP_TIME_BACKWARD, /* a backward pass has ended */
    RC_STEP_TIME_BATCH,    /* the next batch is asked for */
    RC_STEP_TIME_READBACK, /* the key is its rc_site_key */
    RC_STEP_TIME_PROCESS,
    RC_STEP_TIME_END_COUNT
} rc_step_time_end;

typedef enum rc_activity {
    RC_ACTIVITY_DATA,
    RC_ACTIVITY_FORWARD,
    RC_ACTIVITY_BACKWARD,
    RC_ACTIVITY_OPTIMIZER,
    RC_ACTIVITY_COLLECTIVES,
    RC_ACTIVITY_COMPILING,
    RC_ACTIVITY_OTHER,
    RC_ACTIVITY_COUNT
} rc_activity;

typedef struct rc_step_time {
    rc_step_time_end end;
    uint64_t key;
    uint64_t activities[RC_ACTIVITY_COUNT]; /* they add up to the program's time */
    uint64_t own;                           /* the recorder's, which is in none of them */
    uint64_t running, queueing;             /* of all threads: on a processor, and waiting for one */
    uint64_t probe;                         /* what a fixed piece of work took, on average */
} rc_step_time;

/* The calls of one operator at one line, in a step time. */
typedef struct rc_step_time_entry {
    uint64_t site; /* of the first */
    uint64_t calls, inside;
    uint64_t before; /* since the kernel before each, without the waits that are activities themselves */
} rc_step_time_entry;

/* Replaces `out`. */
void rc_step_time_encode(rc_bytes *out, const rc_step_time *step_time, const rc_step_time_entry *entries,
                         size_t count);

/* Reads one process's step times in order, a block at a time. Set `run` and `process`, and leave the rest
 * zero. */
typedef struct rc_step_time_reader {
    rc_run *run;
    uint32_t process, first_site;
    uint64_t taken;
    rc_bytes block;
    rc_cursor step_times, entries;
    bool malformed;
} rc_step_time_reader;

/* False after the last, or on damage. */
bool rc_step_times_next(rc_step_time_reader *reader, rc_step_time *step_time);

/* The entries of the latest step time. They need not be read. */
bool rc_step_times_next_entry(rc_step_time_reader *reader, rc_step_time_entry *entry);

/* Frees the reader's memory. False if it met damage. */
bool rc_step_times_close(rc_step_time_reader *reader, rc_error *error);

#endif
