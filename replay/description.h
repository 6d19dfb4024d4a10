/* The JSON files of a capture, which may have come from someone else. */
#ifndef RC_REPLAY_DESCRIPTION_H
#define RC_REPLAY_DESCRIPTION_H

#include "base/error.h"

#include <cjson/cJSON.h>

/* NULL if the file is missing, malformed or past a limit. The error is a clause. */
cJSON *rc_description_read(const char *folder, const char *name, rc_error *error);

/* "" if the member is absent or no string. */
const char *rc_description_text(const cJSON *object, const char *name);

#endif
