// scenarios NAME [race]: one way of using CUDA. Each gives the same results in every run, amid things that
// differ: addresses, padding, leftovers. With "race", the kernel `total` adds its floats atomically instead.
#include "../../../samples/cuda/check.h"

#include <cmath>
#include <cstring>
#include <cuda.h>
#include <dlfcn.h>
#include <map>
#include <reprocheck.h>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

constexpr int BLOCKS = 32, WIDTH = 32, COUNT = BLOCKS * WIDTH;
constexpr size_t BYTES = COUNT * sizeof(float);

static bool race;

// Many sums, so that two orders of the blocks never agree by luck.
static __device__ void add_up(float *sums, const float *x, bool atomic)
{
    if (atomic)
        atomicAdd(&sums[threadIdx.x], x[blockIdx.x * WIDTH + threadIdx.x]);
    for (int block = 0; !atomic && blockIdx.x == 0 && block < BLOCKS; block++)
        sums[threadIdx.x] += x[block * WIDTH + threadIdx.x];
}

__global__ void total(float *sums, const float *x, bool atomic)
{
    add_up(sums, x, atomic);
}

struct Packet {
    char tag; // followed by padding
    const float *x;
    const float *unused[3];
    float *sums;
    bool atomic;
};

__global__ void total(Packet packet)
{
    add_up(packet.sums, packet.x, packet.atomic);
}

__global__ void total(const Packet *packet)
{
    add_up(packet->sums, packet->x, packet->atomic);
}

__global__ void scale(float *out, const float *x, float factor)
{
    int i = blockIdx.x * WIDTH + threadIdx.x;
    out[i] = factor * x[i];
}

__global__ void point_at(const float **table, const float *x)
{
    *table = x;
}

__global__ void gather(float *out, const float *const *table, const float *kept_alive)
{
    int i = blockIdx.x * WIDTH + threadIdx.x;
    out[i] = (*table)[i];
}

__global__ void mark(char *flags, int count)
{
    if (threadIdx.x < count)
        flags[threadIdx.x] = 1;
}

static std::vector<float> values()
{
    std::vector<float> made(COUNT);
    for (int i = 0; i < COUNT; i++)
        made[i] = sinf(i);
    return made;
}

static float *fresh(size_t bytes)
{
    float *made;
    CHECK(cudaMalloc(&made, bytes));
    return made;
}

static float *input()
{
    float *x = fresh(BYTES);
    CHECK(cudaMemcpy(x, values().data(), BYTES, cudaMemcpyHostToDevice));
    return x;
}

static float *zeros()
{
    float *sums = fresh(WIDTH * sizeof(float));
    CHECK(cudaMemset(sums, 0, WIDTH * sizeof(float)));
    return sums;
}

static void print(const float *sums)
{
    for (int i = 0; i < WIDTH; i++)
        printf("%a%c", sums[i], i == WIDTH - 1 ? '\n' : ' ');
}

static void report(const float *sums)
{
    float host[WIDTH];
    CHECK(cudaMemcpy(host, sums, sizeof host, cudaMemcpyDefault));
    print(host);
}

static void total_and_report(const float *x, float *sums = zeros())
{
    total<<<BLOCKS, WIDTH>>>(sums, x, race);
    report(sums);
}

static void plain()
{
    total_and_report(input());
}

static void leftovers()
{
    float *x = input(), *half_used = fresh(2 * BYTES), *copied = fresh(2 * BYTES), *sums = fresh(BYTES);
    scale<<<BLOCKS, WIDTH>>>(fresh(2 * BYTES), x, 3); // never read
    mark<<<1, WIDTH>>>((char *)fresh(64), 5);         // ends inside a word
    scale<<<BLOCKS, WIDTH>>>(half_used, x, 2);
    CHECK(cudaMemcpy(copied, half_used, 2 * BYTES, cudaMemcpyDeviceToDevice));
    CHECK(cudaMemset(sums, 0, WIDTH * sizeof(float)));
    total_and_report(copied, sums);
}

