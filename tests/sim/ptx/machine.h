/* Decoded instructions and the state that they act on.
 *
 * Every operand is a register plus a constant, and register 0 holds zero, so one addition reads a register,
 * an immediate, a symbol or an address. Registers hold 64 bits; readers cut them to the instruction's type.
 * All addresses are generic except shared ones, which are offsets. A thread's stack holds one frame for each
 * active call: its registers, then its parameters and local variables. */
#ifndef SIM_MACHINE_H
#define SIM_MACHINE_H

#include "ptx.h"

/* Generic addresses above the host's 48 bits: a window in the top 16 bits, an offset below. */
enum sim_window {
    SIM_WINDOW_GLOBAL,
    SIM_WINDOW_SHARED,
    SIM_WINDOW_LOCAL,
    SIM_WINDOW_ARGUMENTS,
    SIM_WINDOW_GRID,
    SIM_WINDOW_CODE
};
#define SIM_WINDOW(window) ((uint64_t)(window) << 48)

enum sim_register {
    SIM_ZERO,
    SIM_TID,
    SIM_NTID = SIM_TID + 3,
    SIM_CTAID = SIM_NTID + 3,
    SIM_NCTAID = SIM_CTAID + 3,
    SIM_LANE = SIM_NCTAID + 3,
    SIM_WARP,
    SIM_LANES_EQUAL,
    SIM_LANES_BELOW,
    SIM_LANES_UP_TO,
    SIM_LANES_ABOVE,
    SIM_LANES_FROM,
    SIM_DYNAMIC_SHARED,
    SIM_DYNAMIC_SHARED_SIZE,
    SIM_GRID_WORKSPACE,
    SIM_FRAME, /* the registers before this one are the same in every frame */
    SIM_FRAME_END,
    SIM_CALLER,
    SIM_CALL_SITE,
    SIM_SINK,
    SIM_FIXED_REGISTERS,
};

enum sim_kind {
    SIM_UNSIGNED,
    SIM_SIGNED,
    SIM_FLOAT,
    SIM_BFLOAT
};

struct sim_type {
    uint8_t kind, bits;
    bool paired; /* two 16-bit values in one register */
};

enum sim_modifier {
    SIM_LO,
    SIM_HI,
    SIM_WIDE,
    SIM_CC,
    SIM_SAT,
    SIM_FTZ,
    SIM_RELU,
    SIM_KEEP_NAN,
    SIM_RZ,
    SIM_RM,
    SIM_RP,
    SIM_INTEGRAL,
    SIM_SHARED,
    SIM_GLOBAL,
    SIM_LOCAL,
    SIM_TO,
    SIM_VOLATILE,
    SIM_LEFT,
    SIM_CLAMP,
    SIM_SHIFT_AMOUNT,
    SIM_ADD,
    SIM_MIN,
    SIM_MAX,
    SIM_AND,
    SIM_OR,
    SIM_XOR,
    SIM_CAS,
    SIM_EXCH,
    SIM_INC,
    SIM_DEC,
    SIM_POPC,
    SIM_UP,
    SIM_DOWN,
    SIM_BUTTERFLY,
    SIM_ALL,
    SIM_ANY,
    SIM_UNIFORM,
    SIM_BALLOT,
    SIM_WARP_WIDE,
    SIM_ARRIVE,
    SIM_REDUCE,
    SIM_TRANSPOSED,
    SIM_FINITE,
    SIM_INFINITE,
    SIM_NUMBER,
    SIM_NOT_A_NUMBER,
    SIM_NORMAL,
    SIM_SUBNORMAL,
};
#define SIM_BIT(modifier) (UINT64_C(1) << (modifier))

enum sim_relation {
    SIM_LESS = 1,
    SIM_EQUAL = 2,
    SIM_GREATER = 4,
    SIM_UNORDERED = 8
};

/* What a thread does after an instruction. */
enum sim_state {
    SIM_RUNNING,
    SIM_IN_STEP,
    SIM_POLLING,
    SIM_PREEMPTED,
    SIM_AT_WARP,
    SIM_AT_BARRIER,
    SIM_EXITED,
    SIM_FAULTED
};

struct sim_operand {
    uint64_t constant;
    uint32_t index;
};

struct sim_thread;
typedef enum sim_state sim_handler(struct sim_thread *thread, const struct sim_instruction *instruction);

struct sim_instruction {
    sim_handler *run;
    struct sim_operand *operands; /* vectors flattened */
    uint64_t modifiers;
    uint32_t guard, second_result; /* "@p" and "d|p" */
    bool guard_negated;
    struct sim_type type, source_type;
    uint8_t relations, vector, result_count, operand_count;
    uint32_t line;
    char *text;
};

