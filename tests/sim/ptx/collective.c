/* Instructions that several threads execute together. Each thread stops at one; the last arrival completes
 * it. */
#include "machine.h"

#define EACH_LANE(lane, mask)                                                                                \
    for (uint32_t rest = (mask), lane; rest && ((lane) = __builtin_ctz(rest), true); rest &= rest - 1)

SIM_HANDLER(shuffle)
{
    return SIM_AT_WARP;
}

SIM_HANDLER(active_mask)
{
    return SIM_AT_WARP;
}

/* vote, match and redux, which all fold operand 1 over the lanes. */
SIM_HANDLER(fold)
{
    return SIM_AT_WARP;
}

SIM_HANDLER(load_matrix)
{
    return SIM_AT_WARP;
}

SIM_HANDLER(store_matrix)
{
    return SIM_AT_WARP;
}

SIM_HANDLER(barrier)
{
    if (HAS(SIM_WARP_WIDE))
        return SIM_AT_WARP;
    thread->block->arrivals[RAW(HAS(SIM_REDUCE)) & 15]++;
    return HAS(SIM_ARRIVE) ? SIM_RUNNING : SIM_AT_BARRIER;
}

static uint64_t operand_of(const struct sim_thread *thread, unsigned position)
{
    return sim_read(thread, &thread->next[-1].operands[position]);
}

static uint32_t member_mask(const struct sim_thread *thread)
{
    if (thread->next[-1].run == load_matrix || thread->next[-1].run == store_matrix)
        return UINT32_MAX;
    return operand_of(thread, thread->next[-1].operand_count - 1);
}

struct lane_result {
    uint64_t value;
    bool flag;
};

static struct lane_result shuffled(const struct sim_thread *lanes, int lane, uint32_t members)
{
    const struct sim_thread *thread = &lanes[lane];
    const struct sim_instruction *instruction = thread->next - 1;
    int distance = RAW(2) & 31, segment = RAW(3) >> 8 & 31,
        limit = (lane & segment) | (RAW(3) & 31 & ~segment);
    int from = HAS(SIM_UP)          ? lane - distance
               : HAS(SIM_DOWN)      ? lane + distance
               : HAS(SIM_BUTTERFLY) ? lane ^ distance
                                    : (lane & segment) | (distance & ~segment);
    bool valid = HAS(SIM_UP) ? from >= limit : from <= limit;
    from = valid ? from : lane;
    /* Reading a lane that takes no part is undefined. Hardware tends to give zero, and programs lean on that.
     */
    return (struct lane_result){members >> from & 1 ? operand_of(&lanes[from], 1) : 0, valid};
}

static struct lane_result folded(const struct sim_thread *lanes, int own, uint32_t members)
{
    const struct sim_thread *thread = &lanes[own];
    const struct sim_instruction *instruction = thread->next - 1;
    uint32_t ballot = 0, equal = 0;
    uint64_t total = VALUE(1);
    EACH_LANE(lane, members)
    {
        uint64_t value = sim_extend(operand_of(&lanes[lane], 1), instruction->type);
        ballot |= (uint32_t)(value & 1) << lane;
        equal |= (uint32_t)(value == VALUE(1)) << lane;
        if ((int)lane != own)
            total = sim_combine(instruction, total, value);
    }
    if (strncmp(instruction->text, "match", 5) == 0)
        return (struct lane_result){HAS(SIM_ANY) || equal == members ? equal : 0, equal == members};
    if (HAS(SIM_BALLOT))
        total = ballot;
    else if (HAS(SIM_ALL))
        total = ballot == members;
    else if (HAS(SIM_ANY))
        total = ballot != 0;
    else if (HAS(SIM_UNIFORM))
        total = equal == members;
    return (struct lane_result){total, false};
}

static uint16_t *matrix_row(struct sim_thread *thread, bool store)
{
    uint64_t address =
        SIM_WINDOW(SIM_WINDOW_SHARED) + (uint32_t)operand_of(thread, store ? 0 : thread->next[-1].vector);
    if (address % 16 == 0)
        return (uint16_t *)sim_thread_access(thread, address, 16, store);
    sim_thread_fault(thread, SIM_MISALIGNED_ADDRESS, "misaligned access", address);
    return NULL;
}

/* Eight lanes give the row addresses of each 8 by 8 matrix, and every lane holds two of its elements. */
static void move_matrices(struct sim_thread *lanes, uint32_t members, bool store)
{
    const struct sim_instruction *instruction = lanes->next - 1;
    if (members != UINT32_MAX)
        sim_fail("'%s' needs a whole warp, in kernel %s", instruction->text, lanes->grid->kernel->name);
    uint32_t loaded[32][8] = {0};
    for (unsigned lane = 0; lane < 32; lane++) {
        struct sim_thread *thread = &lanes[lane];
        thread->state = SIM_RUNNING;
        for (unsigned index = 0; index < 2U * instruction->vector; index++) {
            unsigned matrix = index / 2, row = lane / 4, column = lane % 4 * 2 + index % 2;
            struct sim_thread *giver = &lanes[(8 * matrix + (HAS(SIM_TRANSPOSED) ? column : row)) % 32];
            uint16_t *elements = matrix_row(giver, store);
            if (!elements)
                return;
            uint16_t *element = elements + (HAS(SIM_TRANSPOSED) ? row : column);
            if (store)
                *element = RAW(1 + matrix) >> 16 * (index % 2);
            loaded[lane][matrix] |= (uint32_t)*element << 16 * (index % 2);
        }
    }
    for (struct sim_thread *thread = lanes; !store && thread < lanes + 32; thread++)
        for (unsigned matrix = 0; matrix < instruction->vector; matrix++)
            RESULT(matrix) = loaded[thread - lanes][matrix];
}

