/* What a cluster's launcher says about this collector's position in a job. */
#ifndef RC_COLLECT_LAUNCHER_H
#define RC_COLLECT_LAUNCHER_H

/* A name that no other collector of the job has, or NULL outside a launcher. It is not to be freed. */
const char *rc_launcher_part(char *const *command);

/* The same for all collectors of one attempt at a job, or "" if that is unknown. For free(). */
char *rc_launcher_job(void);

#endif
