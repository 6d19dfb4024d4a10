/* The files that a command wrote and read, and what they hold when it has ended.
 *
 * A file is known as a checkpoint by its bytes, which are those of a save. So it does not matter whether the
 * program saved to that name, renamed or copied another file, or saved into memory and wrote that out. */
#ifndef RC_COLLECT_FILE_LOG_H
#define RC_COLLECT_FILE_LOG_H

#include "record/collect/input_log.h"
#include "trace/ring.h"

#define RC_FILE_LIMIT 4096 /* of each kind in a part: checkpoints and arrays, and others */

typedef struct rc_file_log rc_file_log;

/* Before the command starts, in its folder. `results` are the paths given with --result; it may be NULL. What
 * is read or run is passed on to `inputs`. */
rc_file_log *rc_file_log_new(const rc_strings *results, rc_input_log *inputs);
void rc_file_log_free(rc_file_log *log);

/* Paths are absolute. */
void rc_file_log_open(rc_file_log *log, const char *path, rc_file_use use, bool by_loader);

/* `path` is "" for a save that did not go straight to a file. Of those, the last at each `place` is kept. */
void rc_file_log_save(rc_file_log *log, const char *path, uint64_t place, rc_file save);

/* Digests the files, and fills in the part's. */
void rc_file_log_finish(rc_file_log *log, rc_part *part);

#endif
