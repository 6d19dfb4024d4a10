/* Moves, loads, stores and atomics, with the checks that hardware makes. */
#include "machine.h"

#include <inttypes.h>

enum sim_state sim_thread_fault(struct sim_thread *thread, enum sim_outcome fault, const char *reason,
                                uint64_t address)
{
    const struct sim_instruction *instruction = thread->next - 1;
    fprintf(stderr,
            "sim: %s at 0x%" PRIx64 ": '%s' in kernel %s, PTX line %u, block x=%" PRIu64 ", thread x=%" PRIu64
            "\n",
            reason, address, instruction->text, thread->grid->kernel->name, instruction->line,
            thread->registers[SIM_CTAID], thread->registers[SIM_TID]);
    thread->grid->fault = fault;
    return SIM_FAULTED;
}

static inline struct sim_span find_span(struct sim_thread *thread, uint64_t address, bool write)
{
    struct sim_grid *grid = thread->grid;
    uint64_t window = SIM_WINDOW(address >> 48);
    switch (address >> 48) {
    case SIM_WINDOW_SHARED:
        return (struct sim_span){window, grid->shared_bytes, thread->block->shared};
    case SIM_WINDOW_LOCAL:
        return (struct sim_span){window, grid->stack_bytes, thread->stack};
    case SIM_WINDOW_ARGUMENTS:
        return (struct sim_span){window, write ? 0 : grid->kernel->parameter_bytes, grid->arguments};
    case SIM_WINDOW_GRID:
        return (struct sim_span){window, sizeof grid->workspace, (unsigned char *)grid->workspace};
    default:
        break;
    }
    struct sim_span *recent = grid->spans[write];
    for (size_t index = 0; index < SIM_COUNT(grid->spans[0]); index++)
        if (address - recent[index].address < recent[index].size)
            return recent[index];
    return recent[grid->next_span++ % SIM_COUNT(grid->spans[0])] = grid->resolve(grid->owner, address, write);
}

unsigned char *sim_thread_access(struct sim_thread *thread, uint64_t address, size_t size, bool write)
{
    struct sim_span span = find_span(thread, address, write);
    uint64_t offset = address - span.address;
    if (offset < span.size && size <= span.size - offset)
        return span.host + offset;
    sim_thread_fault(thread, SIM_ILLEGAL_ADDRESS, write ? "illegal write" : "illegal read", address);
    return NULL;
}

static inline unsigned char *locate(struct sim_thread *thread, const struct sim_instruction *instruction,
                                    unsigned position, bool write)
{
    uint64_t address =
        HAS(SIM_SHARED) ? SIM_WINDOW(SIM_WINDOW_SHARED) + (uint32_t)RAW(position) : RAW(position);
    size_t size = instruction->type.bits / 8 * instruction->vector;
    if (address & (size - 1))
        sim_thread_fault(thread, SIM_MISALIGNED_ADDRESS, "misaligned access", address);
    else if (HAS(SIM_GLOBAL) && address >> 48 && address >> 48 != SIM_WINDOW_GRID)
        sim_thread_fault(thread, SIM_ILLEGAL_ADDRESS, "illegal global address", address);
    else
        return sim_thread_access(thread, address, size, write);
    return NULL;
}

/* Single ordered accesses, since the host may be polling pinned memory. */
static inline uint64_t fetch(const void *memory, unsigned bits)
{
    switch (bits) {
    case 8:
        return __atomic_load_n((const uint8_t *)memory, __ATOMIC_ACQUIRE);
    case 16:
        return __atomic_load_n((const uint16_t *)memory, __ATOMIC_ACQUIRE);
    case 32:
        return __atomic_load_n((const uint32_t *)memory, __ATOMIC_ACQUIRE);
    default:
        return __atomic_load_n((const uint64_t *)memory, __ATOMIC_ACQUIRE);
    }
}

static inline void put(void *memory, unsigned bits, uint64_t value)
{
    switch (bits) {
    case 8:
        __atomic_store_n((uint8_t *)memory, value, __ATOMIC_RELEASE);
        break;
    case 16:
        __atomic_store_n((uint16_t *)memory, value, __ATOMIC_RELEASE);
        break;
    case 32:
        __atomic_store_n((uint32_t *)memory, value, __ATOMIC_RELEASE);
        break;
    default:
        __atomic_store_n((uint64_t *)memory, value, __ATOMIC_RELEASE);
    }
}

/* A thread that reads the same value from the same place twice is taken to be waiting for another. */
static bool is_polling(struct sim_thread *thread, const void *memory, uint64_t value)
{
    uint64_t mark = (uintptr_t)memory * 0x9e3779b97f4a7c15 + value;
    for (size_t index = 0; index < SIM_COUNT(thread->polls); index++)
        if (thread->polls[index] == mark)
            return thread->grid->polled = true;
    memmove(thread->polls + 1, thread->polls, sizeof thread->polls - sizeof mark);
    thread->polls[0] = mark;
    return false;
}

