#ifndef RC_DISASSEMBLY_SASS_H
#define RC_DISASSEMBLY_SASS_H

#include "diff/machine_code.h"

/* Adds to `facts` the instructions in a listing by `nvdisasm -c -gi`, which it cuts into pieces. */
void rc_sass_count(char *listing, rc_code_facts *facts);

#endif
