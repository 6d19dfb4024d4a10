/* Floating-point instructions.
 *
 * Narrow types are computed in double and rounded again, which is exact for +, -, *, / and square roots.
 * Approximate instructions give libm's result, not the hardware's bits. */
#include "machine.h"

#include <fenv.h>
#include <math.h>

union number {
    uint64_t bits;
    double wide;
    float narrow;
};

static inline unsigned element_bits(struct sim_type type)
{
    return type.paired ? 16 : type.bits;
}

static inline double smallest_normal(struct sim_type type)
{
    if (type.bits == 64)
        return 0x1p-1022;
    return type.kind == SIM_FLOAT && element_bits(type) == 16 ? 0x1p-14 : 0x1p-126;
}

static inline double decode(uint64_t bits, struct sim_type type)
{
    if (type.bits == 64)
        return (union number){bits}.wide;
    if (type.kind == SIM_BFLOAT)
        return (union number){bits << 16}.narrow;
    if (element_bits(type) == 32)
        return (union number){bits}.narrow;
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double magnitude = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent     ? ldexp(fraction + 1024, exponent - 25)
                                      : ldexp(fraction, -24);
    return bits & 0x8000 ? -magnitude : magnitude;
}

static uint64_t encode_half(double value, int fraction_bits, int bias)
{
    uint64_t sign = signbit(value) ? 0x8000 : 0, infinity = (uint64_t)(2 * bias + 1) << fraction_bits;
    if (isnan(value))
        return 0x7fff;
    if (isinf(value))
        return sign | infinity;
    int exponent = value == 0 || ilogb(value) < 1 - bias ? 1 - bias : ilogb(value);
    uint64_t magnitude = ((uint64_t)(exponent + bias - 1) << fraction_bits) +
                         (uint64_t)fabs(nearbyint(ldexp(value, fraction_bits - exponent)));
    if (magnitude < infinity)
        return sign | magnitude;
    bool overflows = fegetround() == FE_TONEAREST || fegetround() == (sign ? FE_DOWNWARD : FE_UPWARD);
    return sign | (infinity - !overflows);
}

uint64_t sim_float_encode(double value, struct sim_type type)
{
    if (type.bits == 64)
        return (union number){.wide = value}.bits;
    if (element_bits(type) == 16)
        return type.kind == SIM_BFLOAT ? encode_half(value, 7, 127) : encode_half(value, 10, 15);
    union number number = {0};
    number.narrow = (float)value;
    return isnan(value) ? 0x7fffffff : number.bits;
}

static inline double flush(double value, struct sim_type type)
{
    return fabs(value) < smallest_normal(type) ? copysign(0, value) : value;
}

static inline double source(const struct sim_instruction *instruction, uint64_t bits)
{
    double value = decode(bits, instruction->source_type);
    return HAS(SIM_FTZ) ? flush(value, instruction->source_type) : value;
}

static inline uint64_t finish(const struct sim_instruction *instruction, double value)
{
    struct sim_type type = instruction->type;
    if (HAS(SIM_SAT))
        value = value > 0 ? fmin(value, 1) : 0;
    if (HAS(SIM_RELU) && value < 0)
        value = 0;
    uint64_t bits = sim_float_encode(value, type);
    bool narrows_to_half = element_bits(type) == 16 && element_bits(instruction->source_type) > 16;
    return HAS(SIM_FTZ) && !narrows_to_half ? sim_float_encode(flush(decode(bits, type), type), type) : bits;
}

/* Runs a handler under the instruction's rounding mode. Not inlined, so no arithmetic moves across the
 * change. */
static __attribute__((noinline)) enum sim_state
rounded(struct sim_thread *thread, const struct sim_instruction *instruction, sim_handler *handler)
{
    fesetround(HAS(SIM_RZ) ? FE_TOWARDZERO : HAS(SIM_RM) ? FE_DOWNWARD : FE_UPWARD);
    enum sim_state state = handler(thread, instruction);
    fesetround(FE_TONEAREST);
    return state;
}

