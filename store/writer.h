/* Writes one part of a run. Nothing is on disk until a commit, and each commit leaves a readable part. */
#ifndef RC_STORE_WRITER_H
#define RC_STORE_WRITER_H

#include "base/error.h"
#include "store/manifest.h"
#include "trace/event.h"
#include "trace/site.h"

typedef struct rc_writer rc_writer;

/* `run` is a folder from rc_folder_join. */
rc_writer *rc_writer_create(const char *run, const char *part, rc_error *error);
void rc_writer_close(rc_writer *writer);

/* The caller fills in both manifests, except for the format and the counts of what is added below. */
rc_part *rc_writer_part(rc_writer *writer);
rc_process *rc_writer_process(rc_writer *writer, uint32_t process);

/* As rc_writer_process, for a caller that changes nothing. */
const rc_process *rc_writer_peek(const rc_writer *writer, uint32_t process);

/* All zero until the process has taken a step. */
const rc_step *rc_writer_last_step(const rc_writer *writer, uint32_t process);

uint32_t rc_writer_add_process(rc_writer *writer);

/* Nothing more will be added to it, so its buffers can go. */
void rc_writer_end_process(rc_writer *writer, uint32_t process);

uint32_t rc_writer_add_site(rc_writer *writer, const rc_site *site);
void rc_writer_add_code(rc_writer *writer, uint64_t identity, const void *code, size_t size);
void rc_writer_add_event(rc_writer *writer, uint32_t process, const rc_event *event);
void rc_writer_add_step(rc_writer *writer, uint32_t process, const rc_step *step);
void rc_writer_add_outcome(rc_writer *writer, uint32_t process, const rc_outcome *outcome);
void rc_writer_add_action(rc_writer *writer, uint32_t process, const rc_action *action);
void rc_writer_add_step_time(rc_writer *writer, uint32_t process, const rc_bytes *encoding);

/* Whether so much waits in memory that a commit is due. */
bool rc_writer_is_full(const rc_writer *writer);

/* After a failure the part stays as the last good commit left it, and later commits fail too. */
bool rc_writer_commit(rc_writer *writer, rc_error *error);

#endif
