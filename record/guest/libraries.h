#ifndef RC_GUEST_LIBRARIES_H
#define RC_GUEST_LIBRARIES_H

/* Sets a fact with the build id of each loaded library that does arithmetic. */
void rc_libraries_note(void);

#endif
