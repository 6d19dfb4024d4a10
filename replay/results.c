#include "replay/results.h"

#include "replay/description.h"
#include "trace/digest/digest.h"
#include "trace/plan.h"

#include <math.h>

static rc_dtype dtype_named(const char *name)
{
    for (rc_dtype dtype = 0; name && dtype < RC_COMPLEX32; dtype++)
        if (strcmp(rc_dtype_name(dtype), name) == 0)
            return dtype;
    return RC_BYTES;
}

/* Unless `like` is NULL, a file of another length counts as missing. */
static rc_values read_values(const char *folder, const char *name, size_t index, rc_dtype dtype,
                             const rc_values *like)
{
    rc_values values = {.dtype = dtype};
    rc_file_map(rc_path_format("%s/results/%s-%zu", folder, name, index).text, &values.file);
    values.count = values.file.size / rc_dtype_size(dtype);
    if (like && like->count != values.count)
        rc_file_unmap(&values.file);
    return values;
}

static uint64_t count_named(const cJSON *summary, const char *name)
{
    double number = cJSON_GetNumberValue(cJSON_GetObjectItem(summary, name));
    return number >= 1 && number < 0x1p53 ? (uint64_t)number : 0;
}

bool rc_results_read(const char *folder, rc_results *results, rc_error *error)
{
    char *failure = rc_file_text(rc_path_format("%s/" RC_PLAN_FAILURE, folder).text);
    cJSON *summary = rc_description_read(folder, "results/results.json", error);
    const char *reason = cJSON_GetStringValue(cJSON_GetObjectItem(summary, "no_reference"));
    *results = (rc_results){.repeats = count_named(summary, "repeats"),
                            .distinct = count_named(summary, "distinct"),
                            .no_reference = rc_string_copy(reason ? reason : "")};
    bool good = !failure && results->repeats && results->distinct;
    const cJSON *type, *types = cJSON_GetObjectItem(summary, "outputs");
    cJSON_ArrayForEach (type, types) {
        size_t index = results->outputs.count;
        rc_dtype dtype = dtype_named(cJSON_GetStringValue(type));
        rc_output output = {.first = read_values(folder, "result-0", index, dtype, NULL)};
        output.other = read_values(folder, "result-1", index, dtype, &output.first);
        output.eager = read_values(folder, "eager", index, dtype, &output.first);
        output.reference = read_values(folder, "reference", index, RC_FLOAT64, &output.first);
        output.is_exact = cJSON_IsTrue(cJSON_GetObjectItem(summary, "exact"));
        double sensitivity = cJSON_GetNumberValue(
            cJSON_GetArrayItem(cJSON_GetObjectItem(summary, "sensitivities"), (int)index));
        output.sensitivity = sensitivity > 0 ? sensitivity : 0;
        const char *launch =
            cJSON_GetStringValue(cJSON_GetArrayItem(cJSON_GetObjectItem(summary, "launches"), (int)index));
        output.launch = launch ? rc_string_copy(launch) : NULL;
        good = good && output.first.file.data;
        RC_PUSH(&results->outputs, output);
    }
    if (!good)
        rc_error_set(
            error, "%s",
            failure ? failure
                    : "no front end can run it: it is no PyTorch operator, and it launched no CUDA kernel");
    cJSON_Delete(summary);
    free(failure);
    return good;
}

void rc_results_clear(rc_results *results)
{
    for (size_t i = 0; i < results->outputs.count; i++) {
        rc_output *output = &results->outputs.items[i];
        rc_file_unmap(&output->first.file);
        rc_file_unmap(&output->other.file);
        rc_file_unmap(&output->reference.file);
        rc_file_unmap(&output->eager.file);
        free(output->launch);
    }
    free(results->outputs.items);
    free(results->no_reference);
    *results = (rc_results){0};
}

