/* What the driver says about memory. */
#include "cupti/operands/memory_map.h"
#include "cupti/probe/probe.h"

#include <sys/wait.h>
#include <unistd.h>

static bool is_kind(uint64_t address, rc_area_kind kind)
{
    rc_area area;
    return rc_area_ask_driver(address, &area) && area.kind == kind && area.access & 1;
}

static void probe_pointers(void)
{
    CUdeviceptr managed, pooled;
    rc_area area;
    void *pinned;
    RC_MUST(cuMemAllocHost, &pinned, 64);
    RC_MUST(cuMemAllocManaged, &managed, 64, CU_MEM_ATTACH_GLOBAL);
    RC_EXPECT(is_kind(rc_probe_new_number() + 3, RC_AREA_POOLED));
    RC_EXPECT(is_kind((uintptr_t)pinned, RC_AREA_PINNED));
    RC_EXPECT(is_kind(managed, RC_AREA_MANAGED));
    RC_EXPECT(!rc_area_ask_driver((uintptr_t)&area, &area) && !rc_area_ask_driver(12345, &area));
    RC_MUST(cuMemAllocAsync, &pooled, 64, NULL);
    RC_EXPECT(is_kind(pooled, RC_AREA_POOLED));
}

static void probe_holes(void)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle memory;
    CUdeviceptr base;
    rc_area area;
    size_t page;
    RC_MUST(cuMemGetAllocationGranularity, &page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    RC_MUST(cuMemAddressReserve, &base, 2 * page, 0, 0, 0);
    RC_MUST(cuMemCreate, &memory, page, &properties, 0);
    RC_MUST(cuMemMap, base, page, 0, memory, 0);
    RC_MUST(cuMemSetAccess, base, page, &access, 1);
    RC_EXPECT(is_kind(base + page - 1, RC_AREA_POOLED));
    RC_EXPECT(!rc_area_ask_driver(base + page, &area));
}

static void probe_reset(void)
{
    CUcontext context;
    unsigned long long before, after;
    RC_MUST(cuCtxGetCurrent, &context);
    RC_MUST(cuCtxGetId, context, &before);
    RC_MUST(cuDevicePrimaryCtxReset, 0);
    RC_MUST(cuDevicePrimaryCtxRetain, &context, 0);
    RC_MUST(cuCtxGetId, context, &after);
    RC_EXPECT(before != after);
}

static void probe_fork(void)
{
    CUdeviceptr x;
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(RC_ASK(cuMemAlloc, &x, 4) == CUDA_SUCCESS);
    RC_EXPECT(child > 0 && waitpid(child, &status, 0) == child &&
              !(WIFEXITED(status) && WEXITSTATUS(status)));
}

const rc_probe rc_memory_probes[] = {
    {"pointers", "The driver tells device, pinned, managed and other addresses apart", probe_pointers},
    {"holes", "A hole in a reserved range does not pass for memory", probe_holes},
    {"reset", "A context has a new id after a reset", probe_reset},
    {"fork", "A forked child cannot use CUDA, and so has nothing to record", probe_fork},
    {0},
};
