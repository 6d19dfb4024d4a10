/* The cubins that are loaded. CUPTI shows each once, without saying which handle stands for it, so it is
 * bound to the handle of the call during which it arrived. Nothing here calls the driver. */
#ifndef RC_CUPTI_MODULES_H
#define RC_CUPTI_MODULES_H

#include "base/elf.h"

void rc_modules_add(uint32_t id, const void *cubin, size_t size);
void rc_modules_remove(uint32_t id);

/* Binds those that arrived during this thread's current call. */
void rc_modules_bind(const void *owner);

/* Shows `visit` the cubin that defines a function, if there is no doubt which one that is. Returns whether it
 * did. If `code` is not NULL, the cubin is kept in the run, and its identity is stored there. */
bool rc_modules_visit(const char *symbol, const void *owner, uint64_t *code,
                      void (*visit)(const rc_elf *cubin, void *context), void *context);

#endif