static void complete(struct sim_thread *lanes, uint32_t members, sim_handler *kind)
{
    if (kind == load_matrix || kind == store_matrix) {
        move_matrices(lanes, members, kind == store_matrix);
        return;
    }
    struct lane_result results[32];
    EACH_LANE(lane, members)
    {
        results[lane] = kind == shuffle ? shuffled(lanes, lane, members)
                        : kind == fold  ? folded(lanes, lane, members)
                                        : (struct lane_result){members, false};
    }
    EACH_LANE(lane, members)
    {
        struct sim_thread *thread = &lanes[lane];
        const struct sim_instruction *instruction = thread->next - 1;
        thread->state = SIM_RUNNING;
        if (kind == barrier)
            continue;
        RESULT(0) = results[lane].value;
        thread->registers[instruction->second_result] = results[lane].flag;
    }
}

bool sim_warp_release(struct sim_thread *lanes, unsigned count)
{
    uint32_t alive = 0, waiting = 0;
    for (unsigned lane = 0; lane < count; lane++) {
        alive |= (uint32_t)(lanes[lane].state != SIM_EXITED) << lane;
        waiting |= (uint32_t)(lanes[lane].state == SIM_AT_WARP) << lane;
    }
    bool released = false;
    while (waiting) {
        const struct sim_thread *first = &lanes[__builtin_ctz(waiting)];
        sim_handler *kind = first->next[-1].run;
        uint32_t arrived = 0;
        EACH_LANE(lane, waiting)
        {
            const struct sim_thread *other = &lanes[lane];
            bool together = kind == active_mask
                                ? other->next == first->next
                                : other->next[-1].run == kind && member_mask(other) == member_mask(first);
            arrived |= (uint32_t)together << lane;
        }
        waiting &= ~arrived;
        if (kind != active_mask && (arrived & ~member_mask(first)))
            sim_fail("a lane is missing from its own mask: '%s' in kernel %s, PTX line %u",
                     first->next[-1].text, first->grid->kernel->name, first->next[-1].line);
        if (kind == active_mask || arrived == (member_mask(first) & alive)) {
            complete(lanes, arrived, kind);
            released = true;
        }
    }
    return released;
}

static bool waits_at(const struct sim_thread *thread, unsigned number)
{
    if (thread->state != SIM_AT_BARRIER)
        return false;
    const struct sim_instruction *instruction = thread->next - 1;
    return (RAW(HAS(SIM_REDUCE)) & 15) == number;
}

static bool release_barrier(struct sim_block *block, unsigned count, unsigned number)
{
    unsigned alive = 0, waiting = 0, votes = 0, expected = 0;
    for (struct sim_thread *thread = block->threads; thread < block->threads + count; thread++) {
        alive += thread->state != SIM_EXITED;
        if (!waits_at(thread, number))
            continue;
        const struct sim_instruction *instruction = thread->next - 1;
        waiting++;
        if (instruction->operand_count == (HAS(SIM_REDUCE) ? 4 : 2))
            expected = (uint32_t)RAW(1 + HAS(SIM_REDUCE));
        votes += HAS(SIM_REDUCE) && RAW(instruction->operand_count - 1) & 1;
    }
    expected = expected ? expected : alive;
    if (!waiting || block->arrivals[number] < expected)
        return false;
    block->arrivals[number] = 0;
    for (struct sim_thread *thread = block->threads; thread < block->threads + count; thread++) {
        if (!waits_at(thread, number))
            continue;
        const struct sim_instruction *instruction = thread->next - 1;
        thread->state = SIM_RUNNING;
        if (HAS(SIM_REDUCE))
            RESULT(0) = HAS(SIM_POPC) ? votes : HAS(SIM_AND) ? votes == waiting : votes > 0;
    }
    return true;
}

bool sim_barrier_release(struct sim_block *block, unsigned count)
{
    bool released = false;
    for (unsigned number = 0; number < SIM_COUNT(block->arrivals); number++)
        released |= block->arrivals[number] && release_barrier(block, count, number);
    return released;
}

const struct sim_opcode sim_collective_opcodes[] = {
    {"shfl", shuffle, 5},
    {"vote", fold, 3},
    {"match", fold, 3},
    {"redux", fold, 3},
    {"activemask", active_mask, 1},
    {"bar", barrier, 1},
    {"barrier", barrier, 1},
    {"ldmatrix", load_matrix, 2},
    {"stmatrix", store_matrix, 2},
    {NULL, NULL, 0},
};
