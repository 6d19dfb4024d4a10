/* The source lines that an origin quotes of a kernel. */
#ifndef RC_CAUSES_SOURCES_H
#define RC_CAUSES_SOURCES_H

#include "diff/finding.h"

/* Adds the site's lines as far as there is room, or only the first that is the user's own. */
void rc_sources_add(rc_origin *origin, const rc_site *site, bool only_first_of_users);

#endif
