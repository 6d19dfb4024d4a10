/* How facts about machine code reach the differ, which runs no program itself. */
#ifndef RC_DIFF_MACHINE_CODE_H
#define RC_DIFF_MACHINE_CODE_H

#include "store/run.h"

/* About one kernel: its generated function, or all of its launches together. */
typedef struct rc_code_facts {
    bool known;        /* the code was read; if not, only `missing` holds */
    char missing[256]; /* what was lacking, and how to get it */

    /* Instruction counts. Presence proves nothing: only a difference between two runs does. */
    uint64_t fused, multiplies, additions; /* floating point; `fused` are multiply-adds */
    uint64_t coarse;                       /* lower precision: TF32, 16-bit, flush-to-zero, approximations */
    uint64_t float_atomics; /* including compare-and-swap loops; integer atomics are innocent */
    uint64_t instructions;

    char fused_example[96], coarse_example[96], atomic_example[96]; /* one instruction of each, or "" */
    char options[160]; /* the compiler's arguments, where the code records them */
    char launch[256];  /* the launch that holds the float atomics, or "" */

    /* Where the code has line information: the first float atomic, the first multiply-add, and the start. */
    struct rc_code_line {
        char file[256];
        uint32_t number;
    } atomic_line, fused_line, first_line;

    /* If set before rc_machine_code_add, called with each instruction that counts, and its traits. */
    void (*visit)(void *context, const char *text, unsigned traits);
    void *context;
} rc_code_facts;

typedef void (*rc_code_reader)(rc_run *run, const rc_site *site, rc_code_facts *facts);

#endif
