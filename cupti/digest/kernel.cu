// The digest of trace/digest/digest.h on a GPU, alone or with the sketch of trace/sketch.h. After a change
// here or in what it includes, run cupti/digest/generate-ptx.
#include "loads.cuh"
#include "totals.cuh"

extern "C" {
// For each pending digest, the halves of its result so far. The last block to add to one resets it.
__device__ u64 rc_accumulators[RC_JOB_ARENA_WORDS];

// Jobs that are too long for an argument. Every block searches its job, which over the bus would take longer
// than its digests.
__device__ u64 rc_tables[RC_JOB_ARENA_WORDS];

// The word of each graph: see rc_job.
__device__ u64 rc_graph_slots[RC_JOB_GRAPHS];
}

static __shared__ u64 warp_sums[RC_JOB_THREADS / WARP];

// The block's share of its view. It waits here during the digest, which needs every register.
static __shared__ volatile struct {
    u64 *results, *accumulators, *sketch, *scratch;
    unsigned block, blocks;
    unsigned next; // the number in the job of the block that this one stands in for afterwards
} work;

static __device__ u64 chunks_in(u64 bytes)
{
    return (bytes + CHUNK - 1) / CHUNK;
}

// The sum of this warp's chunks, in its first thread. The view is cut into rows of one pitch, and in each
// turn a block takes the n-th chunk that starts in each of a band of rows.
template <bool sketching> static __device__ u64 sum_warp()
{
    u64 pitch = view[RC_JOB_PITCH], chunks = chunks_in(view[RC_JOB_BYTES]), sum = 0;
    u64 rows = pitch == CHUNK ? chunks : view[RC_JOB_BYTES] / pitch;
    if (threadIdx.x / WARP * (WARP / LANES) >= rows)
        return 0;
    unsigned bands = (rows + RC_JOB_BLOCK_CHUNKS - 1) / RC_JOB_BLOCK_CHUNKS, turns = bands * chunks_in(pitch);
#pragma unroll 1
    for (unsigned turn = work.block; turn < turns; turn += work.blocks) {
        u64 row = (u64)(turn % bands) * RC_JOB_BLOCK_CHUNKS + threadIdx.x / LANES;
        u64 chunk = chunks_in(row * pitch) + turn / bands;
        bool exists = chunk < chunks && chunk < chunks_in((row + 1) * pitch);
        u64 hash = exists ? hash_lane<sketching>(chunk, threadIdx.x % LANES) : 0;
        hash += __shfl_xor_sync(ALL, hash, 1);
        hash += __shfl_xor_sync(ALL, hash, 2);
        sum += exists ? mix(avalanche(hash + CHUNK * PRIME64), chunk) : 0;
    }
    for (unsigned distance = LANES; distance < WARP; distance *= 2)
        sum += __shfl_xor_sync(ALL, sum, distance);
    return sum;
}

// Each of the first two threads takes one half.
static __device__ u64 half_of(u64 value)
{
    return (threadIdx.x == RC_RESULT_LOW ? (unsigned)value : value >> 32) | 1ULL << RC_RESULT_COUNT_SHIFT;
}

// True in the block that completes it, for which `half` becomes the total.
static __device__ bool add_block(u64 &half, u64 *accumulator, unsigned blocks)
{
    half += atomicAdd(accumulator, half);
    if (half >> RC_RESULT_COUNT_SHIFT != blocks)
        return false;
    atomicExch(accumulator, 0);
    __threadfence();
    return true;
}

#define PLACE(name) (job.graph ? __ldg((const u64 *)&slot->name) : (u64)job.places.name)
#define WORD(index) (table ? __ldg(table + (index)) : job.words[index])

