/* Calls that the headers of CUDA 13.0 lack, so that generate.py cannot export them. */
#include "driver.h"

typedef struct copy_params {
    CUdeviceptr to, from;
    size_t size;
    const void *attributes;
    CUstream stream;
} copy_params;

CUresult sim_cuMemcpyAsync(const cuMemcpyAsync_params *call);

static CUresult run_copy(const void *parameters)
{
    const copy_params *call = parameters;
    return sim_cuMemcpyAsync(&(cuMemcpyAsync_params){call->to, call->from, call->size, call->stream});
}

#define LATER_COPY(name, number)                                                                             \
    static const struct sim_entry row_##name = {.symbol = #name,                                             \
                                                .base_name = #name,                                          \
                                                .run = run_copy,                                             \
                                                .call_size = sizeof(copy_params),                            \
                                                .id = (number)};                                             \
    SIM_EXPORT CUresult entry_##name(CUdeviceptr to, CUdeviceptr from, size_t size, const void *attributes,  \
                                     CUstream stream) __asm__(#name);                                        \
    CUresult entry_##name(CUdeviceptr to, CUdeviceptr from, size_t size, const void *attributes,             \
                          CUstream stream)                                                                   \
    {                                                                                                        \
        return sim_dispatch(&row_##name, &(copy_params){to, from, size, attributes, stream});                \
    }

LATER_COPY(cuMemcpyWithAttributesAsync, 837) /* CUDA 13.2 */
LATER_COPY(cuMemcpyOfALaterDriver, 1000)     /* made up, for a call that the recorder cannot know */

const struct sim_entry *const sim_later_entries[] = {&row_cuMemcpyWithAttributesAsync,
                                                     &row_cuMemcpyOfALaterDriver, NULL};
