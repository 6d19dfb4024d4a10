// graphs NAME [race]: one way of using a CUDA graph. Its step has three kernels and is replayed 50 times.
// With "race", the middle one adds its floats atomically in replay 37.
#include "../../../samples/cuda/check.h"

#include <cmath>
#include <cuda.h>
#include <functional>
#include <map>
#include <string>
#include <vector>

constexpr int BLOCKS = 16, WIDTH = 32, COUNT = BLOCKS * WIDTH, REPLAYS = 50, RACY_REPLAY = 37;
constexpr size_t BYTES = COUNT * sizeof(float), SUM_BYTES = WIDTH * sizeof(float);

static int racy;
static cudaStream_t stream, side;
static float *x, *terms, *sums, *host;
static int *clock_on_device;

__global__ void stretch(float *terms, const float *x, float factor)
{
    int i = blockIdx.x * WIDTH + threadIdx.x;
    terms[i] = factor * x[i];
}

__global__ void total(float *sums, const float *terms, const int *clock, int racy)
{
    if (*clock + 1 == racy)
        atomicAdd(&sums[threadIdx.x], terms[blockIdx.x * WIDTH + threadIdx.x]);
    for (int block = 0; *clock + 1 != racy && blockIdx.x == 0 && block < BLOCKS; block++)
        sums[threadIdx.x] += terms[block * WIDTH + threadIdx.x];
}

__global__ void feed_back(float *x, const float *sums, int *clock)
{
    int i = blockIdx.x * WIDTH + threadIdx.x;
    x[i] = 0.9f * x[i] + 0.01f * sums[threadIdx.x];
    if (i == 0)
        ++*clock;
}

__global__ void ignore(const float *)
{
}

static float *fresh(size_t bytes)
{
    float *made;
    CHECK(cudaMalloc(&made, bytes));
    return made;
}

static void step(float factor = 1.1f)
{
    CHECK(cudaMemsetAsync(sums, 0, SUM_BYTES, stream));
    stretch<<<BLOCKS, WIDTH, 0, stream>>>(terms, x, factor);
    total<<<BLOCKS, WIDTH, 0, stream>>>(sums, terms, clock_on_device, racy);
    feed_back<<<BLOCKS, WIDTH, 0, stream>>>(x, sums, clock_on_device);
    CHECK(cudaMemcpyAsync(host, sums, SUM_BYTES, cudaMemcpyDeviceToHost, stream));
}

static cudaGraph_t capture(const std::function<void()> &work = [] { step(); })
{
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph)
{
    cudaGraphExec_t made;
    CHECK(cudaGraphInstantiate(&made, graph));
    return made;
}

static void replay(cudaGraphExec_t graph, int times = REPLAYS)
{
    for (int i = 0; i < times; i++)
        CHECK(cudaGraphLaunch(graph, stream));
}

static CUgraphNode first_kernel(cudaGraph_t graph, CUDA_KERNEL_NODE_PARAMS *kernel)
{
    CUgraphNode nodes[5];
    size_t count = 5;
    CHECK(cuGraphGetNodes(graph, nodes, &count));
    for (CUgraphNode node : nodes) {
        CUgraphNodeType type;
        CHECK(cuGraphNodeGetType(node, &type));
        if (type == CU_GRAPH_NODE_TYPE_KERNEL && !cuGraphKernelNodeGetParams(node, kernel))
            return node;
    }
    exit(3);
}

// These are recorded kernel by kernel.

static void ungraphed()
{
    for (int i = 0; i < REPLAYS; i++)
        step();
}

static void plain()
{
    cudaGraph_t graph = capture();
    cudaGraphExec_t executable = instantiate(graph);
    CHECK(cudaGraphDestroy(graph));
    replay(executable);
    CHECK(cudaGraphExecDestroy(executable));
}

