/* What a launch's handle stands for. It may be a CUfunction or a CUkernel. */
#ifndef RC_CUPTI_FUNCTIONS_H
#define RC_CUPTI_FUNCTIONS_H

#include "cupti/hooks/hooks.h"
#include "cupti/signature.h"

typedef struct rc_variable {
    const char *name;
    uint64_t address;
} rc_variable;

/* Everything that it points to lasts until the process ends. */
typedef struct rc_function {
    CUfunction handle;
    CUcontext context;
    const void *owner; /* its module or library, or else its handle */
    const char *symbol, *name;
    uint64_t code;
    const rc_parameter *parameters;
    const rc_variable *variables; /* of its module */
    size_t parameter_count, variable_count;
    bool has_more_variables; /* than are listed */
    bool is_kernel;          /* the handle is a CUkernel */
    bool has_layout;         /* the parameters are known */
    bool has_variables;      /* they have been looked for */
    bool settled;            /* it has been launched, so its code is loaded, and has been looked for */
} rc_function;

/* At a launch's entry. `symbol` may be NULL. With `operands`, also finds what the launch can use. */
rc_function rc_function_find(CUfunction handle, CUcontext context, const char *symbol, bool operands);

/* At the exit of a launch that succeeded: finds the code, and keeps it in the run. */
void rc_function_settle(rc_function *function, bool operands);

/* Whether it is one of NCCL's kernels. */
static inline bool rc_function_is_collective(const rc_function *function)
{
    return strncmp(function->name, "nccl", strlen("nccl")) == 0;
}

/* Handles may be used again after an unload. Calls no driver function. */
void rc_functions_forget(void);

#endif
