/* The input of the target `graph`: a `setting`, and then `instruction`s that each make one event. Zero is the
 * ordinary choice for each field. */
#ifndef RC_TESTS_FUZZ_GRAPH_H
#define RC_TESTS_FUZZ_GRAPH_H

#include "trace/site.h"

enum {
    PROCESSES = 4,
    READS = 3,
    SLOTS = READS + 2
};

#define PICK(table, byte) (table)[(byte) % RC_COUNT(table)]

typedef struct setting {
    uint8_t processes, roles[PROCESSES], windows[2], first_steps[2], endings[2], prelude;
} setting;

/* How an instruction differs in the second run. */
typedef enum twist {
    ALIKE,
    ONLY_FIRST,
    ONLY_SECOND,
    RESULT,
    READ,
    FIELD, /* and so on: one byte of the instruction is another */
    TWISTS = 32
} twist;

typedef struct instruction {
    uint8_t process, kind, name, flags[2], counts, place, shape, slot_flag, sight, back[READS], writers, code,
        draw, scalar, outcome, lie, twist;
} instruction;

/* For free(). */
rc_site *fuzz_graph_site(const instruction *in);

#endif
