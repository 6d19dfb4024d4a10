/* The private folder in which guests make their rings. It goes when its collector does, however that ends. */
#ifndef RC_COLLECT_RING_FOLDER_H
#define RC_COLLECT_RING_FOLDER_H

#include "base/error.h"

typedef struct rc_ring_folder rc_ring_folder;

/* In shared memory, if that has room. */
rc_ring_folder *rc_ring_folder_make(rc_error *error);
const char *rc_ring_folder_path(const rc_ring_folder *folder);
void rc_ring_folder_remove(rc_ring_folder *folder);

/* If this process is itself being recorded, tells that collector that it will miss a command. */
void rc_ring_folder_tell_outer(void);

#endif
