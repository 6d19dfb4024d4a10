/* measured host|device SCENARIO: declares operators whose operands have the same values wherever they are
 * kept. Nothing is computed: a result is whatever its memory holds. */
#include <cuda.h>
#include <math.h>
#include <reprocheck.h>
#include <stdlib.h>
#include <string.h>

#define MUST(call) ((call) ? exit(1) : (void)0)

enum {
    SIDE = 256, /* a square of float32 takes several blocks */
    SQUARE = SIDE * SIDE
};

static struct {
    float numbers[SQUARE + SIDE], special[4], zeros[SQUARE];
    double huge[2];
} host = {.special = {NAN, 3, -INFINITY, INFINITY}, .huge = {1e300, -1e300}};

static CUdeviceptr copy; /* 0 if the operands are on the host */

static rc_tensor tensor(const char *name, const void *data, rc_dtype type, uint32_t rank,
                        const int64_t *sizes)
{
    return (rc_tensor){.name = name,
                       .data = copy ? (const char *)copy + ((const char *)data - (const char *)&host) : data,
                       .dtype = type,
                       .rank = rank,
                       .sizes = sizes,
                       .device = copy ? RC_CUDA(0) : RC_HOST,
                       .buffer = rc_buffer_new()};
}

static rc_tensor square(const char *name, size_t shift)
{
    static const int64_t sizes[] = {SIDE, SIDE};
    return tensor(name, host.numbers + shift, RC_FLOAT32, 2, sizes);
}

static void produce(const char *name, const rc_tensor *writes, size_t count, CUstream stream)
{
    rc_scope_begin(&(rc_operator){.name = name, .stream = stream});
    rc_scope_end(&(rc_result){.writes = writes, .write_count = count});
}

static void declare_roles(void)
{
    rc_tensor input = square("input", 0), result = square("result", 1), turned = square("turned", 2);
    turned.strides = (int64_t[]){1, SIDE};
    rc_scope_begin(&(rc_operator){.name = "first", .reads = &input, .read_count = 1});
    rc_scope_end(&(rc_result){.writes = &result, .write_count = 1});

    rc_tensor near = tensor("near", host.numbers, RC_INT16, 1, &(int64_t){77});
    near.data = host.numbers;
    near.device = RC_HOST;
    rc_tensor writes[] = {turned,
                          near,
                          tensor("bytes", host.numbers, RC_BYTES, 1, &(int64_t){99}),
                          tensor("special", host.special, RC_FLOAT32, 1, &(int64_t){4}),
                          tensor("empty", host.numbers, RC_FLOAT32, 1, &(int64_t){0}),
                          tensor("zeros", host.zeros, RC_FLOAT32, 1, &(int64_t){SQUARE}),
                          tensor("huge", host.huge, RC_FLOAT64, 1, &(int64_t){2})};
    rc_scope_begin(&(rc_operator){.name = "second", .reads = &result, .read_count = 1});
    rc_scope_end(&(rc_result){.writes = writes, .write_count = sizeof writes / sizeof *writes});
    rc_scope_begin(&(rc_operator){.name = "print", .kind = RC_READBACK, .reads = &result, .read_count = 1});
    rc_scope_end(NULL);
}

/* The streams stand still until every operator is declared, so a recorder that waited would never go on. */
static void run_ahead(void)
{
    enum {
        STREAMS = 3,
        OPERATORS = 12
    };
    CUstream streams[STREAMS];
    volatile uint32_t *gate;
    rc_tensor result = square("result", 0);
    produce("warm", &result, 1, NULL); /* setting a context up may wait */
    MUST(cuMemAllocHost((void **)&gate, sizeof *gate));
    *gate = 0;
    for (size_t i = 0; i < STREAMS; i++)
        MUST(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING) ||
             cuStreamWaitValue32(streams[i], (CUdeviceptr)gate, 1, CU_STREAM_WAIT_VALUE_EQ));
    for (size_t i = 0; i < OPERATORS; i++) {
        result = square("result", i);
        produce("ahead", &result, 1, streams[i % STREAMS]);
    }
    *gate = 1;
}

/* More blocks than one launch has scratch memory for. Each view takes 512, and most of it is zeros. */
static void write_much(void)
{
    rc_tensor writes[28];
    const int64_t sizes[] = {64, SQUARE}, strides[] = {0, 1};
    for (size_t i = 0; i < sizeof writes / sizeof *writes; i++) {
        writes[i] = tensor("result", host.numbers + SQUARE + SIDE - 4 * (i + 1), RC_FLOAT32, 2, sizes);
        writes[i].strides = strides;
    }
    produce("much", writes, sizeof writes / sizeof *writes, NULL);
}

static void fill_device(void)
{
    rc_tensor small = tensor("small", host.numbers, RC_FLOAT32, 1, &(int64_t){SIDE}),
              large = square("large", 0);
    produce("before", &small, 1, NULL);
    for (CUdeviceptr taken; cuMemAlloc(&taken, 1 << 20) == CUDA_SUCCESS;)
        continue;
    produce("full", &large, 1, NULL);
    produce("full", &small, 1, NULL);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"roles", declare_roles}, {"ahead", run_ahead}, {"much", write_much}, {"full", fill_device}};
    for (size_t i = 0; i < SQUARE + SIDE; i++)
        host.numbers[i] = (float)(i * i % 1009) / 7 - 70;

    CUcontext context;
    MUST(count != 3 || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
    if (strcmp(arguments[1], "device") == 0)
        MUST(cuMemAlloc(&copy, sizeof host) || cuMemcpyHtoD(copy, &host, sizeof host) || cuCtxSynchronize());
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(arguments[2], scenarios[i].name) == 0) {
            scenarios[i].run();
            return cuCtxSynchronize() != CUDA_SUCCESS;
        }
    }
    return 2;
}
