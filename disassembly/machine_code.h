/* Reads the machine code of one kernel with objdump or nvdisasm. The code is never run. */
#ifndef RC_DISASSEMBLY_MACHINE_CODE_H
#define RC_DISASSEMBLY_MACHINE_CODE_H

#include "diff/machine_code.h"

/* An rc_code_reader. Sets all of `facts`, from the site's own code and from that of each function that it
 * launched. They are `known` only if all of it could be read. */
void rc_machine_code_read(rc_run *run, const rc_site *site, rc_code_facts *facts);

/* Adds to `facts` what one function of a cubin or of a shared object holds. In a shared object that has no
 * such symbol, the function is Inductor's `kernel`. */
bool rc_machine_code_add(rc_code_facts *facts, const void *code, size_t size, const char *symbol,
                         rc_error *error);

#endif
