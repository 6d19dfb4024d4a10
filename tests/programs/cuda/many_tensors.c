/* many_tensors host|device: marks steps whose state has more tensors than one digest launch takes, and enough
 * of them to go round the arena. The values are the same wherever they are kept. */
#include <cuda.h>
#include <reprocheck.h>
#include <stdio.h>
#include <string.h>

enum {
    TENSORS = 5200,
    STEPS = 2
};

int main(int count, char **arguments)
{
    static uint64_t values[2 * TENSORS];
    static char names[TENSORS][8];
    static rc_tensor state[TENSORS];
    const int64_t size = 2;
    bool on_device = count > 1 && strcmp(arguments[1], "device") == 0;
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        values[i] = i * i;

    CUcontext context;
    CUdeviceptr copy;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
        cuMemAlloc(&copy, sizeof values) || cuMemcpyHtoD(copy, values, sizeof values) ||
        cuCtxSetCurrent(NULL))
        return 1;
    for (int step = 0; step < STEPS; step++) {
        for (size_t i = 0; i < TENSORS; i++) {
            snprintf(names[i], sizeof *names, "%u", (uint16_t)i);
            state[i] = (rc_tensor){.name = names[i],
                                   .data = (on_device ? (const uint64_t *)copy : values) + i + step,
                                   .dtype = RC_UINT64,
                                   .rank = 1,
                                   .sizes = &size,
                                   .device = on_device ? RC_CUDA(0) : RC_HOST};
        }
        rc_step_mark("optimizer", 1, state, TENSORS, NULL);
    }
    return 0;
}
