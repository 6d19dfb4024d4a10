/* Runs a launch. Blocks start in a seeded order, and one runs to its end before the next starts, unless it
 * polls memory: then others become resident beside it. In a block, each thread runs until it needs another.
 */
#include "machine.h"

#include <malloc.h>

enum {
    THREAD_STEPS = 1 << 16,
    WARP_ROUNDS = 1 << 10,
    BLOCK_ROUNDS = 1 << 8,
    MOST_RESIDENT = 2048,
    IDLE_STACKS = 8,
    RECURSION_BYTES = 16384
};

static void shuffle_order(uint32_t *order, size_t count, uint64_t *random)
{
    for (size_t index = 0; index < count; index++) {
        size_t other = sim_random(random) % (index + 1);
        order[index] = other == index ? index : order[other];
        order[other] = index;
    }
}

static uint32_t frame_bytes(const struct sim_routine *routine)
{
    return sim_round_up(routine->register_count * sizeof(uint64_t), 64) +
           sim_round_up(routine->local_bytes, 64);
}

struct sim_grid *sim_grid_create(const struct sim_program *program, const struct sim_routine *kernel,
                                 const struct sim_geometry *geometry, unsigned char *arguments, uint64_t seed)
{
    struct sim_grid *grid = sim_allocate(sizeof *grid);
    *grid = (struct sim_grid){
        .program = program,
        .kernel = kernel,
        .geometry = *geometry,
        .arguments = arguments,
        .random = seed,
        .thread_count = geometry->block[0] * geometry->block[1] * geometry->block[2],
        .block_count = (size_t)geometry->grid[0] * geometry->grid[1] * geometry->grid[2],
        .shared_bytes = geometry->shared_bytes
                            ? sim_round_up(kernel->shared_bytes, 1024) + geometry->shared_bytes
                            : kernel->shared_bytes,
        .shuffle_warps = sim_switch("SIM_SHUFFLE_WARPS", 0),
    };
    if (grid->block_count > 1 << 28)
        sim_fail("kernel %s has too many blocks to interpret: %zu", kernel->name, grid->block_count);
    for (size_t index = 0; index < program->routine_count; index++)
        if (program->routines[index].is_defined && !program->routines[index].is_kernel)
            grid->stack_bytes += frame_bytes(&program->routines[index]);
    grid->stack_bytes += frame_bytes(kernel) + (grid->stack_bytes ? RECURSION_BYTES : 0);
    grid->order = sim_allocate(grid->block_count * sizeof *grid->order);
    shuffle_order(grid->order, grid->block_count, &grid->random);
    return grid;
}

/* A block's stacks take megabytes, and fresh pages would cost more than most kernels do. */
static unsigned char *idle_stacks[IDLE_STACKS];
static size_t idle_count;

static unsigned char *take_stacks(size_t size)
{
    unsigned char *stacks = idle_count ? idle_stacks[--idle_count] : NULL;
    if (stacks && malloc_usable_size(stacks) >= size)
        return stacks;
    free(stacks);
    return sim_allocate(size);
}

static void free_block(struct sim_block *block)
{
    if (!block)
        return;
    free(block->threads);
    if (idle_count < IDLE_STACKS)
        idle_stacks[idle_count++] = block->stacks;
    else
        free(block->stacks);
    free(block->shared);
    free(block);
}

void sim_grid_free(struct sim_grid *grid)
{
    if (!grid)
        return;
    for (size_t index = 0; index < grid->resident_count; index++)
        free_block(grid->resident[index]);
    free_block(grid->spare);
    free(grid->resident);
    free(grid->order);
    free(grid);
}

static void split_index(uint64_t *coordinates, uint32_t index, const uint32_t *extent)
{
    coordinates[0] = index % extent[0];
    coordinates[1] = index / extent[0] % extent[1];
    coordinates[2] = index / extent[0] / extent[1];
}

static struct sim_block *start_block(struct sim_grid *grid)
{
    struct sim_block *block = grid->spare;
    grid->spare = NULL;
    if (!block) {
        block = sim_allocate(sizeof *block);
        block->threads = sim_allocate(grid->thread_count * sizeof *block->threads);
        block->stacks = take_stacks((size_t)grid->thread_count * grid->stack_bytes);
        block->shared = sim_allocate(grid->shared_bytes);
    }
    memset(block->arrivals, 0, sizeof block->arrivals);
    sim_scribble(block->shared, grid->shared_bytes);
    uint64_t common[SIM_FRAME] = {
        [SIM_DYNAMIC_SHARED] = grid->shared_bytes - grid->geometry.shared_bytes,
        [SIM_DYNAMIC_SHARED_SIZE] = grid->geometry.shared_bytes,
        [SIM_GRID_WORKSPACE] = grid->geometry.cooperative ? SIM_WINDOW(SIM_WINDOW_GRID) >> 32 : 0,
    };
    split_index(common + SIM_CTAID, grid->order[grid->started++], grid->geometry.grid);
    for (int axis = 0; axis < 3; axis++) {
        common[SIM_NTID + axis] = grid->geometry.block[axis];
        common[SIM_NCTAID + axis] = grid->geometry.grid[axis];
    }
    for (uint32_t index = 0; index < grid->thread_count; index++) {
        struct sim_thread *thread = &block->threads[index];
        *thread = (struct sim_thread){
            .stack = block->stacks + (size_t)index * grid->stack_bytes, .block = block, .grid = grid};
        sim_thread_enter(thread, grid->kernel, 0);
        uint64_t *registers = memcpy(thread->registers, common, sizeof common), own = UINT64_C(1)
                                                                                      << index % 32;
        split_index(registers + SIM_TID, index, grid->geometry.block);
        registers[SIM_LANE] = index % 32;
        registers[SIM_WARP] = index / 32;
        registers[SIM_LANES_EQUAL] = own;
        registers[SIM_LANES_BELOW] = own - 1;
        registers[SIM_LANES_UP_TO] = 2 * own - 1;
        registers[SIM_LANES_ABOVE] = ~(2 * own - 1);
        registers[SIM_LANES_FROM] = ~(own - 1);
    }
    return block;
}