static void padding()
{
    float *others[] = {input(), zeros(), fresh(BYTES)};
    srand(atoi(getenv("SIM_SEED")));
    Packet packet;
    memset(&packet, rand(), sizeof packet);
    packet.tag = 1;
    packet.x = input();
    packet.sums = zeros();
    packet.atomic = race;
    for (int i = 0; i < 3; i++)
        packet.unused[i] = i <= atoi(getenv("SIM_SEED")) % 3 ? others[rand() % 3] + 1 : (float *)&packet;
    total<<<BLOCKS, WIDTH>>>(packet);
    report(packet.sums);
}

static void pointer_table()
{
    Packet packet = {}, *on_device = (Packet *)fresh(sizeof packet);
    memset(&packet, 0, sizeof packet);
    packet.x = input();
    packet.sums = zeros();
    packet.atomic = race;
    CHECK(cudaMemcpy(on_device, &packet, sizeof packet, cudaMemcpyHostToDevice));
    total<<<BLOCKS, WIDTH>>>(on_device);
    CHECK(cudaMemcpy(&packet, on_device, sizeof packet, cudaMemcpyDeviceToHost));
    report(packet.sums);
}

static void stored_pointer()
{
    float *x = input(), *out = fresh(BYTES);
    const float **table = (const float **)zeros();
    point_at<<<1, 1>>>(table, x);
    point_at<<<1, 1>>>((const float **)zeros(), x); // never read
    gather<<<BLOCKS, WIDTH>>>(out, table, x);
    total_and_report(out);
}

// The host reads the sums, wipes them, and has a kernel use the memory again before it frees it.
static void use_shared(float *x, float *sums)
{
    memcpy(x, values().data(), BYTES);
    memset(sums, 0, WIDTH * sizeof(float));
    total<<<BLOCKS, WIDTH>>>(sums, x, race);
    CHECK(cudaDeviceSynchronize());
    print(sums);
    memset(sums, 0, WIDTH * sizeof(float));
    scale<<<1, WIDTH>>>(sums, x, 2);
    CHECK(cudaDeviceSynchronize());
}

static void managed()
{
    float *x, *sums;
    CHECK(cudaMallocManaged(&x, 2 * BYTES));
    CHECK(cudaMallocManaged(&sums, BYTES));
    use_shared(x, sums);
    CHECK(cudaFree(x));
    CHECK(cudaFree(sums));
}

static void mapped()
{
    float *x, *sums;
    CHECK(cudaHostAlloc(&x, 2 * BYTES, cudaHostAllocMapped));
    CHECK(cudaMallocHost(&sums, BYTES));
    use_shared(x, sums);
    CHECK(cudaFreeHost(x));
    CHECK(cudaFreeHost(sums));
}

static void managed_struct()
{
    Packet *packet;
    CHECK(cudaMallocManaged(&packet, sizeof *packet));
    memset(packet, 0, sizeof *packet);
    CHECK(cudaMallocManaged(&packet->sums, WIDTH * sizeof(float)));
    memset(packet->sums, 0, WIDTH * sizeof(float));
    packet->x = input();
    packet->atomic = race;
    total<<<BLOCKS, WIDTH>>>(packet);
    CHECK(cudaDeviceSynchronize());
    print(packet->sums);
}

static void managed_by_streams()
{
    float *x = input(), *out;
    cudaStream_t streams[4];
    CHECK(cudaMallocManaged(&out, BYTES));
    for (int i = 0; i < 4; i++) {
        CHECK(cudaStreamCreate(&streams[i]));
        scale<<<BLOCKS / 4, WIDTH, 0, streams[i]>>>(out + i * COUNT / 4, x + i * COUNT / 4, 2);
    }
    for (cudaStream_t stream : streams)
        CHECK(cudaStreamSynchronize(stream));
    total_and_report(out);
}

