#include "cupti/signature.h"

#include <stdlib.h>

/* Linked in, since loading a libstdc++ of our choice could keep the program from loading its own. */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

enum {
    PARAMETER_LIMIT = 32768,        /* bytes: CUDA allows a kernel just under this */
    FORMAT_SIZED = 4,               /* EIFMT_SVAL: the header is followed by `size` bytes */
    ATTRIBUTE_PARAMETER = 0x17,     /* EIATTR_KPARAM_INFO */
    ATTRIBUTE_BIG_PARAMETER = 0x45, /* EIATTR_KPARAM_INFO_V2 */
    SIZE_SHIFT = 18                 /* where EIATTR_KPARAM_INFO keeps a parameter's size */
};

static const struct {
    const char *name;
    rc_parameter_type type;
} types[] = {
    {"bool", RC_PARAMETER_UNSIGNED},
    {"char", RC_PARAMETER_SIGNED},
    {"signed char", RC_PARAMETER_SIGNED},
    {"short", RC_PARAMETER_SIGNED},
    {"int", RC_PARAMETER_SIGNED},
    {"long", RC_PARAMETER_SIGNED},
    {"long long", RC_PARAMETER_SIGNED},
    {"unsigned char", RC_PARAMETER_UNSIGNED},
    {"unsigned short", RC_PARAMETER_UNSIGNED},
    {"unsigned int", RC_PARAMETER_UNSIGNED},
    {"unsigned long", RC_PARAMETER_UNSIGNED},
    {"unsigned long long", RC_PARAMETER_UNSIGNED},
    {"__half", RC_PARAMETER_UNSIGNED},
    {"__nv_bfloat16", RC_PARAMETER_UNSIGNED},
    {"float", RC_PARAMETER_REAL},
    {"double", RC_PARAMETER_REAL},
};

char *rc_signature_demangle(const char *symbol)
{
    static const char result_type[] = "void ";
    int status;
    char *name = strncmp(symbol, "_Z", 2) == 0 ? __cxa_demangle(symbol, NULL, NULL, &status) : NULL;
    if (!name)
        return strdup(symbol);
    if (strncmp(name, result_type, strlen(result_type)) == 0)
        memmove(name, name + strlen(result_type), strlen(name) - strlen(result_type) + 1);
    return name;
}

static rc_parameter_type type_named(const char *name, size_t length)
{
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strlen(types[i].name) == length && strncmp(types[i].name, name, length) == 0)
            return types[i].type;
    return RC_PARAMETER_OTHER;
}

static rc_dtype pointee_named(const char *name, size_t length)
{
    static const struct {
        const char *name;
        rc_dtype dtype;
    } pointers[] = {{"float*", RC_FLOAT32},  {"float2*", RC_FLOAT32},      {"float4*", RC_FLOAT32},
                    {"double*", RC_FLOAT64}, {"__half*", RC_FLOAT16},      {"__nv_bfloat16*", RC_BFLOAT16},
                    {"int*", RC_INT32},      {"unsigned int*", RC_UINT32}, {"long*", RC_INT64},
                    {"long long*", RC_INT64}};
    for (size_t i = 0; i < sizeof pointers / sizeof *pointers; i++)
        if (strlen(pointers[i].name) == length && strncmp(pointers[i].name, name, length) == 0)
            return pointers[i].dtype;
    return RC_BYTES;
}

/* Reads backwards, since the parameter list ends the name and anything may come before it. */
void rc_signature_read_types(const char *name, rc_parameter *parameters, size_t count)
{
    size_t end = strlen(name), left = count;
    if (!end || name[--end] != ')')
        return;
    bool closed = false;
    for (size_t at = end, depth = 0; left && !closed && at--;) {
        if (!depth && (name[at] == ',' || name[at] == '(')) {
            closed = name[at] == '(';
            size_t start = at + (closed ? 1 : 2);
            parameters[--left].type = type_named(name + start, end - start);
            parameters[left].pointee = pointee_named(name + start, end - start);
            end = at;
        } else if (strchr(")>]}", name[at])) {
            depth++;
        } else if (depth && strchr("(<[{", name[at])) {
            depth--;
        }
    }
    for (size_t i = 0; (left || !closed) && i < count; i++)
        parameters[i] =
            (rc_parameter){parameters[i].offset, parameters[i].size, RC_PARAMETER_OTHER, RC_BYTES};
}

bool rc_signature_read_layout(const rc_elf *cubin, const char *symbol, rc_bytes *parameters)
{
    rc_cursor in = rc_elf_section(cubin, ".nv.info.", symbol);
    bool stated = in.left > 0;
    while (in.left) {
        struct {
            uint8_t format, attribute;
            uint16_t size;
        } header;
        struct {
            uint32_t index;
            uint16_t ordinal, offset;
            uint32_t bits;
        } entry;
        rc_cursor_read(&in, &header, sizeof header);
        const void *value = header.format == FORMAT_SIZED ? rc_cursor_take(&in, header.size) : NULL;
        if (!value || header.size != sizeof entry ||
            (header.attribute != ATTRIBUTE_PARAMETER && header.attribute != ATTRIBUTE_BIG_PARAMETER))
            continue;
        memcpy(&entry, value, sizeof entry);
        while (parameters->size / sizeof(rc_parameter) <= entry.ordinal && !parameters->failed)
            rc_bytes_put(parameters, &(rc_parameter){0}, sizeof(rc_parameter));
        uint32_t size =
            header.attribute == ATTRIBUTE_PARAMETER ? entry.bits >> SIZE_SHIFT : (uint16_t)entry.bits;
        if (parameters->failed || entry.offset + size > PARAMETER_LIMIT)
            return false;
        ((rc_parameter *)parameters->data)[entry.ordinal] =
            (rc_parameter){entry.offset, size, RC_PARAMETER_UNKNOWN, RC_BYTES};
    }
    return stated && !in.failed;
}
