/* What `reprocheck doctor` finds out. */
#ifndef RC_COMMAND_CHECKUP_H
#define RC_COMMAND_CHECKUP_H

#include "base/memory.h"

#include <stdbool.h>

typedef enum rc_health {
    RC_HEALTH_OK,
    RC_HEALTH_ABSENT, /* and nothing is wrong with that */
    RC_HEALTH_FAILED,
    RC_HEALTH_COUNT
} rc_health;

typedef struct rc_check {
    char *name, *detail;
    rc_health health;
} rc_check;

typedef struct rc_checkup {
    RC_ARRAY(rc_check) checks;
    bool has_gpu;
} rc_checkup;

__attribute__((format(printf, 4, 5))) void rc_checkup_add(rc_checkup *checkup, const char *name,
                                                          rc_health health, const char *format, ...);
void rc_checkup_clear(rc_checkup *checkup);

/* The files that a recording needs beside the command. */
void rc_checkup_files(rc_checkup *checkup);

/* Python, PyTorch and the binding. With `prepare`, builds the binding if it is missing. */
void rc_checkup_python(rc_checkup *checkup, bool prepare);

void rc_checkup_disassemblers(rc_checkup *checkup);

/* The driver and CUPTI, without using the GPU. */
void rc_checkup_cuda(rc_checkup *checkup);

/* Tries each of the recorder's assumptions on the GPU, under a watchdog. */
void rc_checkup_gpu(rc_checkup *checkup);

#endif
