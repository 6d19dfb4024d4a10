/* Follows the program's allocations, and declares them to the guest. */
#ifndef RC_HOOKS_MEMORY_H
#define RC_HOOKS_MEMORY_H

#include <cuda.h>

/* Does nothing if the variable is known. */
void rc_memory_add_variable(CUdeviceptr address, size_t size, CUcontext context);

/* Before a module is unloaded. Which variables are its own cannot be told, so all go, and those that are
 * still alive are found again. */
void rc_memory_remove_variables(void);

/* Calls no driver function. */
void rc_memory_end_context(CUcontext context);

#endif
