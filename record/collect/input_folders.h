/* Lists the data files that a command read. Where there are many, a folder stands for them. */
#ifndef RC_COLLECT_INPUT_FOLDERS_H
#define RC_COLLECT_INPUT_FOLDERS_H

#include "store/run_input.h"

#define RC_FURTHER_FILES "(further files)"

typedef struct rc_read_file {
    const char *path;
    uint64_t digest;
    const char *missing; /* why it has none, or NULL */
} rc_read_file;

typedef RC_ARRAY(rc_read_file) rc_read_files;

/* Puts the files in another order. */
void rc_input_folders_list(rc_read_files *files, rc_run_inputs *inputs);

#endif
