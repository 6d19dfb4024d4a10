/* Allocations, copies, and the accesses that must fail. */
#include "fixture.h"

enum {
    GRANULE = 2 << 20
};

static CUdeviceptr allocate(size_t size)
{
    CUdeviceptr address;
    OK(cuMemAlloc(&address, size));
    return address;
}

/* The launch succeeds; the error comes when it runs, and stays. */
static void expect_fault(const char *kernel, CUdeviceptr address, CUresult error)
{
    OK(launch(kernel, NULL, address, 0));
    CHECK(cuCtxSynchronize() == error && cuMemAlloc(&address, 1) == error);
}

static void host_read(void)
{
    printf("%d\n", *(volatile int *)allocate(4));
}

static void garbage(void)
{
    unsigned long long first, second;
    OK(cuMemcpyDtoH(&first, allocate(8), 8));
    OK(cuMemcpyDtoH(&second, allocate(8), 8));
    CHECK(first && first != second);
    printf("%llx\n", first);
}

static void overrun(void)
{
    expect_fault("get", allocate(7) + 4, CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void misaligned(void)
{
    expect_fault("get", allocate(8) + 2, CUDA_ERROR_MISALIGNED_ADDRESS);
}

static void pageable(void)
{
    static unsigned ordinary;
    expect_fault("get", (CUdeviceptr)&ordinary, CUDA_ERROR_ILLEGAL_ADDRESS);
}

/* Reserves three granules and maps the first two. */
static CUdeviceptr map(CUmemAccess_flags access)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUdeviceptr base;
    OK(cuMemAddressReserve(&base, 3 * GRANULE, 0, 0, 0));
    for (int index = 0; index < 2; index++) {
        CUmemGenericAllocationHandle handle;
        OK(cuMemCreate(&handle, GRANULE, &properties, 0));
        OK(cuMemMap(base + index * GRANULE, GRANULE, 0, handle, 0));
        OK(cuMemRelease(handle));
    }
    if (access)
        OK(cuMemSetAccess(base, 2 * GRANULE, &(CUmemAccessDesc){properties.location, access}, 1));
    return base;
}

static void hole(void)
{
    expect_fault("get", map(CU_MEM_ACCESS_FLAGS_PROT_READWRITE) + 2 * GRANULE, CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void inaccessible(void)
{
    expect_fault("get", map(CU_MEM_ACCESS_FLAGS_PROT_NONE), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void read_only(void)
{
    expect_fault("put", map(CU_MEM_ACCESS_FLAGS_PROT_READ), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void unmapped_early(void)
{
    CUdeviceptr base = map(CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    OK(launch("get", NULL, base, 0));
    OK(cuMemUnmap(base, GRANULE));
    FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

static void pool(void)
{
    CUdeviceptr first, second;
    OK(cuMemAllocAsync(&first, 4, NULL));
    OK(cuMemFreeAsync(first, NULL));
    OK(cuMemAllocAsync(&second, 4, NULL));
    OK(launch("put", NULL, second, 3));
    OK(cuMemcpyDtoHAsync((void *)cells, second, 4, NULL));
    OK(cuMemFreeAsync(second, NULL));
    OK(cuCtxSynchronize());
    CHECK(first == second && cells[0] == 3);
    expect_fault("get", second, CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void peers(void)
{
    CUcontext other;
    OK(cuCtxCreate(&other, NULL, 0, 1));
    CUdeviceptr remote = allocate(4);
    OK(cuCtxPopCurrent(NULL));
    CUdeviceptr local = allocate(4);
    OK(cuCtxEnablePeerAccess(other, 0));
    OK(launch("put", NULL, remote, 9));
    OK(cuMemcpyPeer(local, context, remote, other, 4));
    OK(cuMemcpyDtoH((void *)cells, local, 4));
    CHECK(cells[0] == 9);
    OK(cuCtxDisablePeerAccess(other));
    expect_fault("get", remote, CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void ranges(void)
{
    CUdeviceptr base = map(CU_MEM_ACCESS_FLAGS_PROT_READWRITE), first = 1;
    size_t size = 1;
    CUpointer_attribute questions[] = {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                       CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    OK(cuPointerGetAttributes(2, questions, (void *[]){&first, &size}, base + GRANULE));
    CHECK(first == base && size == 3 * GRANULE);
    OK(cuPointerGetAttributes(2, questions, (void *[]){&first, &size}, 42));
    CHECK(first == 0 && size == 0);
    FAILS(cuPointerGetAttribute(&size, questions[1], 42), INVALID_VALUE);
}

static void hint(void)
{
    CUdeviceptr first, second;
    OK(cuMemAddressReserve(&first, GRANULE, 0, 0, 0));
    OK(cuMemAddressFree(first, GRANULE));
    OK(cuMemAddressReserve(&second, GRANULE, 0, first, 0));
    puts(first == second ? "honoured" : "ignored");
}

static void copies(void)
{
    /* The box straddles two mappings. */
    CUdeviceptr box = map(CU_MEM_ACCESS_FLAGS_PROT_READWRITE) + GRANULE - 6;
    char source[] = "abcdefgh", result[17] = {0};
    OK(cuMemsetD16(box, '.' << 8 | ',', 8));
    OK(cuMemsetD2D8Async(box + 3, 4, '|', 1, 4, NULL));
    OK(cuMemcpy3DAsync(&(CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                                        .srcHost = source,
                                        .srcPitch = 2,
                                        .srcHeight = 2,
                                        .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                        .dstDevice = box,
                                        .dstXInBytes = 1,
                                        .dstPitch = 4,
                                        .dstHeight = 2,
                                        .WidthInBytes = 2,
                                        .Height = 2,
                                        .Depth = 2},
                       NULL));
    source[0] = '!';
    OK(cuMemcpyDtoH(result, box, 16));
    CHECK(strcmp(result, ",ab|,cd|,ef|,gh|") == 0);
    FAILS(cuMemcpyDtoH(result, allocate(4), 5), INVALID_VALUE);
}

int main(int count, char **arguments)
{
    const struct test_case cases[] = {
        CASE(host_read), CASE(garbage),      CASE(overrun),   CASE(misaligned),     CASE(pageable),
        CASE(hole),      CASE(inaccessible), CASE(read_only), CASE(unmapped_early), CASE(pool),
        CASE(peers),     CASE(ranges),       CASE(hint),      CASE(copies),         {NULL, NULL}};
    return run_case(cases, arguments[count > 0]);
}
