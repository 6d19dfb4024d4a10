/* The inside of the simulated libcudart. It uses only libcuda's public entry points, so callbacks fire.
 * The two libraries number their errors alike, so a driver's result passes through unchanged. */
#ifndef SIM_RUNTIME_H
#define SIM_RUNTIME_H

#include "support.h"

#include <cupti.h>

/* Implements a call. generate.py finds these lines, and exports the symbol and its per-thread twin. */
#define SIM_RUNTIME_API(name, needs) CUresult sim_##name(const name##_params *call __attribute__((unused)))
typedef void cudaDeviceSynchronize_v3020_params, cudaDeviceReset_v3020_params;

enum sim_needs {
    SIM_NOTHING,
    SIM_DRIVER,
    SIM_CONTEXT
};

#define SIM_TRY(expression)                                                                                  \
    do {                                                                                                     \
        CUresult failure = (expression);                                                                     \
        if (failure != CUDA_SUCCESS)                                                                         \
            return failure;                                                                                  \
    } while (0)

/* The driver's function, or its per-thread twin when the program called the runtime's. */
#define SIM_TWIN(name, twin)                                                                                 \
    __extension__({                                                                                          \
        extern __typeof__(name)(twin);                                                                       \
        sim_runtime_per_thread ? (twin) : (name);                                                            \
    })
#define PTSZ(name) SIM_TWIN(name, name##_ptsz)
#define PTDS(name) SIM_TWIN(name, name##_ptds)

extern _Thread_local bool sim_runtime_per_thread;

/* Initialises what the call needs, runs it, and keeps its error for cudaGetLastError. */
cudaError_t sim_runtime_dispatch(CUresult (*run)(const void *), const void *call, enum sim_needs needs,
                                 bool per_thread);

/* A device's primary context, retained on first use. */
CUresult sim_runtime_primary(int device, CUcontext *context);

/* The driver's objects for what nvcc registered under a host address. */
CUresult sim_registry_kernel(const void *host, CUkernel *kernel);
CUresult sim_registry_variable(const void *host, CUdeviceptr *address, size_t *size);

#endif
