/* Finds the files that native code or a shell wrote, which no front end reports. */
#ifndef RC_COLLECT_FOLDER_SCAN_H
#define RC_COLLECT_FOLDER_SCAN_H

#include <time.h>

/* Visits the files in and below `folder` that changed from `start` on, the shallowest first, for a limited
 * time. It leaves out hidden entries, runs, Python environments, and this process's own output. */
void rc_folder_scan(const char *folder, struct timespec start, void (*visit)(void *context, const char *path),
                    void *context);

#endif