// Puts what the block of this number is to do into shared memory. False if the job has fewer blocks.
template <bool sketching> static __device__ bool find_work(const rc_job &job, unsigned number)
{
    const rc_job_places *slot = job.graph ? *(const rc_job_places *const *)job.graph : nullptr;
    if (job.graph && !slot)
        return false;
    slot += job.slot;
    const u64 *table = (const u64 *)PLACE(table);
    unsigned index = 0, first_block = 0, count = PLACE(count);
    if (!count)
        return false;
#pragma unroll 1
    for (unsigned last = count - 1; index < last;) {
        unsigned middle = (index + last) / 2, end = WORD(middle) >> RC_JOB_END_SHIFT;
        if (end <= number) {
            index = middle + 1;
            first_block = end;
        } else {
            last = middle;
        }
    }
    u64 entry = WORD(index);
    if (entry >> RC_JOB_END_SHIFT <= number)
        return false;
    if (threadIdx.x < RC_JOB_VIEW_WORDS)
        view[threadIdx.x] = threadIdx.x < entry % (1 << RC_JOB_START_SHIFT)
                                ? WORD(((unsigned)entry >> RC_JOB_START_SHIFT) + threadIdx.x)
                                : 0;
    if (threadIdx.x == 0) {
        work.results = (u64 *)PLACE(results) + RC_RESULT_WORDS * index;
        work.accumulators = (u64 *)PLACE(accumulators) + RC_RESULT_WORDS * index;
        work.sketch = (u64 *)PLACE(sketches) + RC_TALLY_WORDS * index;
        work.scratch = (u64 *)PLACE(scratch);
        work.block = number - first_block;
        work.blocks = (entry >> RC_JOB_END_SHIFT) - first_block;
        work.next = number + gridDim.x;
    }
    if (sketching)
        start_sketch(WORD(((unsigned)entry >> RC_JOB_START_SHIFT) + entry % (1 << RC_JOB_START_SHIFT)));
    __syncthreads();
    return true;
}

template <bool sketching> static __device__ void do_work()
{
    u64 sum = sum_warp<sketching>();
    if (threadIdx.x % WARP == 0)
        warp_sums[threadIdx.x / WARP] = sum;
    __syncthreads();
    if (sketching && sketched_type != RC_BYTES)
        finish_sketch(work.sketch, work.scratch, (unsigned *)&work.accumulators[RC_RESULT_BYTES], work.block,
                      work.blocks);
    if (threadIdx.x > RC_RESULT_HIGH)
        return;
    sum = 0;
    for (u64 part : warp_sums)
        sum += part;
    u64 half = half_of(sum);
    if (work.blocks == 1 || add_block(half, &work.accumulators[threadIdx.x], work.blocks))
        ((volatile u64 *)work.results)[threadIdx.x] = half;
}

// Inside a graph the launch has the blocks that it was captured with, and its job may have fewer or more.
template <bool sketching> static __device__ void run_block(const rc_job &job)
{
#pragma unroll 1
    for (unsigned number = blockIdx.x; find_work<sketching>(job, number);) {
        do_work<sketching>();
        if (!job.graph)
            return;
        number = work.next;
        __syncthreads();
    }
}

// The bounds keep the registers few enough for four blocks to share a multiprocessor.
extern "C" __global__ void __launch_bounds__(RC_JOB_THREADS, 4) reprocheck_digest(const rc_job job)
{
    run_block<false>(job);
}

#ifdef RC_SKETCHING
extern "C" __global__ void __launch_bounds__(RC_JOB_THREADS, 4) reprocheck_sketch(const rc_job job)
{
    run_block<true>(job);
}
#endif

// Copies words from pinned memory, one for each thread.
extern "C" __global__ void reprocheck_stage(const rc_staging staging)
{
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < staging.count)
        ((u64 *)staging.to)[index] = index < staging.zeros ? 0 : ((const u64 *)staging.from)[index];
    if (index == 0 && staging.graph)
        *(u64 *)staging.graph = staging.slots;
}

// The device's clock, in nanoseconds, as a result. It is odd, since 0 stands for a reading that never came.
extern "C" __global__ void reprocheck_stamp(volatile u64 *result)
{
    u64 now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    result[RC_RESULT_LOW] = (unsigned)now | 1 | 1ULL << RC_RESULT_COUNT_SHIFT;
    result[RC_RESULT_HIGH] = now >> 32 | 1ULL << RC_RESULT_COUNT_SHIFT;
}
