#ifndef RC_DISASSEMBLY_INSTRUCTIONS_H
#define RC_DISASSEMBLY_INSTRUCTIONS_H

#include "diff/listing/listing.h"

/* Lists the instructions that rc_machine_code_read counts. Two count as the same if their names are, whatever
 * their registers and addresses. Multiply-adds, float atomics and those of lower precision are notable. */
rc_instruction_lister rc_instructions_list;

#endif