static void pitched()
{
    float *x, *sums = zeros(), host[WIDTH];
    size_t pitch, row = WIDTH * sizeof(float);
    CHECK(cudaMallocPitch(&x, &pitch, row, BLOCKS));
    CHECK(cudaMemset2D(x, pitch, 0, row, BLOCKS));
    CHECK(cudaMemcpy2D(x, pitch, values().data(), row, row, BLOCKS, cudaMemcpyHostToDevice));
    float *dense = fresh(BYTES);
    CHECK(cudaMemcpy2DAsync(dense, row, x, pitch, row, BLOCKS, cudaMemcpyDeviceToDevice));
    total<<<BLOCKS, WIDTH>>>(sums, dense, race);
    CHECK(cudaMemcpy2D(host, row / 2, sums, row / 2, row / 2, 2, cudaMemcpyDeviceToHost));
    print(host);
}

static CUfunction function_of_total()
{
    CUfunction function;
    CHECK(cudaGetFuncBySymbol(&function, (const void *)(void (*)(float *, const float *, bool))total));
    return function;
}

static void packed_arguments()
{
    struct {
        float *sums, *x;
        bool atomic;
    } packed = {zeros(), input(), race};
    size_t size = 2 * sizeof(float *) + 1;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    if (!cuLaunchKernel(function_of_total(), 1, 1, 1, 4096, 1, 1, 0, nullptr, nullptr, extra))
        exit(3); // too many threads, so it fails and is not recorded
    CHECK(cuLaunchKernel(function_of_total(), BLOCKS, 1, 1, WIDTH, 1, 1, 0, nullptr, nullptr, extra));
    report(packed.sums);
}

static void cooperative()
{
    float *x = input(), *sums = zeros();
    void *arguments[] = {&sums, &x, &race};
    CHECK(cuLaunchCooperativeKernel(function_of_total(), BLOCKS, 1, 1, WIDTH, 1, 1, 0, nullptr, arguments));
    report(sums);
}

extern "C" CUresult cuLaunchKernelEx_ptsz(const CUlaunchConfig *, CUfunction, void **, void **);

static void threads()
{
    float *x = input(), *sums[2] = {zeros(), zeros()};
    CHECK(cudaDeviceSynchronize());
    std::thread other([&] {
        scale<<<1, WIDTH, 0, cudaStreamPerThread>>>(sums[1], x, 2);
        CHECK(cudaStreamSynchronize(cudaStreamPerThread));
    });
    CUlaunchConfig config = {BLOCKS, 1, 1, WIDTH, 1, 1};
    void *arguments[] = {&sums[0], &x, &race};
    CHECK(cuLaunchKernelEx_ptsz(&config, function_of_total(), arguments, nullptr));
    CHECK(cudaStreamSynchronize(cudaStreamPerThread));
    other.join();
    report(sums[0]);
    report(sums[1]);
}

static void batch()
{
    float *x, *sums = zeros(), *host;
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMallocAsync(&x, BYTES, stream));
    CHECK(cudaMallocHost(&host, BYTES));
    memcpy(host, values().data(), BYTES);
    CUdeviceptr to[] = {(CUdeviceptr)x, (CUdeviceptr)x + BYTES / 2},
                from[] = {(CUdeviceptr)host, (CUdeviceptr)host + BYTES / 2};
    size_t sizes[] = {BYTES / 2, BYTES / 2}, first = 0;
    CUmemcpyAttributes attributes = {CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    CHECK(cuMemcpyBatchAsync(to, from, sizes, 2, &attributes, &first, 1, stream));
    CHECK(cuStreamWriteValue32(stream, (CUdeviceptr)x, 0, 0));
    total<<<BLOCKS, WIDTH, 0, stream>>>(sums, x, race);
    CHECK(cudaFreeAsync(x, stream));
    report(sums);
}