#define ROUNDED(name, handler)                                                                               \
    SIM_HANDLER(name)                                                                                        \
    {                                                                                                        \
        return HAS(SIM_RZ) || HAS(SIM_RM) || HAS(SIM_RP) ? rounded(thread, instruction, handler)             \
                                                         : handler(thread, instruction);                     \
    }
#define REAL(position) source(instruction, RAW(position) >> shift)
#define OPERATION(name, expression)                                                                          \
    SIM_HANDLER(name##_elements)                                                                             \
    {                                                                                                        \
        uint64_t result = 0;                                                                                 \
        for (unsigned shift = 0; shift <= 16U * instruction->type.paired; shift += 16)                       \
            result |= finish(instruction, expression) << shift;                                              \
        RESULT(0) = result;                                                                                  \
        return SIM_RUNNING;                                                                                  \
    }                                                                                                        \
    ROUNDED(name, name##_elements)

static double extreme(const struct sim_instruction *instruction, double left, double right, bool least)
{
    if (isnan(left) || isnan(right))
        return HAS(SIM_KEEP_NAN) ? NAN : isnan(left) ? right : left;
    bool less = left == right ? signbit(left) != 0 : left < right;
    return less == least ? left : right;
}

static double extreme_operand(struct sim_thread *thread, const struct sim_instruction *instruction,
                              unsigned shift, bool least)
{
    double value = REAL(1);
    for (unsigned position = 2; position < instruction->operand_count; position++)
        value = extreme(instruction, value, REAL(position), least);
    return value;
}

OPERATION(add, REAL(1) + REAL(2))
OPERATION(subtract, REAL(1) - REAL(2))
OPERATION(multiply, REAL(1) * REAL(2))
OPERATION(fuse, element_bits(instruction->type) == 32 ? fmaf(REAL(1), REAL(2), REAL(3))
                                                      : fma(REAL(1), REAL(2), REAL(3)))
OPERATION(divide, REAL(1) / REAL(2))
OPERATION(reciprocal, 1 / REAL(1))
OPERATION(root, sqrt(REAL(1)))
OPERATION(reciprocal_root, 1 / sqrt(REAL(1)))
OPERATION(absolute, fabs(REAL(1)))
OPERATION(negate, -REAL(1))
OPERATION(copy_sign, copysign(REAL(2), REAL(1)))
OPERATION(minimum, extreme_operand(thread, instruction, shift, true))
OPERATION(maximum, extreme_operand(thread, instruction, shift, false))
OPERATION(sine, sin(REAL(1)))
OPERATION(cosine, cos(REAL(1)))
OPERATION(logarithm, log2(REAL(1)))
OPERATION(exponential, exp2(REAL(1)))
OPERATION(hyperbolic_tangent, tanh(REAL(1)))

static uint64_t to_integer(double value, struct sim_type type, struct sim_type from)
{
    unsigned magnitude_bits = type.bits - (type.kind == SIM_SIGNED);
    uint64_t highest = UINT64_MAX >> (64 - magnitude_bits);
    double limit = ldexp(1, magnitude_bits);
    if (isnan(value))
        return type.bits == 64 || from.bits == 64 ? UINT64_C(1) << (type.bits - 1) : 0;
    if (value >= limit)
        return highest;
    if (type.kind == SIM_UNSIGNED)
        return value > 0 ? (uint64_t)value : 0;
    return value < -limit ? ~highest : (uint64_t)(int64_t)value;
}

static uint64_t convert_element(const struct sim_instruction *instruction, uint64_t bits)
{
    struct sim_type from = instruction->source_type, to = instruction->type;
    if (from.kind < SIM_FLOAT) {
        bits = sim_extend(bits, from);
        if (to.bits == 32)
            return finish(instruction, from.kind == SIM_SIGNED ? (float)(int64_t)bits : (float)bits);
        return finish(instruction, from.kind == SIM_SIGNED ? (double)(int64_t)bits : (double)bits);
    }
    /* In a conversion, .ftz concerns only the f32 side. */
    double value = from.bits == 32 ? source(instruction, bits) : decode(bits, from);
    if (HAS(SIM_INTEGRAL))
        value = nearbyint(value);
    return to.kind < SIM_FLOAT ? to_integer(value, to, from) : finish(instruction, value);
}

SIM_HANDLER(convert_elements)
{
    uint64_t first = convert_element(instruction, RAW(1));
    RESULT(0) = instruction->operand_count == 3 ? first << 16 | convert_element(instruction, RAW(2)) : first;
    return SIM_RUNNING;
}
ROUNDED(convert, convert_elements)

static unsigned relate(struct sim_thread *thread, const struct sim_instruction *instruction, unsigned shift)
{
    double left = REAL(1), right = REAL(2);
    return left < right ? SIM_LESS : left > right ? SIM_GREATER : left == right ? SIM_EQUAL : SIM_UNORDERED;
}

SIM_HANDLER(compare)
{
    unsigned low = relate(thread, instruction, 0);
    if (!instruction->source_type.paired)
        return sim_compare_finish(thread, instruction, low);
    uint64_t saved = RESULT(0);
    sim_compare_finish(thread, instruction, relate(thread, instruction, 16));
    uint64_t high = RESULT(0);
    RESULT(0) = saved;
    sim_compare_finish(thread, instruction, low);
    RESULT(0) = high << 16 | (uint16_t)RESULT(0);
    thread->registers[instruction->second_result] = high;
    return SIM_RUNNING;
}

SIM_HANDLER(classify)
{
    double value = decode(RAW(1), instruction->type);
    bool subnormal = value != 0 && fabs(value) < smallest_normal(instruction->type);
    uint64_t classes =
        isnan(value)
            ? SIM_BIT(SIM_NOT_A_NUMBER)
            : SIM_BIT(SIM_NUMBER) |
                  (isinf(value) ? SIM_BIT(SIM_INFINITE)
                                : SIM_BIT(SIM_FINITE) | SIM_BIT(subnormal ? SIM_SUBNORMAL : SIM_NORMAL));
    RESULT(0) = (classes & instruction->modifiers) != 0;
    return SIM_RUNNING;
}

uint64_t sim_float_combine(const struct sim_instruction *instruction, uint64_t old, uint64_t value)
{
    struct sim_type type = instruction->type;
    uint64_t result = 0;
    for (unsigned shift = 0; shift <= 16U * type.paired; shift += 16) {
        double left = decode(old >> shift, type), right = decode(value >> shift, type),
               combined = left + right;
        if (!HAS(SIM_ADD))
            combined = extreme(instruction, left, right, HAS(SIM_MIN));
        else if (element_bits(type) == 32 && !HAS(SIM_SHARED))
            combined = flush(flush(left, type) + flush(right, type), type);
        result |= sim_float_encode(combined, type) << shift;
    }
    return result;
}

const struct sim_opcode sim_float_opcodes[] = {
    {"add", add, 3},
    {"sub", subtract, 3},
    {"mul", multiply, 3},
    {"fma", fuse, 4},
    {"mad", fuse, 4},
    {"div", divide, 3},
    {"rcp", reciprocal, 2},
    {"sqrt", root, 2},
    {"rsqrt", reciprocal_root, 2},
    {"abs", absolute, 2},
    {"neg", negate, 2},
    {"copysign", copy_sign, 3},
    {"min", minimum, 3},
    {"max", maximum, 3},
    {"sin", sine, 2},
    {"cos", cosine, 2},
    {"lg2", logarithm, 2},
    {"ex2", exponential, 2},
    {"tanh", hyperbolic_tangent, 2},
    {"cvt", convert, 2},
    {"setp", compare, 3},
    {"set", compare, 3},
    {"testp", classify, 2},
    {NULL, NULL, 0},
};
