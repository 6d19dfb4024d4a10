// Steps of bare launches. Usage: paced ROUNDS WORDS SIDE_ROUNDS
//
// `spin` works for ROUNDS on the start of a buffer of WORDS, all of which the recorder digests. The stream
// then waits for SIDE_ROUNDS of work on another, which is not recorded, as it would for a collective.
#include "../../../samples/cuda/check.h"

#include <reprocheck.h>

__global__ void spin(unsigned *values, int rounds)
{
    unsigned value = values[threadIdx.x];
    for (int i = 0; i < rounds; i++)
        value = value * value + i;
    values[threadIdx.x] = value;
}

__global__ void update(unsigned *values)
{
    values[threadIdx.x] += threadIdx.x;
}

int main(int, char **words)
{
    int rounds = atoi(words[1]), side_rounds = atoi(words[3]);
    size_t bytes = atoi(words[2]) * sizeof(unsigned);
    unsigned *values, *others, first;
    cudaStream_t stream, side;
    cudaEvent_t done;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    CHECK(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
    CHECK(cudaMalloc(&values, bytes));
    CHECK(cudaMalloc(&others, 128));
    CHECK(cudaMemsetAsync(values, 0, bytes, stream));
    for (int step = 0; step < 7; step++) {
        spin<<<1, 32, 0, stream>>>(values, rounds);
        if (side_rounds) {
            rc_operator reduce = {};
            reduce.name = "all_reduce";
            reduce.flags = RC_OPERATOR_COLLECTIVE;
            reduce.threads = 1;
            rc_scope_begin(&reduce);
            CHECK(cudaEventRecord(done, stream));
            CHECK(cudaStreamWaitEvent(side, done));
            spin<<<100, 32, 0, side>>>(others, side_rounds / 100); // the simulator switches streams by blocks
            CHECK(cudaEventRecord(done, side));
            rc_scope_end(nullptr);
            CHECK(cudaStreamWaitEvent(stream, done));
        }
        update<<<1, 32, 0, stream>>>(values);
        CHECK(cudaMemcpyAsync(&first, values, sizeof first, cudaMemcpyDeviceToHost, stream));
        CHECK(cudaStreamSynchronize(stream));
        rc_step_mark("SGD.step", 1, nullptr, 0, stream);
    }
    printf("%u\n", first);
}
