#ifndef RC_DISASSEMBLY_HOST_CODE_H
#define RC_DISASSEMBLY_HOST_CODE_H

#include "diff/machine_code.h"

/* Adds to `facts` the instructions of the function `entry` and of those that it uses, its OpenMP bodies
 * among them. `listing` is by `objdump -d --no-show-raw-insn`, and is cut into pieces. `machine` is
 * EM_X86_64 or EM_AARCH64. */
void rc_host_code_count(char *listing, unsigned machine, const char *entry, rc_code_facts *facts);

#endif
