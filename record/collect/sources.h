/* The text of source lines, read while the program runs, so that a run still shows it after an edit. */
#ifndef RC_COLLECT_SOURCES_H
#define RC_COLLECT_SOURCES_H

#include "trace/map.h"

/* All zero is empty. */
typedef struct rc_sources {
    rc_map files;
} rc_sources;

/* Without its indentation; "" if it cannot be read. Valid until rc_sources_clear. */
const char *rc_sources_line(rc_sources *sources, const char *file, uint32_t number);
void rc_sources_clear(rc_sources *sources);

#endif
