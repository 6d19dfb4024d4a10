/* Keeps a recording from taking the last of a disk, where the command may write its checkpoints too. */
#ifndef RC_COLLECT_DISK_BUDGET_H
#define RC_COLLECT_DISK_BUDGET_H

#include "base/error.h"

#include <stdint.h>

typedef struct rc_disk_budget {
    int64_t next_check; /* a size of the part; asking a cluster's file system for its room can be slow */
} rc_disk_budget;

/* False once the disk has less room left than the part takes, and less than a gibibyte. */
bool rc_disk_budget_check(rc_disk_budget *room, const char *run, const char *part, rc_error *error);

#endif