struct sim_thread {
    uint64_t *registers;
    const struct sim_instruction *next;
    unsigned char *stack;
    struct sim_block *block;
    struct sim_grid *grid;
    enum sim_state state;
    bool carry;
    uint64_t polls[4];
};

struct sim_block {
    struct sim_thread *threads;
    unsigned char *stacks, *shared;
    uint32_t arrivals[16];
};

struct sim_grid {
    const struct sim_program *program;
    const struct sim_routine *kernel;
    struct sim_geometry geometry;
    unsigned char *arguments;
    uint32_t thread_count, stack_bytes, shared_bytes;
    uint64_t random, workspace[2];
    uint32_t *order;
    size_t block_count, started, resident_count, turn;
    struct sim_block **resident, *spare;
    bool shuffle_warps, stored, polled;
    enum sim_outcome fault;
    sim_resolve_function *resolve;
    void *owner;
    struct sim_span spans[2][4]; /* the latest that were read, and written */
    unsigned next_span;
};

/* One row of an instruction family's table, which ends with an empty row. */
struct sim_opcode {
    const char *name;
    sim_handler *run;
    uint8_t fewest_operands;
};

extern const struct sim_opcode sim_integer_opcodes[], sim_float_opcodes[], sim_memory_opcodes[],
    sim_control_opcodes[], sim_collective_opcodes[];

#define SIM_HANDLER(name)                                                                                    \
    static enum sim_state name(struct sim_thread *thread __attribute__((unused)),                            \
                               const struct sim_instruction *instruction __attribute__((unused)))

/* Shorthand inside handlers. */
#define RAW(position) sim_read(thread, &instruction->operands[position])
#define VALUE(position) sim_extend(RAW(position), instruction->type)
#define RESULT(position) thread->registers[instruction->operands[position].index]
#define HAS(modifier) ((instruction->modifiers & SIM_BIT(modifier)) != 0)

static inline uint64_t sim_read(const struct sim_thread *thread, const struct sim_operand *operand)
{
    return thread->registers[operand->index] + operand->constant;
}

static inline uint64_t sim_extend(uint64_t value, struct sim_type type)
{
    unsigned unused = 64 - type.bits;
    return type.kind == SIM_SIGNED ? (uint64_t)((int64_t)(value << unused) >> unused)
                                   : value << unused >> unused;
}

static inline bool sim_is_less(uint64_t left, uint64_t right, struct sim_type type)
{
    return type.kind == SIM_SIGNED ? (int64_t)left < (int64_t)right : left < right;
}

/* Fills in the handler, types and modifiers from the text. Returns the fewest operands that it needs. */
unsigned sim_instruction_decode(struct sim_instruction *instruction);

/* Looks up a type by its name without the dot. */
bool sim_type_find(const char *name, struct sim_type *type);

/* Names the instruction and aborts. */
sim_handler sim_unsupported;

/* The device's time: one nanosecond for each instruction of each thread, and none for anything else. */
extern uint64_t sim_clock;

/* "mov" from a clock register. */
sim_handler sim_read_clock;

/* Prints the reason and ends the launch. */
enum sim_state sim_thread_fault(struct sim_thread *thread, enum sim_outcome fault, const char *reason,
                                uint64_t address);

/* The host's view of a generic address, or NULL after faulting the thread. */
unsigned char *sim_thread_access(struct sim_thread *thread, uint64_t address, size_t size, bool write);

/* Puts the thread at the start of a routine, in a new frame at this offset of its stack. */
void sim_thread_enter(struct sim_thread *thread, const struct sim_routine *routine, uint64_t offset);

/* Runs a function that the driver provides, such as vprintf. */
enum sim_state sim_builtin_call(struct sim_thread *thread, const struct sim_instruction *instruction,
                                const char *name);

/* The binary operation of atom, red and redux. */
uint64_t sim_combine(const struct sim_instruction *instruction, uint64_t old, uint64_t value);

/* The same for floating-point types. */
uint64_t sim_float_combine(const struct sim_instruction *instruction, uint64_t old, uint64_t value);

/* Stores a comparison's outcome for set and setp. */
enum sim_state sim_compare_finish(struct sim_thread *thread, const struct sim_instruction *instruction,
                                  unsigned relation);

/* Rounds a number to one element of a floating-point type. */
uint64_t sim_float_encode(double value, struct sim_type type);

/* Complete the warp operations and barriers that all their threads have reached. True if any was. */
bool sim_warp_release(struct sim_thread *lanes, unsigned count);
bool sim_barrier_release(struct sim_block *block, unsigned count);

#endif