/* For floating-point types: the bits of precision, and the exponent of the smallest normal number. */
static const struct format {
    int precision, least_exponent;
    bool is_signed;
} formats[RC_DTYPE_COUNT] = {
    [RC_INT8] = {.is_signed = true},  [RC_INT16] = {.is_signed = true}, [RC_INT32] = {.is_signed = true},
    [RC_INT64] = {.is_signed = true}, [RC_FLOAT16] = {11, -14, true},   [RC_BFLOAT16] = {8, -126, true},
    [RC_FLOAT32] = {24, -126, true},  [RC_FLOAT64] = {53, -1022, true},
};

bool rc_values_are_numbers(const rc_values *values)
{
    return values->dtype != RC_BYTES &&
           (formats[values->dtype].precision || !rc_dtype_is_float(values->dtype));
}

static uint64_t bits_at(const rc_values *values, size_t index)
{
    uint64_t bits = 0;
    size_t size = rc_dtype_size(values->dtype);
    memcpy(&bits, values->file.data + index * size, size);
    return bits;
}

double rc_values_at(const rc_values *values, size_t index)
{
    const struct format *format = &formats[values->dtype];
    uint64_t bits = bits_at(values, index), sign = (uint64_t)1 << (8 * rc_dtype_size(values->dtype) - 1);
    if (!format->precision)
        return format->is_signed ? (double)(int64_t)((bits ^ sign) - sign) : (double)bits;
    uint64_t unit = (uint64_t)1 << (format->precision - 1), fraction = bits % unit;
    int exponent = (int)((bits & ~sign) / unit), infinite = (int)(sign / unit) - 1;
    double magnitude = exponent == infinite
                           ? (fraction ? NAN : INFINITY)
                           : ldexp((double)(fraction + (exponent ? unit : 0)),
                                   exponent - !!exponent + format->least_exponent - (format->precision - 1));
    return bits & sign ? -magnitude : magnitude;
}

uint64_t rc_values_digest(const rc_values *values)
{
    rc_view view;
    int64_t size = (int64_t)values->file.size;
    rc_view_init(&view, &(rc_tensor){.data = values->file.data, .rank = 1, .sizes = &size});
    return rc_digest_view(&view);
}

/* A finite number's position among the values of a type, counted from zero. */
static int64_t position(double value, const struct format *format)
{
    if (!format->precision)
        /* Clamped, since converting a double that int64_t cannot hold is undefined. */
        return (int64_t)fmax(fmin(value, 0x1p62), -0x1p62);
    int exponent =
        value == 0 || ilogb(value) < format->least_exponent ? format->least_exponent : ilogb(value);
    int64_t steps = ((int64_t)(exponent - format->least_exponent) << (format->precision - 1)) +
                    llrint(ldexp(fabs(value), format->precision - 1 - exponent));
    return value < 0 ? -steps : steps;
}

void rc_difference_add(rc_difference *difference, const rc_values *a, const rc_values *b)
{
    bool numbers = rc_values_are_numbers(a) && rc_values_are_numbers(b);
    const struct format *format =
        &formats[formats[a->dtype].precision < formats[b->dtype].precision ? a->dtype : b->dtype];
    difference->elements += a->count;
    for (size_t i = 0; i < a->count; i++) {
        if (a->dtype == b->dtype ? bits_at(a, i) == bits_at(b, i)
                                 : numbers && rc_values_at(a, i) == rc_values_at(b, i))
            continue;
        difference->differing++;
        double x = numbers ? rc_values_at(a, i) : NAN, y = numbers ? rc_values_at(b, i) : NAN;
        if (!isfinite(x) || !isfinite(y))
            continue;
        uint64_t ulp = (uint64_t)position(fmax(x, y), format) - (uint64_t)position(fmin(x, y), format);
        difference->measured = true;
        difference->max_ulp = ulp > difference->max_ulp ? ulp : difference->max_ulp;
        difference->max_absolute = fmax(difference->max_absolute, fabs(x - y));
    }
}