static void forked()
{
    float *copy = fresh(BYTES), *other = fresh(BYTES);
    cudaEvent_t parted, joined;
    CHECK(cudaEventCreate(&parted));
    CHECK(cudaEventCreate(&joined));
    replay(instantiate(capture([&] {
        CHECK(cudaMemcpyAsync(copy, x, BYTES, cudaMemcpyDeviceToDevice, stream));
        CHECK(cudaEventRecord(parted, stream));
        CHECK(cudaStreamWaitEvent(side, parted));
        stretch<<<BLOCKS, WIDTH, 0, side>>>(other, copy, 2);
        CHECK(cudaEventRecord(joined, side));
        step();
        CHECK(cudaStreamWaitEvent(stream, joined));
    })));
}

static void two_streams()
{
    cudaGraphExec_t graph = instantiate(capture());
    for (int i = 0; i < REPLAYS; i++)
        CHECK(cudaGraphLaunch(graph, i % 2 ? side : stream));
}

static void cloned()
{
    CUgraph graph = capture(), clone;
    CHECK(cuGraphClone(&clone, graph));
    CHECK(cudaGraphDestroy(graph));
    replay(instantiate(clone));
}

// With other buffers each time, and the old ones freed.
static void recaptured()
{
    cudaGraphExec_t executable = instantiate(capture());
    for (int i = 0; i < 5; i++) {
        replay(executable, REPLAYS / 5);
        float *old = terms;
        terms = fresh((3 + 40 * i) * BYTES);
        CHECK(cudaStreamSynchronize(stream));
        CHECK(cudaFree(old));
        cudaGraphExecUpdateResultInfo result;
        cudaGraph_t graph = capture([&] { step(1.1f + 0.01f * i); });
        CHECK(cudaGraphExecUpdate(executable, graph, &result));
        CHECK(cudaGraphDestroy(graph));
    }
}

// As NCCL has in a graph, beside pinned memory that its threads count in.
static void host_function()
{
    int *counter;
    CHECK(cudaHostAlloc(&counter, sizeof *counter, cudaHostAllocMapped));
    *counter = atoi(getenv("SIM_SEED"));
    replay(instantiate(capture([&] {
        step();
        CHECK(cuLaunchHostFunc(
            stream, [](void *count) { ++*(int *)count; }, counter));
    })));
}

__global__ void follow(float *const *table)
{
    table[1][threadIdx.x] = table[0][threadIdx.x] + table[2][threadIdx.x];
}

// The table is empty when the graph is captured, and leads to other buffers each time.
static void pointer_table()
{
    float **table = (float **)fresh(3 * sizeof *table);
    cudaGraphExec_t graph = instantiate(capture([&] {
        step();
        follow<<<1, WIDTH, 0, stream>>>(table);
    }));
    for (int i = 0; i < REPLAYS; i++) {
        float *pointers[] = {sums, fresh(SUM_BYTES), x};
        CHECK(cudaMemcpyAsync(table, pointers, sizeof pointers, cudaMemcpyHostToDevice, stream));
        replay(graph, 1);
    }
}

static void after_a_failed_capture()
{
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    step();
    if (!cudaStreamSynchronize(stream) || !cudaStreamEndCapture(stream, &graph))
        exit(3);
    cudaGetLastError();
    plain();
}

// These fall back to the whole graph.

static void change_node(bool in_executable)
{
    cudaGraph_t graph = capture();
    cudaGraphExec_t executable = in_executable ? instantiate(graph) : nullptr;
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUgraphNode node = first_kernel(graph, &kernel);
    float factor = 1.2f;
    void *arguments[] = {&terms, &x, &factor};
    kernel.kernelParams = arguments;
    if (in_executable)
        replay(executable, 10);
    CHECK(in_executable ? cuGraphExecKernelNodeSetParams(executable, node, &kernel)
                        : cuGraphKernelNodeSetParams(node, &kernel));
    replay(in_executable ? executable : instantiate(graph));
}

