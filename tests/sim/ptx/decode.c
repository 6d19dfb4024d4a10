/* From an opcode's text, such as "ld.global.v4.u32", to a handler, types and modifiers. */
#include "machine.h"

static const struct {
    const char *name;
    struct sim_type type;
} types[] = {
    {"pred", {SIM_UNSIGNED, 1, false}}, {"b8", {SIM_UNSIGNED, 8, false}},
    {"b16", {SIM_UNSIGNED, 16, false}}, {"b32", {SIM_UNSIGNED, 32, false}},
    {"b64", {SIM_UNSIGNED, 64, false}}, {"u8", {SIM_UNSIGNED, 8, false}},
    {"u16", {SIM_UNSIGNED, 16, false}}, {"u32", {SIM_UNSIGNED, 32, false}},
    {"u64", {SIM_UNSIGNED, 64, false}}, {"s8", {SIM_SIGNED, 8, false}},
    {"s16", {SIM_SIGNED, 16, false}},   {"s32", {SIM_SIGNED, 32, false}},
    {"s64", {SIM_SIGNED, 64, false}},   {"f16", {SIM_FLOAT, 16, false}},
    {"f32", {SIM_FLOAT, 32, false}},    {"f64", {SIM_FLOAT, 64, false}},
    {"f16x2", {SIM_FLOAT, 32, true}},   {"bf16", {SIM_BFLOAT, 16, false}},
    {"bf16x2", {SIM_BFLOAT, 32, true}},
};

static const struct {
    const char *name;
    enum sim_modifier modifier;
} modifiers[] = {
    {"lo", SIM_LO},
    {"hi", SIM_HI},
    {"wide", SIM_WIDE},
    {"cc", SIM_CC},
    {"sat", SIM_SAT},
    {"ftz", SIM_FTZ},
    {"relu", SIM_RELU},
    {"NaN", SIM_KEEP_NAN},
    {"rz", SIM_RZ},
    {"rm", SIM_RM},
    {"rp", SIM_RP},
    {"rni", SIM_INTEGRAL},
    {"rzi", SIM_INTEGRAL},
    {"rmi", SIM_INTEGRAL},
    {"rpi", SIM_INTEGRAL},
    {"rzi", SIM_RZ},
    {"rmi", SIM_RM},
    {"rpi", SIM_RP},
    {"shared", SIM_SHARED},
    {"shared::cta", SIM_SHARED},
    {"global", SIM_GLOBAL},
    {"const", SIM_GLOBAL},
    {"local", SIM_LOCAL},
    {"to", SIM_TO},
    {"volatile", SIM_VOLATILE},
    {"acquire", SIM_VOLATILE},
    {"relaxed", SIM_VOLATILE},
    {"cv", SIM_VOLATILE},
    {"l", SIM_LEFT},
    {"clamp", SIM_CLAMP},
    {"shiftamt", SIM_SHIFT_AMOUNT},
    {"add", SIM_ADD},
    {"min", SIM_MIN},
    {"max", SIM_MAX},
    {"and", SIM_AND},
    {"or", SIM_OR},
    {"xor", SIM_XOR},
    {"cas", SIM_CAS},
    {"exch", SIM_EXCH},
    {"inc", SIM_INC},
    {"dec", SIM_DEC},
    {"popc", SIM_POPC},
    {"up", SIM_UP},
    {"down", SIM_DOWN},
    {"bfly", SIM_BUTTERFLY},
    {"all", SIM_ALL},
    {"any", SIM_ANY},
    {"uni", SIM_UNIFORM},
    {"ballot", SIM_BALLOT},
    {"warp", SIM_WARP_WIDE},
    {"arrive", SIM_ARRIVE},
    {"red", SIM_REDUCE},
    {"trans", SIM_TRANSPOSED},
    {"finite", SIM_FINITE},
    {"infinite", SIM_INFINITE},
    {"number", SIM_NUMBER},
    {"notanumber", SIM_NOT_A_NUMBER},
    {"normal", SIM_NORMAL},
    {"subnormal", SIM_SUBNORMAL},
};

/* Indexed by a set of enum sim_relation. */
static const char *const comparisons[] = {"",    "lt",  "eq",  "le",  "gt",  "ne",  "ge", "num",
                                          "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"};
