/* What a run says about each of its parts and processes. These are stored as JSON. */
#ifndef RC_STORE_MANIFEST_H
#define RC_STORE_MANIFEST_H

#include "store/facts.h"
#include "store/run_input.h"

#include <stdbool.h>
#include <stdint.h>

/* Facts under this prefix say which process it is, not what it ran on. */
#define RC_FACT_PROCESS "process."
#define RC_FACT_RANK RC_FACT_PROCESS "rank"
#define RC_FACT_WORLD RC_FACT_PROCESS "world"
#define RC_FACT_ROLE RC_FACT_PROCESS "role" /* "loader" or "helper"; absent for a program's own process */
#define RC_FACT_NAME RC_FACT_PROCESS "name" /* orders siblings that start together */
#define RC_FACT_FAILURE RC_FACT_PROCESS "failure" /* the exception that ended it */
#define RC_FACT_REFUSAL RC_FACT_PROCESS "refusal" /* why a front end could not attach */
#define RC_FACT_MISSED RC_FACT_PROCESS "missed"   /* a hook that failed, so that outcomes may be lacking */
#define RC_FACT_CAUTION RC_FACT_PROCESS "caution" /* a sentence for every report */
#define RC_FACT_WEIGHTS                                                                                      \
    RC_FACT_PROCESS "weights" /* present if the last value of each weight was inspected                      \
                               */
#define RC_FACT_OPTIMIZER RC_FACT_PROCESS "optimizer" /* present once the program has made one */
#define RC_FACT_BACKWARD RC_FACT_PROCESS "backward"   /* and once it has run a backward pass */

#define RC_FACT_IMPORTS                                                                                      \
    RC_FACT_PROCESS "imports" /* the distributions that the user's code imports, between spaces */
#define RC_FACT_DISTRIBUTION                                                                                 \
    RC_FACT_PROCESS "distribution." /* and its name: the version that was imported                           \
                                     */

/* The steps whose kernels are recorded, `to` excluded. */
typedef struct rc_window {
    uint64_t from, to;
} rc_window;

#define RC_WINDOW_ALL ((rc_window){0, UINT64_MAX})

static inline bool rc_window_holds(rc_window window, uint64_t step)
{
    return window.from <= step && step < window.to;
}

/* An outcome that holds a NaN or an infinity. All zero is none. */
typedef struct rc_non_finite_outcome {
    uint64_t event, operand;
    uint64_t site; /* in its part. The event of a state outside the window has another */
    uint64_t step; /* the earliest in which its value is known to have been there */
    uint64_t nans, infinities;
} rc_non_finite_outcome;

static inline bool rc_non_finite_outcome_exists(const rc_non_finite_outcome *outcome)
{
    return outcome->nans || outcome->infinities;
}

/* Where one of a process's trainings begins, as counts of what came before it. */
typedef struct rc_training {
    uint64_t steps, events, kernels, outlined, results;
    uint64_t step_kernels, step_results; /* of those, since the last step */
    rc_non_finite_outcome non_finite;    /* its own first */
} rc_training;

typedef struct rc_process {
    uint64_t events, kernels, steps, outcomes, actions, step_times;
    bool has_prefix_hashes;
    uint64_t outlined; /* kernels that ran outside the window, which `kernels` leaves out */
    uint64_t results;  /* the sum of all its kernels' results, as in rc_step */
    bool ended;        /* in good order */
    bool broken;       /* some of its records were lost */
    bool forked;
    rc_facts facts;
    rc_counts unseen;
    rc_strings in_flight;             /* what its threads were running when it died, or at the last commit */
    char *last_kernel;                /* the last that it finished, with its place; NULL or "" if none */
    rc_non_finite_outcome non_finite; /* the first */
    RC_ARRAY(rc_training) trainings;
} rc_process;

enum rc_file_flag {
    RC_FILE_WRITTEN = 1 << 0, /* the program opened it for writing */
    RC_FILE_CHANGED = 1 << 1, /* it changed in the working folder while the command ran, whoever did that */
    RC_FILE_READ = 1 << 2,    /* the program read it before it wrote it, if it did */
    RC_FILE_CHECKPOINT = 1 << 3, /* it holds a save, whose tensors and numbers `content` rolls up */
    RC_FILE_ARRAY = 1 << 4,      /* NumPy's: `content` is `bytes` */
    RC_FILE_RESULT = 1 << 5,     /* given with --result: `content` covers the file, or all in the folder */
    RC_FILE_GONE = 1 << 6,       /* it does not exist at the end */
    RC_FILE_STALE = 1 << 7,      /* a result that the command did not write */
    RC_FILE_UNREAD = 1 << 8,     /* its bytes have no digest */
    RC_FILE_PICKLED = 1 << 9     /* one that was read, and begins as checkpoints do */
};

typedef struct rc_file {
    char *
        path; /* relative to the command's folder if it is inside; "" for a save that reached no known file */
    uint64_t flags, bytes, content;
    uint64_t rank, step, site; /* of a checkpoint's save */
} rc_file;

typedef RC_ARRAY(rc_file) rc_files;

typedef struct rc_part {
    uint64_t format;
    char *digest, *version;
    char *id, *name, *level, *directory, *started;
    rc_strings command;
    char *job; /* the scheduler's name for the job, or "" */
    uint64_t first_step;
    uint64_t shift; /* not stored: how much of that is from rc_run_shift_steps */
    bool measured;  /* its results have sketches */
    bool reread;    /* no digest was inherited */
    bool windowed;  /* only the steps between the next two have kernels */
    uint64_t window_from, window_to;
    uint64_t processes, sites;
    uint64_t seal; /* the sum of rc_process_seal, so that no older manifest of a process passes; or 0 */
    bool finished; /* the collector saw the command end, and wrote everything */
    uint64_t status, signal; /* of the command, once finished */
    uint64_t lost_processes; /* could not make a ring */
    rc_strings unrecorded;   /* the commands of processes that used PyTorch or CUDA without the recorder */
    rc_files files;          /* once finished */
    uint64_t further_files;  /* that were written, and are past the limit of `files` */
    rc_run_inputs inputs;    /* once finished, and without the packages */
    bool lists_inputs;
    bool in_process; /* it is of a stretch of a running process, and `command` is only a name for that */
    rc_facts facts;
} rc_part;

/* The strings are for free(). The decoders fail on anything but a document of the right shape. */
char *rc_part_encode(const rc_part *part);
bool rc_part_decode(rc_part *part, const void *data, size_t size);
void rc_part_clear(rc_part *part);

/* Masks the secrets in its commands, and sets the fact "command". */
void rc_part_mask_command(rc_part *part);

rc_window rc_part_window(const rc_part *part);

char *rc_process_encode(const rc_process *process);
bool rc_process_decode(rc_process *process, const void *data, size_t size);
uint64_t rc_process_seal(uint32_t number, const void *encoded, size_t size);
void rc_process_clear(rc_process *process);

uint64_t rc_process_rank(const rc_process *process);
bool rc_process_is_loader(const rc_process *process);

#endif