// A node is pointed at a buffer that the capture never named. With "race", it is given another factor.
static void redirected()
{
    cudaGraph_t graph = capture([] { stretch<<<BLOCKS, WIDTH, 0, stream>>>(terms, x, 1.1f); });
    cudaGraphExec_t executable = instantiate(graph);
    CUDA_KERNEL_NODE_PARAMS kernel;
    CUgraphNode node = first_kernel(graph, &kernel);
    float *other = fresh(BYTES), factor = racy ? 1.3f : 1.2f;
    CHECK(cudaMemset(other, 0, BYTES));
    void *arguments[] = {&other, &x, &factor};
    kernel.kernelParams = arguments;
    CHECK(cuGraphExecKernelNodeSetParams(executable, node, &kernel));
    replay(executable, 1);
    float first[WIDTH];
    CHECK(cudaMemcpy(first, other, SUM_BYTES, cudaMemcpyDeviceToHost));
}

static void freed()
{
    float *unused = fresh(BYTES);
    cudaGraphExec_t graph = instantiate(capture([&] {
        step();
        ignore<<<1, 1, 0, stream>>>(unused);
    }));
    replay(graph, 10);
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaFree(unused));
    replay(graph);
}

static void conditional()
{
    CUgraph graph = capture([] { CHECK(cudaMemsetAsync(sums, 0, SUM_BYTES, stream)); });
    CUgraphNode first, node;
    size_t count = 1;
    CUgraphNodeParams condition = {CU_GRAPH_NODE_TYPE_CONDITIONAL};
    CHECK(cuCtxGetCurrent(&condition.conditional.ctx));
    CHECK(cuGraphConditionalHandleCreate(&condition.conditional.handle, graph, condition.conditional.ctx, 1,
                                         CU_GRAPH_COND_ASSIGN_DEFAULT));
    condition.conditional.size = 1;
    CHECK(cuGraphGetNodes(graph, &first, &count));
    CHECK(cuGraphAddNode(&node, graph, &first, nullptr, 1, &condition));
    CUgraph body = condition.conditional.phGraph_out[0];
    CHECK(cuStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0, CU_STREAM_CAPTURE_MODE_GLOBAL));
    step();
    CHECK(cudaStreamEndCapture(stream, &body));
    replay(instantiate(graph));
}

static void child()
{
    CUgraph inner = capture(), outer;
    CUgraphNode node;
    CHECK(cuGraphCreate(&outer, 0));
    CHECK(cuGraphAddChildGraphNode(&node, outer, nullptr, 0, inner));
    CHECK(cudaGraphDestroy(inner));
    replay(instantiate(outer));
}

static void allocating()
{
    replay(instantiate(capture([] {
        CHECK(cudaMallocAsync(&terms, BYTES, stream));
        step();
        CHECK(cudaFreeAsync(terms, stream));
    })));
}

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)()> scenarios = {{"ungraphed", ungraphed},
                                                         {"plain", plain},
                                                         {"forked", forked},
                                                         {"two_streams", two_streams},
                                                         {"cloned", cloned},
                                                         {"recaptured", recaptured},
                                                         {"host_function", host_function},
                                                         {"pointer_table", pointer_table},
                                                         {"after_a_failed_capture", after_a_failed_capture},
                                                         {"updated", [] { change_node(true); }},
                                                         {"edited", [] { change_node(false); }},
                                                         {"redirected", redirected},
                                                         {"freed", freed},
                                                         {"conditional", conditional},
                                                         {"child", child},
                                                         {"allocating", allocating}};
    racy = argc > 2 ? RACY_REPLAY : 0;
    std::vector<float> values(COUNT);
    for (int i = 0; i < COUNT; i++)
        values[i] = sinf(i);
    x = fresh(BYTES);
    terms = fresh(2 * BYTES); // half of it keeps its leftovers
    sums = fresh(SUM_BYTES);
    clock_on_device = (int *)fresh(sizeof(int));
    CHECK(cudaMallocHost(&host, SUM_BYTES));
    CHECK(cudaMemset(clock_on_device, 0, sizeof(int)));
    CHECK(cudaMemcpy(x, values.data(), BYTES, cudaMemcpyHostToDevice));
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamCreate(&side));
    scenarios.at(argv[1])();
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(values.data(), x, BYTES, cudaMemcpyDeviceToHost));
    printf("%a %a\n", host[0], values[1]);
}