static const char *const unsigned_comparisons[] = {"", "lo", "", "ls", "hi", "", "hs"};

/* Defaults, and hints that mean nothing on sequentially consistent memory without caches. */
static const char *const ignored[] = {
    "rn",      "approx", "full",         "noftz",       "r",    "wrap",       "idx",     "sync",
    "aligned", "param",  "param::entry", "param::func", "weak", "release",    "acq_rel", "sc",
    "mmio",    "cta",    "cluster",      "gpu",         "gl",   "sys",        "nc",      "ca",
    "cg",      "cs",     "lu",           "wb",          "wt",   "fractional", "m8n8",
};

static size_t position(const char *const *names, size_t count, const char *name)
{
    size_t index = 0;
    while (index < count && strcmp(names[index], name) != 0)
        index++;
    return index;
}

bool sim_type_find(const char *name, struct sim_type *type)
{
    for (size_t index = 0; index < SIM_COUNT(types); index++) {
        if (strcmp(types[index].name, name) == 0) {
            *type = types[index].type;
            return true;
        }
    }
    return false;
}

static bool apply_modifier(struct sim_instruction *instruction, const char *name)
{
    bool known = position(ignored, SIM_COUNT(ignored), name) < SIM_COUNT(ignored) ||
                 strncmp(name, "L1", 2) == 0 || strncmp(name, "L2", 2) == 0;
    for (size_t index = 0; index < SIM_COUNT(modifiers); index++) {
        if (strcmp(modifiers[index].name, name) == 0) {
            instruction->modifiers |= SIM_BIT(modifiers[index].modifier);
            known = true;
        }
    }
    size_t relations = position(unsigned_comparisons, SIM_COUNT(unsigned_comparisons), name);
    if (relations == SIM_COUNT(unsigned_comparisons))
        relations = position(comparisons, SIM_COUNT(comparisons), name);
    if (relations < SIM_COUNT(comparisons)) {
        instruction->relations = relations;
        return true;
    }
    if ((name[0] == 'v' || name[0] == 'x') && name[1] && strchr("1248", name[1]) && !name[2]) {
        instruction->vector = name[1] - '0';
        return true;
    }
    return known;
}

static const struct sim_opcode *find_opcode(const char *name, bool floating)
{
    const struct sim_opcode *families[] = {sim_memory_opcodes, sim_control_opcodes, sim_collective_opcodes,
                                           floating ? sim_float_opcodes : sim_integer_opcodes};
    for (size_t family = 0; family < SIM_COUNT(families); family++)
        for (const struct sim_opcode *opcode = families[family]; opcode->name; opcode++)
            if (strcmp(opcode->name, name) == 0)
                return opcode;
    return NULL;
}

unsigned sim_instruction_decode(struct sim_instruction *instruction)
{
    char text[160], *rest = text;
    snprintf(text, sizeof text, "%s", instruction->text);
    const char *name = strsep(&rest, ".");
    unsigned type_count = 0;
    bool known = true;
    instruction->vector = 1;
    instruction->type = instruction->source_type = (struct sim_type){SIM_UNSIGNED, 32, false};
    while (rest) {
        const char *word = strsep(&rest, ".");
        if (!sim_type_find(word, &instruction->source_type))
            known &= apply_modifier(instruction, word);
        else if (type_count++ == 0)
            instruction->type = instruction->source_type;
    }
    bool converts_to_float = strcmp(name, "cvt") == 0 && instruction->type.kind >= SIM_FLOAT;
    const struct sim_opcode *opcode =
        find_opcode(name, instruction->source_type.kind >= SIM_FLOAT || converts_to_float);
    known &= opcode && type_count <= 2;
    instruction->run = known ? opcode->run : sim_unsupported;
    return known ? opcode->fewest_operands + instruction->vector - 1 : 0;
}

enum sim_state sim_unsupported(struct sim_thread *thread, const struct sim_instruction *instruction)
{
    sim_fail("unsupported PTX instruction '%s' in kernel %s, PTX line %u", instruction->text,
             thread->grid->kernel->name, instruction->line);
}
