#ifndef RC_VERDICT_PARTS_H
#define RC_VERDICT_PARTS_H

#include "diff/differ.h"

/* Parts are files that people gather by hand. Raises a doubt where one seems to be missing or to have come
 * from the other run, since either can hide a difference. */
void rc_parts_compare(rc_differ *differ);

#endif