// Of four pages that are reserved, so many are mapped, and so many of those can be used.
static CUdeviceptr map_pages(int mapped, int usable, size_t &page)
{
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUdeviceptr base;
    CHECK(cudaFree(nullptr));
    CHECK(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    CHECK(cuMemAddressReserve(&base, 4 * page, 0, 0, 0));
    for (int i = 0; i < mapped; i++) {
        CUmemGenericAllocationHandle memory;
        CHECK(cuMemCreate(&memory, page, &properties, 0));
        CHECK(cuMemMap(base + i * page, page, 0, memory, 0));
    }
    CHECK(cuMemSetAccess(base, usable * page, &access, 1));
    return base;
}

// The input straddles two mappings; after them come one without access, and a hole.
static void reserved_range()
{
    float *sums = zeros();
    size_t page;
    CUdeviceptr base = map_pages(3, 2, page);
    CHECK(cuMemsetD8(base, 0, 2 * page));
    float *x = (float *)(base + page - BYTES / 2);
    CHECK(cudaMemcpy(x, values().data(), BYTES, cudaMemcpyHostToDevice));
    Packet packet = {1, x, {(float *)(base + 2 * page), (float *)(base + 3 * page)}, sums, race};
    cudaEvent_t done;
    CHECK(cudaEventCreate(&done));
    total<<<BLOCKS, WIDTH>>>(packet);
    CHECK(cudaEventRecord(done));
    CHECK(cudaEventSynchronize(done));
    CHECK(cuMemUnmap(base, 3 * page));
    report(sums);
}

static void two_devices()
{
    float *x = input();
    scale<<<BLOCKS, WIDTH>>>(x, x, 2);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaSetDevice(1));
    float *copy = fresh(BYTES);
    CHECK(cudaMemcpyPeer(copy, 1, x, 0, BYTES));
    total_and_report(copy);
}

static void reset()
{
    scale<<<BLOCKS, WIDTH>>>(fresh(BYTES), input(), 2);
    CHECK(cudaDeviceReset());
    plain();
    CHECK(cudaDeviceReset());
}

static void forking()
{
    float *x = input();
    scale<<<BLOCKS, WIDTH>>>(x, x, 2);
    if (fork() == 0)
        exit(cudaMalloc(&x, BYTES) == cudaSuccess);
    int status;
    wait(&status);
    CHECK(status);
    total_and_report(x);
}

static void never_copied()
{
    total<<<BLOCKS, WIDTH>>>(zeros(), input(), race);
}

// As an autotuner does: trial launches, as many as the clock allows.
static void paused()
{
    float *x = input(), *trial = zeros();
    rc_pause();
    for (int i = 0; i <= atoi(getenv("SIM_SEED")); i++)
        total<<<BLOCKS, WIDTH>>>(trial, x, true);
    report(trial);
    rc_resume();
    total_and_report(x);
}

// As PyTorch with an extension: a bare launch between two operators, on tensors in a pool.
static void located_blocks()
{
    float *pool = fresh(4 * BYTES), *blocks[] = {pool, pool + COUNT, pool + 2 * COUNT};
    int64_t sizes[] = {COUNT, WIDTH, WIDTH};
    rc_tensor tensors[3];
    rc_buffer_locate(rc_buffer_new(), pool, 3 * BYTES, RC_CUDA(0)); // dead, though nobody has noticed
    for (int i = 0; i < 3; i++) {
        tensors[i] = {"tensor",  nullptr, blocks[i],  RC_FLOAT32, 1,
                      &sizes[i], nullptr, RC_CUDA(0), 0,          rc_buffer_new()};
        rc_buffer_locate(tensors[i].buffer, blocks[i], sizes[i] * sizeof(float), RC_CUDA(0));
    }
    rc_operator op = {"initialise"};
    rc_result result = {tensors, 2};
    rc_scope_begin(&op);
    CHECK(cudaMemcpy(blocks[0], values().data(), BYTES, cudaMemcpyHostToDevice));
    CHECK(cudaMemset(blocks[1], 0, WIDTH * sizeof(float)));
    rc_scope_end(&result);

    total<<<BLOCKS, WIDTH>>>(blocks[1], blocks[0], race);

    op = {"double"};
    op.reads = &tensors[1];
    op.read_count = 1;
    result = {&tensors[2], 1};
    rc_scope_begin(&op);
    scale<<<1, WIDTH>>>(blocks[2], blocks[1], 2);
    rc_scope_end(&result);
}

