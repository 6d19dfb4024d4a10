/* The fatbins, kernels and variables that nvcc's start-up code registers. They are loaded on first use. */
#include "runtime.h"

#include <pthread.h>

struct binary {
    const void *image;
    _Atomic(CUlibrary) library;
};

struct symbol {
    struct binary *binary;
    const void *host;
    const char *name;
    bool managed; /* then host is where the variable's address belongs */
    struct symbol *next;
};

/* Only ever pushed to, so that readers need no lock. */
static _Atomic(struct symbol *) symbols;

static void add(void **handle, const void *host, const char *name, bool managed)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    struct symbol *symbol = sim_allocate(sizeof *symbol);
    pthread_mutex_lock(&mutex);
    *symbol = (struct symbol){(struct binary *)handle, host, name, managed, symbols};
    symbols = symbol;
    pthread_mutex_unlock(&mutex);
}

static CUresult load(struct binary *binary)
{
    static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    CUresult result = CUDA_SUCCESS;
    pthread_mutex_lock(&mutex);
    CUlibrary library = binary->library;
    if (!library)
        result = cuLibraryLoadData(&library, binary->image, NULL, NULL, 0, NULL, NULL, 0);
    binary->library = library;
    pthread_mutex_unlock(&mutex);
    return result;
}

static const struct symbol *find(const void *host)
{
    const struct symbol *symbol = symbols;
    while (symbol && symbol->host != host)
        symbol = symbol->next;
    return symbol;
}

CUresult sim_registry_kernel(const void *host, CUkernel *kernel)
{
    const struct symbol *symbol = find(host);
    if (!symbol)
        return (CUresult)cudaErrorInvalidDeviceFunction;
    SIM_TRY(load(symbol->binary));
    return cuLibraryGetKernel(kernel, symbol->binary->library, symbol->name);
}

CUresult sim_registry_variable(const void *host, CUdeviceptr *address, size_t *size)
{
    const struct symbol *symbol = find(host);
    if (!symbol)
        return (CUresult)cudaErrorInvalidSymbol;
    SIM_TRY(load(symbol->binary));
    return cuLibraryGetGlobal(address, size, symbol->binary->library, symbol->name);
}

SIM_EXPORT void **__cudaRegisterFatBinary(void *image)
{
    struct binary *binary = sim_allocate(sizeof *binary);
    binary->image = image;
    return (void **)binary;
}

SIM_EXPORT void __cudaRegisterFatBinaryEnd(void **handle)
{
    (void)handle;
}

SIM_EXPORT void __cudaUnregisterFatBinary(void **handle)
{
    (void)handle;
}

/* These three take further arguments, which say nothing that the PTX does not. */
SIM_EXPORT void __cudaRegisterFunction(void **handle, const char *host, char *device, const char *name)
{
    (void)device;
    add(handle, host, name, false);
}

SIM_EXPORT void __cudaRegisterVar(void **handle, char *host, char *device, const char *name)
{
    (void)device;
    add(handle, host, name, false);
}

SIM_EXPORT void __cudaRegisterManagedVar(void **handle, void **host, char *device, const char *name)
{
    (void)device;
    add(handle, host, name, true);
}

static CUresult bind_managed(const void *binary)
{
    for (const struct symbol *symbol = symbols; symbol; symbol = symbol->next)
        if (symbol->binary == binary && symbol->managed)
            SIM_TRY(sim_registry_variable(symbol->host, (CUdeviceptr *)symbol->host, NULL));
    return CUDA_SUCCESS;
}

SIM_EXPORT char __cudaInitModule(void **handle)
{
    return sim_runtime_dispatch(bind_managed, handle, SIM_CONTEXT, false) == cudaSuccess;
}
