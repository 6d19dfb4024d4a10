/* Branches, calls and the ends of a thread. */
#include "machine.h"

void sim_thread_enter(struct sim_thread *thread, const struct sim_routine *routine, uint64_t offset)
{
    uint64_t frame = sim_round_up(offset + routine->register_count * sizeof(uint64_t), 64);
    thread->registers = (uint64_t *)(thread->stack + offset);
    thread->registers[SIM_FRAME] = SIM_WINDOW(SIM_WINDOW_LOCAL) + frame;
    thread->registers[SIM_FRAME_END] = sim_round_up(frame + routine->local_bytes, 64);
    thread->registers[SIM_CALLER] = 0;
    thread->next = thread->grid->program->instructions + routine->first_instruction;
}

static unsigned char *on_stack(const struct sim_thread *thread, uint64_t address)
{
    return thread->stack + (uint32_t)address;
}

SIM_HANDLER(branch)
{
    thread->next = instruction + (int64_t)instruction->operands[0].constant;
    return SIM_RUNNING;
}

/* The operands are the result, if any, then the routine, then the arguments. */
SIM_HANDLER(call)
{
    const struct sim_program *program = thread->grid->program;
    unsigned first_argument = instruction->result_count + 1;
    uint64_t *caller = thread->registers,
             index = RAW(instruction->result_count) - SIM_WINDOW(SIM_WINDOW_CODE);
    if (index >= program->routine_count ||
        first_argument + program->routines[index].parameter_count != instruction->operand_count)
        return sim_thread_fault(thread, SIM_ILLEGAL_ADDRESS, "call of no such function",
                                RAW(instruction->result_count));
    const struct sim_routine *routine = &program->routines[index];
    for (unsigned position = 0; position < instruction->operand_count; position++)
        if (position != instruction->result_count && instruction->operands[position].index != SIM_FRAME)
            return sim_unsupported(thread, instruction);
    if (!routine->is_defined)
        return sim_builtin_call(thread, instruction, routine->name);
    uint64_t offset = caller[SIM_FRAME_END];
    if (offset + routine->register_count * sizeof(uint64_t) + routine->local_bytes + 128 >
        thread->grid->stack_bytes)
        return sim_thread_fault(thread, SIM_ILLEGAL_ADDRESS, "stack overflow", offset);
    sim_thread_enter(thread, routine, offset);
    memcpy(thread->registers, caller, SIM_FRAME * sizeof *caller);
    thread->registers[SIM_CALLER] = (uintptr_t)caller;
    thread->registers[SIM_CALL_SITE] = (uintptr_t)instruction;
    for (size_t position = 0; position < routine->parameter_count; position++) {
        struct sim_parameter parameter = routine->parameters[position];
        memcpy(
            on_stack(thread, thread->registers[SIM_FRAME] + parameter.offset),
            on_stack(thread, caller[SIM_FRAME] + instruction->operands[first_argument + position].constant),
            parameter.size);
    }
    return SIM_RUNNING;
}

SIM_HANDLER(leave)
{
    const uint64_t *callee = thread->registers;
    if (!callee[SIM_CALLER])
        return SIM_EXITED;
    const struct sim_instruction *site = (const struct sim_instruction *)callee[SIM_CALL_SITE];
    thread->registers = (uint64_t *)callee[SIM_CALLER];
    thread->next = site + 1;
    if (site->result_count) {
        struct sim_parameter result =
            thread->grid->program->routines[(uint32_t)sim_read(thread, &site->operands[1])].result;
        memcpy(on_stack(thread, sim_read(thread, &site->operands[0])),
               on_stack(thread, callee[SIM_FRAME] + result.offset), result.size);
    }
    return SIM_RUNNING;
}

SIM_HANDLER(end_thread)
{
    return SIM_EXITED;
}

SIM_HANDLER(trap)
{
    return sim_thread_fault(thread, SIM_TRAPPED, "trap", 0);
}

SIM_HANDLER(give_way)
{
    return SIM_IN_STEP;
}

enum sim_state sim_read_clock(struct sim_thread *thread, const struct sim_instruction *instruction)
{
    RESULT(0) = sim_clock += 1000;
    return SIM_RUNNING;
}

const struct sim_opcode sim_control_opcodes[] = {
    {"bra", branch, 1}, {"call", call, 1},          {"ret", leave, 0}, {"exit", end_thread, 0},
    {"trap", trap, 0},  {"nanosleep", give_way, 1}, {NULL, NULL, 0},
};