// As PyTorch with expandable segments: tensors in pages that are mapped one by one, and one lies across two.
static void growing_pool()
{
    size_t page;
    CUdeviceptr base = map_pages(2, 2, page);
    float *weight = (float *)base, *across = (float *)(base + page) - COUNT / 2, *sums = weight + COUNT;
    CHECK(cudaMemset(weight, 0, 2 * BYTES));
    rc_buffer_locate(rc_buffer_new(), weight, BYTES, RC_CUDA(0));
    rc_buffer_locate(rc_buffer_new(), sums, WIDTH * sizeof(float), RC_CUDA(0));
    CHECK(cudaMemcpy(weight, values().data(), BYTES, cudaMemcpyHostToDevice));
    rc_buffer_locate(rc_buffer_new(), across, BYTES, RC_CUDA(0));
    scale<<<BLOCKS, WIDTH>>>(across, weight, 2);
    rc_allocation_add(across, BYTES, RC_CUDA(0)); // as a pool that declares its blocks would
    scale<<<BLOCKS, WIDTH>>>(across, weight, 3);
    total_and_report(across, sums);
}

// A kernel is given an address that only special instructions may read.
static void multicast()
{
    float *x = input();
    CUmulticastObjectProp properties = {1, 2 << 20};
    CUmemGenericAllocationHandle object;
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUdeviceptr address;
    CHECK(cuMulticastCreate(&object, &properties));
    CHECK(cuMemAddressReserve(&address, properties.size, 0, 0, 0));
    CHECK(cuMemMap(address, properties.size, 0, object, 0));
    CHECK(cuMemSetAccess(address, properties.size, &access, 1));
    point_at<<<1, 1>>>((const float **)zeros(), (const float *)address);
    total_and_report(x);
}

// The sums leave through a call that is newer than the headers.
static void later_copy()
{
    using Copy = int(void *, const void *, size_t, const void *, cudaStream_t);
    float *sums = zeros(), *host;
    CHECK(cudaMallocHost(&host, BYTES));
    total<<<BLOCKS, WIDTH>>>(sums, input(), race);
    CHECK(((Copy *)dlsym(RTLD_DEFAULT, getenv("CALL")))(host, sums, WIDTH * sizeof(float), nullptr, nullptr));
    CHECK(cudaMemset(sums, 0, WIDTH * sizeof(float)));
    CHECK(cudaDeviceSynchronize());
    print(host);
}

__global__ void ncclDevKernel_Reduce(float *sums, const float *x)
{
    add_up(sums, x, true);
}

// As nn.DataParallel: NCCL fills a fresh tensor outside any operator, and an operator reads it.
static void bare_collective()
{
    float *x = input(), *sums = fresh(BYTES), *out = fresh(BYTES);
    int64_t size = WIDTH;
    rc_pause();
    CHECK(cudaMemset(sums, 0, BYTES));
    rc_resume();
    ncclDevKernel_Reduce<<<BLOCKS, WIDTH>>>(sums, x);
    rc_tensor read = {"self", nullptr, sums, RC_FLOAT32, 1, &size, nullptr, RC_CUDA(0)}, written = read;
    written.data = out;
    rc_operator op = {"double"};
    op.reads = &read;
    op.read_count = 1;
    rc_result result = {&written, 1};
    rc_scope_begin(&op);
    scale<<<1, WIDTH>>>(out, sums, 2);
    rc_scope_end(&result);
    report(out);
}

