/* The devices, which all have an H100's limits. */
#include "driver.h"

#define HAS(name) [CU_DEVICE_ATTRIBUTE_##name]
static const int attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
    HAS(MAX_THREADS_PER_BLOCK) = 1024,
    HAS(MAX_BLOCK_DIM_X) = 1024,
    HAS(MAX_BLOCK_DIM_Y) = 1024,
    HAS(MAX_BLOCK_DIM_Z) = 64,
    HAS(MAX_GRID_DIM_X) = INT32_MAX,
    HAS(MAX_GRID_DIM_Y) = 65535,
    HAS(MAX_GRID_DIM_Z) = 65535,
    HAS(MAX_SHARED_MEMORY_PER_BLOCK) = SIM_SHARED_LIMIT,
    HAS(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) = SIM_SHARED_OPT_IN_LIMIT,
    HAS(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) = 233472,
    HAS(TOTAL_CONSTANT_MEMORY) = 65536,
    HAS(WARP_SIZE) = 32,
    HAS(MAX_REGISTERS_PER_BLOCK) = 65536,
    HAS(MAX_REGISTERS_PER_MULTIPROCESSOR) = 65536,
    HAS(CLOCK_RATE) = 1980000,
    HAS(MEMORY_CLOCK_RATE) = 2619000,
    HAS(GLOBAL_MEMORY_BUS_WIDTH) = 5120,
    HAS(L2_CACHE_SIZE) = 50 << 20,
    HAS(MULTIPROCESSOR_COUNT) = SIM_MULTIPROCESSORS,
    HAS(MAX_THREADS_PER_MULTIPROCESSOR) = 2048,
    HAS(MAX_BLOCKS_PER_MULTIPROCESSOR) = 32,
    HAS(COMPUTE_CAPABILITY_MAJOR) = 9,
    HAS(CAN_MAP_HOST_MEMORY) = 1,
    HAS(CONCURRENT_KERNELS) = 1,
    HAS(UNIFIED_ADDRESSING) = 1,
    HAS(MANAGED_MEMORY) = 1,
    HAS(CONCURRENT_MANAGED_ACCESS) = 1,
    HAS(COOPERATIVE_LAUNCH) = 1,
    HAS(CLUSTER_LAUNCH) = 1,
    HAS(HOST_REGISTER_SUPPORTED) = 1,
    HAS(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) = 1,
    HAS(MEMORY_POOLS_SUPPORTED) = 1,
    HAS(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) = 1,
    HAS(STREAM_PRIORITIES_SUPPORTED) = 1,
    HAS(ASYNC_ENGINE_COUNT) = 3,
};

static int device_count(void)
{
    uint64_t count = sim_switch("SIM_DEVICES", 1);
    return count < SIM_MOST_DEVICES ? (int)count : SIM_MOST_DEVICES;
}

CUresult sim_device_check(int device)
{
    return device >= 0 && device < device_count() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

SIM_API(cuDeviceGetCount, SIM_PLAIN)
{
    return SIM_ANSWER(call->count, device_count());
}

SIM_API(cuDeviceGet, SIM_PLAIN)
{
    SIM_TRY(sim_device_check(call->ordinal));
    return SIM_ANSWER(call->device, call->ordinal);
}

SIM_API(cuDeviceGetName, SIM_PLAIN)
{
    SIM_TRY(sim_device_check(call->dev));
    SIM_REQUIRE(call->name && call->len > 0, INVALID_VALUE);
    snprintf(call->name, call->len, "Simulated sm_90");
    return CUDA_SUCCESS;
}

SIM_API(cuDeviceGetUuid_v2, SIM_PLAIN)
{
    SIM_TRY(sim_device_check(call->dev));
    return SIM_ANSWER(call->uuid, ((CUuuid){{'s', 'i', 'm', (char)call->dev}}));
}

SIM_API(cuDeviceTotalMem_v2, SIM_PLAIN)
{
    SIM_TRY(sim_device_check(call->dev));
    return SIM_ANSWER(call->bytes, sim_device_bytes());
}

SIM_API(cuDeviceGetAttribute, SIM_PLAIN)
{
    SIM_TRY(sim_device_check(call->dev));
    SIM_REQUIRE(call->attrib > 0 && call->attrib < CU_DEVICE_ATTRIBUTE_MAX, INVALID_VALUE);
    if (call->attrib == CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)
        return SIM_ANSWER(call->pi, sim_switch("SIM_CLAIMS_PAGEABLE", 0) != 0);
    return SIM_ANSWER(call->pi, call->attrib == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? call->dev + 1
                                                                               : attributes[call->attrib]);
}

SIM_API(cuDeviceCanAccessPeer, SIM_PLAIN)
{
    SIM_TRY(sim_device_check(call->dev));
    SIM_TRY(sim_device_check(call->peerDev));
    return SIM_ANSWER(call->canAccessPeer, call->dev != call->peerDev);
}
