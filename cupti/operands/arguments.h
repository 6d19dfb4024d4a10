/* Finds buffers and numbers in a launch's arguments. The raw bytes are never recorded: they hold addresses,
 * and padding with whatever was on the stack. */
#ifndef RC_OPERANDS_ARGUMENTS_H
#define RC_OPERANDS_ARGUMENTS_H

#include "cupti/functions.h"
#include "cupti/operands/operands.h"

enum {
    RC_ARGUMENT_SCALAR_LIMIT = 64 /* of one launch, which bounds its event; later ones are not recorded */
};

typedef struct rc_argument_scalars {
    rc_scalar list[RC_ARGUMENT_SCALAR_LIMIT];
    char names[RC_ARGUMENT_SCALAR_LIMIT][24];
    size_t count;
    bool has_more;
} rc_argument_scalars;

/* `values` and `extra` are as for cuLaunchKernel. False if they cannot be read. */
bool rc_arguments_read(const rc_function *function, void *const *values, void *const *extra,
                       rc_operands *operands, rc_argument_scalars *scalars);

/* The bytes of one parameter of a function whose layout is known. They may be fewer than its size. */
rc_cursor rc_arguments_bytes(const rc_function *function, void *const *values, void *const *extra,
                             size_t index);

/* Adds the variables of the function's module. */
void rc_arguments_add_variables(const rc_function *function, rc_operands *operands);

#endif
