/* What can be learnt about a kernel from its symbol and its cubin. */
#ifndef RC_CUPTI_SIGNATURE_H
#define RC_CUPTI_SIGNATURE_H

#include "base/elf.h"
#include "record/guest/reprocheck.h"

typedef enum rc_parameter_type {
    RC_PARAMETER_UNKNOWN, /* the symbol has no types, as with extern "C" and Triton */
    RC_PARAMETER_SIGNED,
    RC_PARAMETER_UNSIGNED,
    RC_PARAMETER_REAL,
    RC_PARAMETER_OTHER /* a pointer, or a struct, which may have padding */
} rc_parameter_type;

typedef struct rc_parameter {
    uint32_t offset, size, type;
    uint32_t pointee; /* the rc_dtype that it points to, if its type says; else RC_BYTES */
} rc_parameter;

/* The demangled name without a return type, for free(). NULL if memory ran out. */
char *rc_signature_demangle(const char *symbol);

/* Sets each parameter's type from a demangled name, if that lists as many. */
void rc_signature_read_types(const char *name, rc_parameter *parameters, size_t count);

/* Appends the offsets and sizes that the cubin states, for drivers that cannot be asked. False if it does
 * not state them. */
bool rc_signature_read_layout(const rc_elf *cubin, const char *symbol, rc_bytes *parameters);

#endif