/* Lanes take turns at volatile shared memory, which is how warp-synchronous code expects to run. */
static inline enum sim_state after_access(const struct sim_instruction *instruction)
{
    return HAS(SIM_VOLATILE) && !HAS(SIM_GLOBAL) ? SIM_IN_STEP : SIM_RUNNING;
}

SIM_HANDLER(load)
{
    const unsigned char *memory = locate(thread, instruction, instruction->vector, false);
    if (!memory)
        return SIM_FAULTED;
    unsigned bits = instruction->type.bits;
    for (unsigned element = 0; element < instruction->vector; element++)
        RESULT(element) = sim_extend(fetch(memory + element * bits / 8, bits), instruction->type);
    /* Only its own block can change shared memory, and a thread that spins on that is preempted. */
    bool may_wait = HAS(SIM_VOLATILE) &&
                    (uintptr_t)memory - (uintptr_t)thread->block->shared >= thread->grid->shared_bytes;
    return may_wait && is_polling(thread, memory, RESULT(0)) ? SIM_POLLING : after_access(instruction);
}

SIM_HANDLER(store)
{
    unsigned char *memory = locate(thread, instruction, 0, true);
    if (!memory)
        return SIM_FAULTED;
    unsigned bits = instruction->type.bits;
    for (unsigned element = 0; element < instruction->vector; element++)
        put(memory + element * bits / 8, bits, RAW(1 + element));
    thread->grid->stored = true;
    return after_access(instruction);
}

/* The operands are the results, if any, then the address, then the values. */
static enum sim_state update(struct sim_thread *thread, const struct sim_instruction *instruction,
                             unsigned results)
{
    unsigned char *memory = locate(thread, instruction, results, true);
    if (!memory)
        return SIM_FAULTED;
    unsigned bits = instruction->type.bits;
    uint64_t old[8] = {0};
    bool changed = false;
    for (unsigned element = 0; element < instruction->vector; element++) {
        unsigned char *place = memory + element * bits / 8;
        uint64_t value = VALUE(results + 1 + element),
                 before = old[element] = sim_extend(fetch(place, bits), instruction->type);
        uint64_t after = HAS(SIM_CAS) ? (before == value ? VALUE(results + 2) : before)
                                      : sim_combine(instruction, before, value);
        if (after != before)
            put(place, bits, after);
        changed |= after != before;
    }
    for (unsigned element = 0; element < results; element++)
        RESULT(element) = old[element];
    thread->grid->stored |= changed;
    return results && !changed && is_polling(thread, memory, old[0]) ? SIM_POLLING : SIM_RUNNING;
}

SIM_HANDLER(atomic)
{
    return update(thread, instruction, instruction->vector);
}

SIM_HANDLER(reduce)
{
    return update(thread, instruction, 0);
}

SIM_HANDLER(move)
{
    unsigned results = instruction->result_count, sources = instruction->operand_count - results;
    if (instruction->operand_count == 2) {
        RESULT(0) = RAW(1);
        return SIM_RUNNING;
    }
    if (instruction->vector > 1)
        return sim_unsupported(thread, instruction);
    uint64_t whole = 0;
    struct sim_type part = {SIM_UNSIGNED, instruction->type.bits / sources, false};
    for (unsigned index = 0; index < sources; index++)
        whole |= sim_extend(RAW(results + index), part) << index * part.bits;
    for (unsigned index = 0; index < results; index++)
        RESULT(index) = whole >> index * instruction->type.bits / results;
    return SIM_RUNNING;
}

SIM_HANDLER(select_operand)
{
    RESULT(0) = RAW(3) & 1 ? RAW(1) : RAW(2);
    return SIM_RUNNING;
}

SIM_HANDLER(convert_address)
{
    RESULT(0) =
        !HAS(SIM_SHARED) ? RAW(1) : (uint32_t)RAW(1) + (HAS(SIM_TO) ? 0 : SIM_WINDOW(SIM_WINDOW_SHARED));
    return SIM_RUNNING;
}

SIM_HANDLER(is_in_space)
{
    RESULT(0) = RAW(1) >> 48 == (HAS(SIM_SHARED)  ? SIM_WINDOW_SHARED
                                 : HAS(SIM_LOCAL) ? SIM_WINDOW_LOCAL
                                                  : SIM_WINDOW_GLOBAL);
    return SIM_RUNNING;
}

SIM_HANDLER(ignore)
{
    return SIM_RUNNING;
}

const struct sim_opcode sim_memory_opcodes[] = {
    {"ld", load, 2},
    {"ldu", load, 2},
    {"st", store, 2},
    {"atom", atomic, 3},
    {"red", reduce, 2},
    {"mov", move, 2},
    {"selp", select_operand, 4},
    {"cvta", convert_address, 2},
    {"isspacep", is_in_space, 2},
    {"membar", ignore, 0},
    {"fence", ignore, 0},
    {"prefetch", ignore, 0},
    {"createpolicy", ignore, 0},
    {NULL, NULL, 0},
};
