// How the tallies of all threads and blocks become one sketch. Every sum has a fixed order, so its bits do
// not depend on the order in which the blocks run.
#pragma once

#include "sketch.cuh"

constexpr unsigned WARP = 32, ALL = ~0U;

static __shared__ unsigned scratch_start; // of the block's view

// `request` is the word that follows the view's in the job.
static __device__ void start_sketch(u64 request)
{
    if (threadIdx.x == 0) {
        sketched_type = (rc_dtype)(request % (1 << RC_JOB_SCRATCH_SHIFT));
        scratch_start = request >> RC_JOB_SCRATCH_SHIFT;
    }
#pragma unroll
    for (unsigned word = 0; word < RC_TALLY_WORDS; word++)
        tallies[word][threadIdx.x] = 0;
}

// Adds up the block's columns, and stores the complement of each total's bits, `stride` words apart.
static __device__ void store_totals(volatile u64 *totals, unsigned stride)
{
    __syncthreads();
#pragma unroll 1
    for (unsigned word = threadIdx.x / WARP; word < RC_TALLY_WORDS; word += RC_JOB_THREADS / WARP) {
        double total = 0;
#pragma unroll
        for (unsigned first = 0; first < RC_JOB_THREADS; first += WARP)
            total += tallies[word][first + threadIdx.x % WARP];
        for (unsigned distance = 1; distance < WARP; distance *= 2)
            total += __shfl_xor_sync(ALL, total, distance);
        if (threadIdx.x % WARP == 0)
            totals[word * stride] = ~__double_as_longlong(total);
    }
}

// True in all threads of the last block to get here, which then sees what the others have stored. The counter
// is back at 0 by then.
static __device__ bool is_last_block(unsigned *counter, unsigned blocks)
{
    __threadfence();
    __syncthreads();
    bool last = __syncthreads_or(threadIdx.x == 0 && atomicInc(counter, blocks - 1) == blocks - 1);
    if (last)
        __threadfence();
    return last;
}

// Replaces the thread's column with the sum of its share of the blocks' totals.
static __device__ void load_totals(const volatile u64 *totals, unsigned blocks)
{
    double sums[RC_TALLY_WORDS] = {};
#pragma unroll 1
    for (unsigned block = threadIdx.x; block < blocks; block += RC_JOB_THREADS) {
#pragma unroll
        for (unsigned word = 0; word < RC_TALLY_WORDS; word++)
            sums[word] += __longlong_as_double(~totals[word * blocks + block]);
    }
#pragma unroll
    for (unsigned word = 0; word < RC_TALLY_WORDS; word++)
        tallies[word][threadIdx.x] = sums[word];
}

// For all threads of each of a view's blocks. Each takes RC_TALLY_WORDS of the scratch memory.
static __device__ void finish_sketch(u64 *result, u64 *scratch, unsigned *counter, unsigned block,
                                     unsigned blocks)
{
    if (blocks > 1) {
        store_totals(scratch + scratch_start + block, blocks);
        if (!is_last_block(counter, blocks))
            return;
        load_totals(scratch + scratch_start, blocks);
    }
    store_totals(result, 1);
}
