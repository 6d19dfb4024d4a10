/* Integer, bit and predicate instructions. */
#include "machine.h"

#define OPERATION(name, expression)                                                                          \
    SIM_HANDLER(name)                                                                                        \
    {                                                                                                        \
        RESULT(0) = (expression);                                                                            \
        return SIM_RUNNING;                                                                                  \
    }
#define BITS (instruction->type.bits)
#define IS_SIGNED (instruction->type.kind == SIM_SIGNED)

static uint64_t low_bits(unsigned count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static __int128 widen(uint64_t value, struct sim_type type)
{
    value = sim_extend(value, type);
    return type.kind == SIM_SIGNED ? (__int128)(int64_t)value : (__int128)value;
}

static uint64_t saturate(__int128 value, struct sim_type type)
{
    __int128 highest = low_bits(type.bits - (type.kind == SIM_SIGNED));
    __int128 lowest = type.kind == SIM_SIGNED ? -highest - 1 : 0;
    return value < lowest ? lowest : value > highest ? highest : value;
}

static inline uint64_t sum(struct sim_thread *thread, const struct sim_instruction *instruction,
                           uint64_t left, uint64_t right, int sign, bool carry)
{
    if (HAS(SIM_SAT))
        return saturate(widen(left, instruction->type) + sign * widen(right, instruction->type),
                        instruction->type);
    if (HAS(SIM_CC))
        thread->carry =
            ((left & low_bits(BITS)) + sign * ((__int128)(right & low_bits(BITS)) + carry)) >> BITS & 1;
    return left + sign * (right + carry);
}

static inline uint64_t product(const struct sim_instruction *instruction, uint64_t left, uint64_t right)
{
    if (!HAS(SIM_HI))
        return left * right;
    return (unsigned __int128)widen(left, instruction->type) *
               (unsigned __int128)widen(right, instruction->type) >>
           BITS;
}

static uint64_t product24(const struct sim_instruction *instruction, uint64_t left, uint64_t right)
{
    struct sim_type type = {instruction->type.kind, 24, false};
    return sim_extend(left, type) * sim_extend(right, type) >> (HAS(SIM_HI) ? 16 : 0);
}

static uint64_t shifted_right(const struct sim_instruction *instruction, uint64_t value, uint32_t count)
{
    if (IS_SIGNED)
        return (int64_t)value >> (count > 63 ? 63 : count);
    return count > 63 ? 0 : value >> count;
}

static uint64_t reversed(uint64_t value, unsigned bits)
{
    uint64_t result = 0;
    for (unsigned bit = 0; bit < bits; bit++)
        result = result << 1 | (value >> bit & 1);
    return result;
}

OPERATION(add, sum(thread, instruction, RAW(1), RAW(2), 1, false))
OPERATION(add_carry, sum(thread, instruction, RAW(1), RAW(2), 1, thread->carry))
OPERATION(subtract, sum(thread, instruction, RAW(1), RAW(2), -1, false))
OPERATION(subtract_borrow, sum(thread, instruction, RAW(1), RAW(2), -1, thread->carry))
OPERATION(multiply, product(instruction, VALUE(1), VALUE(2)))
OPERATION(multiply_add, sum(thread, instruction, product(instruction, VALUE(1), VALUE(2)), RAW(3), 1, false))
OPERATION(multiply_add_carry,
          sum(thread, instruction, product(instruction, VALUE(1), VALUE(2)), RAW(3), 1, thread->carry))
OPERATION(multiply24, product24(instruction, RAW(1), RAW(2)))
OPERATION(multiply_add24, product24(instruction, RAW(1), RAW(2)) + RAW(3))
OPERATION(divide, VALUE(2) ? (uint64_t)(widen(RAW(1), instruction->type) / widen(RAW(2), instruction->type))
                           : UINT64_MAX)
OPERATION(modulo, VALUE(2) ? (uint64_t)(widen(RAW(1), instruction->type) % widen(RAW(2), instruction->type))
                           : UINT64_MAX)
OPERATION(absolute, (int64_t)VALUE(1) < 0 ? -VALUE(1) : VALUE(1))
OPERATION(negate, -RAW(1))
OPERATION(minimum, sim_is_less(VALUE(1), VALUE(2), instruction->type) ? RAW(1) : RAW(2))
OPERATION(maximum, sim_is_less(VALUE(1), VALUE(2), instruction->type) ? RAW(2) : RAW(1))
OPERATION(add_distance,
          RAW(3) + (sim_is_less(VALUE(1), VALUE(2), instruction->type) ? RAW(2) - RAW(1) : RAW(1) - RAW(2)))
OPERATION(bit_and, RAW(1) & RAW(2))
OPERATION(bit_or, RAW(1) | RAW(2))
OPERATION(bit_xor, RAW(1) ^ RAW(2))
OPERATION(bit_not, ~RAW(1))
OPERATION(logical_not, !VALUE(1))
OPERATION(shift_left, (uint32_t)RAW(2) > 63 ? 0 : RAW(1) << (uint32_t)RAW(2))
OPERATION(shift_right, shifted_right(instruction, VALUE(1), RAW(2)))
OPERATION(count_ones, __builtin_popcountll(VALUE(1)))
OPERATION(count_leading_zeros, VALUE(1) ? __builtin_clzll(VALUE(1)) - (64 - BITS) : BITS)
OPERATION(reverse, reversed(RAW(1), BITS))
OPERATION(convert,
          sim_extend(HAS(SIM_SAT) ? saturate(widen(RAW(1), instruction->source_type), instruction->type)
                                  : sim_extend(RAW(1), instruction->source_type),
                     instruction->type))

SIM_HANDLER(find_bit)
{
    uint64_t value = IS_SIGNED && (int64_t)VALUE(1) < 0 ? ~VALUE(1) : VALUE(1);
    int highest = value ? 63 - __builtin_clzll(value) : -1;
    RESULT(0) = value && HAS(SIM_SHIFT_AMOUNT) ? BITS - 1 - highest : highest;
    return SIM_RUNNING;
}

SIM_HANDLER(funnel_shift)
{
    uint64_t pair = RAW(2) << 32 | (uint32_t)RAW(1);
    uint32_t count = RAW(3);
    count = HAS(SIM_CLAMP) && count >= 32 ? 32 : count & 31;
    RESULT(0) = HAS(SIM_LEFT) ? pair << count >> 32 : pair >> count;
    return SIM_RUNNING;
}

SIM_HANDLER(permute)
{
    uint64_t pair = RAW(2) << 32 | (uint32_t)RAW(1), result = 0;
    for (unsigned place = 0; place < 4; place++) {
        unsigned selector = RAW(3) >> 4 * place;
        uint8_t byte = pair >> 8 * (selector & 7);
        result |= (uint64_t)(selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * place;
    }
    RESULT(0) = result;
    return SIM_RUNNING;
}

SIM_HANDLER(look_up_logic)
{
    if (instruction->operand_count != 5)
        return sim_unsupported(thread, instruction);
    uint64_t result = 0;
    for (unsigned row = 0; row < 8; row++)
        if (RAW(4) >> row & 1)
            result |=
                (row & 4 ? RAW(1) : ~RAW(1)) & (row & 2 ? RAW(2) : ~RAW(2)) & (row & 1 ? RAW(3) : ~RAW(3));
    RESULT(0) = result;
    return SIM_RUNNING;
}

SIM_HANDLER(extract_field)
{
    unsigned length = RAW(3) & 0xff;
    uint64_t field = shifted_right(instruction, VALUE(1), RAW(2) & 0xff);
    RESULT(0) =
        length
            ? sim_extend(field, (struct sim_type){instruction->type.kind, length > 64 ? 64 : length, false})
            : 0;
    return SIM_RUNNING;
}

SIM_HANDLER(insert_field)
{
    unsigned position = RAW(3) & 0xff;
    uint64_t mask = position > 63 ? 0 : low_bits(RAW(4) & 0xff) << position;
    RESULT(0) = (RAW(2) & ~mask) | (RAW(1) << (position & 63) & mask);
    return SIM_RUNNING;
}

SIM_HANDLER(dot_product)
{
    struct sim_type left = {instruction->type.kind, 8, false},
                    right = {instruction->source_type.kind, 8, false};
    uint64_t total = RAW(3);
    for (unsigned shift = 0; shift < 32; shift += 8)
        total += sim_extend(RAW(1) >> shift, left) * sim_extend(RAW(2) >> shift, right);
    RESULT(0) = total;
    return SIM_RUNNING;
}

enum sim_state sim_compare_finish(struct sim_thread *thread, const struct sim_instruction *instruction,
                                  unsigned relation)
{
    uint64_t holds = (instruction->relations & relation) != 0, fails = !holds;
    if (instruction->operand_count > 3) {
        holds = sim_combine(instruction, holds, RAW(3) & 1);
        fails = sim_combine(instruction, fails, RAW(3) & 1);
    }
    bool gives_number = instruction->text[3] != 'p' && instruction->type.kind >= SIM_FLOAT;
    RESULT(0) = gives_number ? sim_float_encode(holds, instruction->type) : -holds;
    thread->registers[instruction->second_result] = fails;
    return SIM_RUNNING;
}

SIM_HANDLER(compare)
{
    struct sim_type type = instruction->source_type;
    uint64_t left = sim_extend(RAW(1), type), right = sim_extend(RAW(2), type);
    return sim_compare_finish(thread, instruction,
                              left == right                    ? SIM_EQUAL
                              : sim_is_less(left, right, type) ? SIM_LESS
                                                               : SIM_GREATER);
}

uint64_t sim_combine(const struct sim_instruction *instruction, uint64_t old, uint64_t value)
{
    if (HAS(SIM_AND))
        return old & value;
    if (HAS(SIM_OR))
        return old | value;
    if (HAS(SIM_XOR))
        return old ^ value;
    if (HAS(SIM_EXCH))
        return value;
    if (instruction->type.kind >= SIM_FLOAT)
        return sim_float_combine(instruction, old, value);
    if (HAS(SIM_INC))
        return old >= value ? 0 : old + 1;
    if (HAS(SIM_DEC))
        return old == 0 || old > value ? value : old - 1;
    if (HAS(SIM_MIN) || HAS(SIM_MAX))
        return sim_is_less(old, value, instruction->type) == HAS(SIM_MIN) ? old : value;
    return old + value;
}

const struct sim_opcode sim_integer_opcodes[] = {
    {"add", add, 3},
    {"addc", add_carry, 3},
    {"sub", subtract, 3},
    {"subc", subtract_borrow, 3},
    {"mul", multiply, 3},
    {"mad", multiply_add, 4},
    {"madc", multiply_add_carry, 4},
    {"mul24", multiply24, 3},
    {"mad24", multiply_add24, 4},
    {"div", divide, 3},
    {"rem", modulo, 3},
    {"abs", absolute, 2},
    {"neg", negate, 2},
    {"min", minimum, 3},
    {"max", maximum, 3},
    {"sad", add_distance, 4},
    {"and", bit_and, 3},
    {"or", bit_or, 3},
    {"xor", bit_xor, 3},
    {"not", bit_not, 2},
    {"cnot", logical_not, 2},
    {"shl", shift_left, 3},
    {"shr", shift_right, 3},
    {"popc", count_ones, 2},
    {"clz", count_leading_zeros, 2},
    {"brev", reverse, 2},
    {"bfind", find_bit, 2},
    {"shf", funnel_shift, 4},
    {"prmt", permute, 4},
    {"lop3", look_up_logic, 5},
    {"bfe", extract_field, 4},
    {"bfi", insert_field, 5},
    {"dp4a", dot_product, 4},
    {"cvt", convert, 2},
    {"setp", compare, 3},
    {"set", compare, 3},
    {NULL, NULL, 0},
};
