#include "cupti/operands/arguments.h"

#include <math.h>
#include <stdio.h>

enum {
    WORD = sizeof(uint64_t),
    EXTRA_LIMIT = 16 /* entries of `extra` to read, in case it lacks CU_LAUNCH_PARAM_END */
};

typedef struct arguments {
    void *const *values;
    const uint8_t *packed;
    size_t packed_size;
} arguments;

static void unpack(arguments *given, void *const *extra)
{
    for (size_t i = 0; extra && i < EXTRA_LIMIT && extra[i] != CU_LAUNCH_PARAM_END; i += 2) {
        if (extra[i] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            given->packed = extra[i + 1];
        else if (extra[i] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[i + 1])
            given->packed_size = *(const size_t *)extra[i + 1];
    }
}

/* A packed buffer may end before the parameters do. */
static rc_cursor bytes_of(const arguments *given, const rc_parameter *parameter, size_t index)
{
    if (given->values)
        return (rc_cursor){.at = given->values[index], .left = given->values[index] ? parameter->size : 0};
    if (!given->packed || parameter->offset >= given->packed_size)
        return (rc_cursor){0};
    size_t left = given->packed_size - parameter->offset;
    return (rc_cursor){.at = given->packed + parameter->offset,
                       .left = left < parameter->size ? left : parameter->size};
}

rc_cursor rc_arguments_bytes(const rc_function *function, void *const *values, void *const *extra,
                             size_t index)
{
    arguments given = {.values = values};
    unpack(&given, extra);
    return bytes_of(&given, &function->parameters[index], index);
}

/* Mappings lie above 4 GiB, and below 2^48 unless a program asks for more. Few numbers do. */
static bool could_be_address(uint64_t word)
{
    return word >> 32 && !(word >> 48);
}

/* An ordinary integer's bits make a float that is far smaller or larger than a kernel's factors are. */
static bool could_be_float(double value)
{
    return fabs(value) > 1e-20 && fabs(value) < 1e20;
}

static void add_scalar(rc_argument_scalars *scalars, size_t index, rc_parameter_type type, rc_cursor bytes)
{
    uint64_t word = 0;
    float single;
    double real;
    size_t size = bytes.left;
    if (!size || size > WORD || size & (size - 1) || type == RC_PARAMETER_OTHER)
        return;
    memcpy(&word, bytes.at, size);
    memcpy(&single, &word, sizeof single);
    memcpy(&real, &word, sizeof real);
    real = size == sizeof single ? single : real;
    if (type != RC_PARAMETER_REAL && could_be_address(word))
        return;

    if ((scalars->has_more = scalars->count == RC_ARGUMENT_SCALAR_LIMIT))
        return;

    rc_scalar *scalar = &scalars->list[scalars->count];
    char *name = scalars->names[scalars->count++];
    unsigned unused_bits = 64 - 8 * size;
    snprintf(name, sizeof *scalars->names, "argument %u", (unsigned)index);
    if (type == RC_PARAMETER_REAL ||
        (type == RC_PARAMETER_UNKNOWN && size >= sizeof single && could_be_float(real)))
        *scalar = (rc_scalar){name, RC_SCALAR_REAL, {.real = real}};
    else if (type == RC_PARAMETER_UNSIGNED)
        *scalar = (rc_scalar){name, RC_SCALAR_INTEGER, {.integer = (int64_t)word}};
    else
        *scalar =
            (rc_scalar){name, RC_SCALAR_INTEGER, {.integer = (int64_t)(word << unused_bits) >> unused_bits}};
}

static bool add_pointer(rc_operands *operands, size_t index, rc_parameter_type type, rc_cursor bytes)
{
    rc_pointer pointer = {.address = bytes.left == WORD ? rc_cursor_word(&bytes) : 0};
    if (!pointer.address)
        return false;
    snprintf(pointer.name, sizeof pointer.name, "argument %zu", index);
    if (rc_operands_add(operands, &pointer))
        return true;
    if (could_be_address(pointer.address) && (type == RC_PARAMETER_UNKNOWN || type == RC_PARAMETER_OTHER))
        rc_bytes_put_word(&operands->strays, pointer.address);
    return false;
}

/* A tensor map is such a struct too, with its base address in its first word. */
static void add_pointers_inside(rc_operands *operands, size_t index, uint32_t offset, rc_cursor bytes)
{
    size_t size = bytes.left;
    if (size <= WORD)
        return;
    rc_cursor_take(&bytes, -offset % WORD);
    while (bytes.left >= WORD) {
        size_t at = size - bytes.left;
        rc_pointer pointer = {.address = rc_cursor_word(&bytes), .doubtful = true};
        if (!rc_word_could_point(pointer.address))
            continue;
        snprintf(pointer.name, sizeof pointer.name, "argument %zu, byte %zu", index, at);
        rc_operands_add(operands, &pointer);
    }
}

bool rc_arguments_read(const rc_function *function, void *const *values, void *const *extra,
                       rc_operands *operands, rc_argument_scalars *scalars)
{
    arguments given = {.values = values};
    unpack(&given, extra);
    if (!values && !given.packed)
        return function->has_layout && !function->parameter_count;
    if (!function->has_layout) {
        if (given.packed)
            add_pointers_inside(operands, 0, 0, (rc_cursor){.at = given.packed, .left = given.packed_size});
        return given.packed != NULL;
    }
    /* Plain pointers come first, so that a stale copy inside a struct never gives a buffer its name. */
    for (size_t i = 0; i < function->parameter_count; i++) {
        rc_cursor bytes = bytes_of(&given, &function->parameters[i], i);
        if (!add_pointer(operands, i, function->parameters[i].type, bytes) &&
            bytes.left == function->parameters[i].size)
            add_scalar(scalars, i, function->parameters[i].type, bytes);
    }
    for (size_t i = 0; i < function->parameter_count; i++)
        add_pointers_inside(operands, i, function->parameters[i].offset,
                            bytes_of(&given, &function->parameters[i], i));
    return true;
}

void rc_arguments_add_variables(const rc_function *function, rc_operands *operands)
{
    operands->incomplete |= function->has_more_variables;
    for (size_t i = 0; i < function->variable_count; i++) {
        rc_pointer pointer = {.address = function->variables[i].address};
        snprintf(pointer.name, sizeof pointer.name, "%s", function->variables[i].name);
        rc_operands_add(operands, &pointer);
    }
}