uint64_t sim_clock;

static enum sim_state run_thread(struct sim_thread *thread)
{
    for (unsigned step = 0; step < THREAD_STEPS; step++) {
        const struct sim_instruction *instruction = thread->next++;
        sim_clock++;
        if ((thread->registers[instruction->guard] & 1) == instruction->guard_negated)
            continue;
        enum sim_state state = instruction->run(thread, instruction);
        if (state != SIM_RUNNING)
            return state;
    }
    return SIM_PREEMPTED;
}

/* Runs the lanes until they all wait for something outside the warp. Returns the set of their states. */
static unsigned run_warp(struct sim_thread *lanes, unsigned count)
{
    unsigned states = 0;
    for (unsigned round = 0; round < WARP_ROUNDS; round++) {
        states = 0;
        for (struct sim_thread *thread = lanes; thread < lanes + count; thread++) {
            if (thread->state < SIM_AT_WARP)
                thread->state = run_thread(thread);
            states |= 1U << thread->state;
            if (thread->state == SIM_FAULTED)
                return states;
        }
        if (states & 1U << SIM_AT_WARP && sim_warp_release(lanes, count))
            states |= 1U << SIM_RUNNING;
        if (lanes->grid->fault)
            break;
        if (!(states & (1U << SIM_RUNNING | 1U << SIM_IN_STEP)) || states & 1U << SIM_PREEMPTED)
            break;
    }
    return states;
}

static enum sim_outcome run_block(struct sim_grid *grid, struct sim_block *block)
{
    uint32_t order[32], warps = (grid->thread_count + 31) / 32;
    for (uint32_t warp = 0; warp < warps; warp++)
        order[warp] = warp;
    for (unsigned round = 0; round < BLOCK_ROUNDS; round++) {
        unsigned states = 0;
        grid->stored = false;
        if (grid->shuffle_warps)
            shuffle_order(order, warps, &grid->random);
        for (uint32_t warp = 0; warp < warps; warp++) {
            uint32_t first = order[warp] * 32, rest = grid->thread_count - first;
            states |= run_warp(block->threads + first, rest < 32 ? rest : 32);
            if (grid->fault)
                return grid->fault;
        }
        if (states == 1U << SIM_EXITED)
            return SIM_FINISHED;
        if (sim_barrier_release(block, grid->thread_count))
            continue;
        if (states & (1U << SIM_RUNNING | 1U << SIM_IN_STEP | 1U << SIM_PREEMPTED))
            break;
        if (!(states & 1U << SIM_POLLING))
            sim_fail("deadlock: threads of kernel %s wait at a barrier or warp operation that the others "
                     "never reach",
                     grid->kernel->name);
        return grid->stored ? SIM_ADVANCED : SIM_STALLED;
    }
    return SIM_ADVANCED;
}

enum sim_outcome sim_grid_advance(struct sim_grid *grid, sim_resolve_function *resolve, void *owner)
{
    grid->resolve = resolve;
    grid->owner = owner;
    grid->polled = false;
    memset(grid->spans, 0, sizeof grid->spans);
    if (grid->turn >= grid->resident_count) {
        if (grid->started < grid->block_count && grid->resident_count < MOST_RESIDENT) {
            struct sim_block *block = start_block(grid);
            grid->turn = grid->resident_count;
            *SIM_APPEND(grid->resident, grid->resident_count) = block;
        } else {
            grid->turn = 0;
        }
    }
    struct sim_block *block = grid->resident[grid->turn];
    enum sim_outcome outcome = run_block(grid, block);
    if (outcome != SIM_FINISHED) {
        grid->turn += grid->polled;
        return outcome;
    }
    grid->resident[grid->turn] = grid->resident[--grid->resident_count];
    free_block(grid->spare);
    grid->spare = block;
    return grid->resident_count || grid->started < grid->block_count ? SIM_ADVANCED : SIM_FINISHED;
}