// Each stream copies in, computes and copies out its own part of the same two buffers.
static void pipeline()
{
    constexpr int PARTS = 8, PART = COUNT / PARTS;
    float *x = input(), *out = input(), *host;
    CHECK(cudaMallocHost(&host, BYTES));
    for (int i = 0; i < COUNT; i++)
        host[i] = cosf(i);
    for (int at = 0; at < COUNT; at += PART) {
        cudaStream_t stream;
        CHECK(cudaStreamCreate(&stream));
        CHECK(cudaMemcpyAsync(x + at, host + at, BYTES / PARTS, cudaMemcpyHostToDevice, stream));
        scale<<<BLOCKS / PARTS, WIDTH, 0, stream>>>(out + at, x + at, 2);
        CHECK(cudaMemcpyAsync(host + at, out + at, BYTES / PARTS, cudaMemcpyDeviceToHost, stream));
    }
    CHECK(cudaDeviceSynchronize());
    total_and_report(out);
}

// These take a value from the environment, or go wrong by design.

static void other_input()
{
    float *x, *out = fresh(BYTES);
    CHECK(cudaMallocManaged(&x, BYTES));
    for (int i = 0; i < COUNT; i++)
        x[i] = atof(getenv("VALUE"));
    scale<<<BLOCKS, WIDTH>>>(out, x, 2);
    total_and_report(out);
}

static void other_argument()
{
    float *out = fresh(BYTES);
    scale<<<BLOCKS, WIDTH>>>(out, input(), atof(getenv("VALUE")));
    total_and_report(out);
}

// With 1 the kernel leaves the uploaded values as they are.
static void unchanged()
{
    float *x = input();
    scale<<<BLOCKS, WIDTH>>>(x, x, atof(getenv("VALUE")));
    report(x);
}

static void uninitialised()
{
    total_and_report(fresh(BYTES));
}

static void host_pointer()
{
    point_at<<<1, 1>>>((const float **)fresh(sizeof(float *)), values().data());
    plain();
}

// As a profiler does when it stops.
static void finalize()
{
    plain();
    CHECK(((int (*)())dlsym(dlopen("libcupti.so.13", RTLD_NOW), "cuptiFinalize"))());
    race = true;
    plain();
}

static void crash()
{
    float *x = input();
    scale<<<BLOCKS, WIDTH>>>(x, x, 2);
    scale<<<2 * BLOCKS, WIDTH>>>(x, x, 2);
    total<<<BLOCKS, WIDTH>>>(x, x, false);
    exit(cudaDeviceSynchronize() == cudaErrorIllegalAddress ? 7 : 0);
}

int main(int argc, char **argv)
{
#define SCENARIO(name)                                                                                       \
    {                                                                                                        \
#name, name                                                                                          \
    }
    const std::map<std::string, void (*)()> scenarios = {SCENARIO(plain),
                                                         SCENARIO(leftovers),
                                                         SCENARIO(padding),
                                                         SCENARIO(pointer_table),
                                                         SCENARIO(stored_pointer),
                                                         SCENARIO(managed),
                                                         SCENARIO(mapped),
                                                         SCENARIO(managed_struct),
                                                         SCENARIO(managed_by_streams),
                                                         SCENARIO(pitched),
                                                         SCENARIO(packed_arguments),
                                                         SCENARIO(cooperative),
                                                         SCENARIO(threads),
                                                         SCENARIO(batch),
                                                         SCENARIO(reserved_range),
                                                         SCENARIO(two_devices),
                                                         SCENARIO(reset),
                                                         SCENARIO(forking),
                                                         SCENARIO(never_copied),
                                                         SCENARIO(paused),
                                                         SCENARIO(other_input),
                                                         SCENARIO(other_argument),
                                                         SCENARIO(unchanged),
                                                         SCENARIO(uninitialised),
                                                         SCENARIO(crash),
                                                         SCENARIO(pipeline),
                                                         SCENARIO(growing_pool),
                                                         SCENARIO(multicast),
                                                         SCENARIO(later_copy),
                                                         SCENARIO(bare_collective),
                                                         SCENARIO(located_blocks),
                                                         SCENARIO(host_pointer),
                                                         SCENARIO(finalize)};
    race = argc > 2;
    scenarios.at(argv[1])();
}
