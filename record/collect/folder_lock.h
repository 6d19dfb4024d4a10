/* Takes a run's folder for one collector, among others that may want it at the same moment. */
#ifndef RC_COLLECT_FOLDER_LOCK_H
#define RC_COLLECT_FOLDER_LOCK_H

#include "record/collect/options.h"

/* Makes the part, has `describe` fill in its manifest, and commits that. A failure leaves no empty run. */
rc_writer *rc_folder_lock_and_create(const rc_collect_options *options,
                                     void (*describe)(rc_part *part, void *context), void *context,
                                     rc_error *error);

#endif
