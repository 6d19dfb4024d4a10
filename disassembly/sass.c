/* Counts NVIDIA's machine instructions. Two things cannot be told from an instruction's name:
 *
 *   - HFMA2 also serves to load a constant, to add and to multiply. Its operands say which.
 *   - Many float atomics are a compare-and-swap of plain bits. One pass in address order keeps track of the
 *     registers that hold the result of float arithmetic; swapping such a value in is a float atomic. */
#include "disassembly/sass.h"

#include "disassembly/traits.h"

#include <ctype.h>
#include <stdio.h>

enum {
    OPERAND_LIMIT = 8,    /* more than the arithmetic that is counted has; later ones are ignored */
    REGISTER_COUNT = 256, /* SASS numbers a general register with 8 bits */
    COPIES = 1 << 8,      /* moves or repacks the bits of its operands */
    SWAPS = 1 << 9,
    HALF_FUSED = 1 << 10
};

static const rc_trait_rule rules[] = {
    {"ATOM*.CAS*", SWAPS},
    {"ATOM*.ADD*F[136][624]*", RC_TRAIT_FLOAT_ATOMIC},
    {"RED*.ADD*F[136][624]*", RC_TRAIT_FLOAT_ATOMIC},
    {"SU[AR]*.ADD*F[136][624]*", RC_TRAIT_FLOAT_ATOMIC},
    {"UBLKRED*.ADD*F[136][624]*", RC_TRAIT_FLOAT_ATOMIC},
    {"UTMAREDG*.ADD*", RC_TRAIT_FLOAT_ATOMIC}, /* its type is in a descriptor, and nearly always a float */
    {"FFMA*.FTZ*", RC_TRAIT_FUSED | RC_TRAIT_COARSE},
    {"FMUL*.FTZ*", RC_TRAIT_MULTIPLY | RC_TRAIT_COARSE},
    {"FADD*.FTZ*", RC_TRAIT_ADDITION | RC_TRAIT_COARSE},
    {"[FD]FMA*", RC_TRAIT_FUSED},
    {"[FD]MUL*", RC_TRAIT_MULTIPLY},
    {"[FD]ADD*", RC_TRAIT_ADDITION},
    {"HADD2.F32*", COPIES}, /* widens a half */
    {"HADD2*", RC_TRAIT_ADDITION | RC_TRAIT_COARSE},
    {"HMUL2*", RC_TRAIT_MULTIPLY | RC_TRAIT_COARSE},
    {"HFMA2*", HALF_FUSED},
    {"[HQ]MMA*", RC_TRAIT_COARSE},
    {"[HQ]GMMA*", RC_TRAIT_COARSE},
    {"UTC[HQO]MMA*", RC_TRAIT_COARSE},
    {"MUFU*", RC_TRAIT_COARSE},
    {"F2FP*", RC_TRAIT_COARSE | COPIES},
    {"F2F.*F16.F*", RC_TRAIT_COARSE | COPIES},
    {"F2F.F32.F64*", RC_TRAIT_COARSE | COPIES},
    {"F2F*", COPIES},
    {"MOV*", COPIES},
    {"PRMT*", COPIES},
    {"LOP3*", COPIES},
    {"SHF*", COPIES},
    {"SEL", COPIES},
    {"FSEL*", COPIES},
    {"IMAD.MOV*", COPIES},
    {"IMAD.U32", COPIES},
    {"IMAD.SHL*", COPIES},
    {NULL, 0},
};

typedef struct instruction {
    char pieces[256];
    const char *name;
    const char *operands[OPERAND_LIMIT];
    size_t operand_count;
    bool conditional;
} instruction;

typedef struct reader {
    bool computed[REGISTER_COUNT + 1];
    struct rc_code_line line;
    bool line_is_settled;
} reader;

static bool parse(instruction *parsed, const char *text)
{
    *parsed = (instruction){.conditional = text[0] == '@'};
    snprintf(parsed->pieces, sizeof parsed->pieces, "%s", text);
    char *rest = parsed->pieces;
    if (parsed->conditional)
        strsep(&rest, " ");
    parsed->name = strsep(&rest, " ");
    while (rest && parsed->operand_count < OPERAND_LIMIT) {
        rest += strspn(rest, " ");
        parsed->operands[parsed->operand_count++] = strsep(&rest, ",");
    }
    return parsed->name && isupper((unsigned char)parsed->name[0]);
}

/* REGISTER_COUNT for anything but a general register. */
static size_t register_of(const char *operand)
{
    operand += strspn(operand, "-|~");
    bool is_register = operand[0] == 'R' && isdigit((unsigned char)operand[1]);
    size_t number = is_register ? strtoul(operand + 1, NULL, 10) : REGISTER_COUNT;
    return number < REGISTER_COUNT ? number : REGISTER_COUNT;
}

static bool is_zero(const char *operand)
{
    return strncmp(operand + (operand[0] == '-'), "RZ", 2) == 0;
}

static unsigned half_fused_traits(const instruction *fused)
{
    const char *const *operands = fused->operands;
    if (fused->operand_count < 4 || is_zero(operands[1]))
        return 0;
    if (strcmp(operands[2], "1") == 0 && strcmp(operands[3], "1") == 0)
        return RC_TRAIT_ADDITION | RC_TRAIT_COARSE;
    return (is_zero(operands[fused->operand_count - 1]) ? RC_TRAIT_MULTIPLY : RC_TRAIT_FUSED) |
           RC_TRAIT_COARSE;
}

static void track_result(reader *state, const instruction *current, unsigned traits)
{
    size_t first = current->operand_count > 1 && current->operands[0][0] == 'P' && traits & (SWAPS | COPIES);
    size_t result = current->operand_count ? register_of(current->operands[first]) : REGISTER_COUNT;
    if (result == REGISTER_COUNT)
        return;
    bool computed = traits & RC_TRAIT_ARITHMETIC || (current->conditional && state->computed[result]);
    for (size_t i = first + 1; traits & COPIES && i < current->operand_count; i++)
        computed |= state->computed[register_of(current->operands[i])];
    state->computed[result] = computed;
}

static void read_instruction(reader *state, const char *text, rc_code_facts *facts)
{
    instruction current;
    if (!parse(&current, text) || strcmp(current.name, "NOP") == 0)
        return;
    unsigned traits = rc_traits_classify(rules, current.name);
    if (traits & HALF_FUSED)
        traits = half_fused_traits(&current);
    if (traits & SWAPS && current.operand_count &&
        state->computed[register_of(current.operands[current.operand_count - 1])])
        traits |= RC_TRAIT_FLOAT_ATOMIC;
    track_result(state, &current, traits);
    rc_traits_add(facts, traits, current.conditional ? text + (current.name - current.pieces) : text,
                  &state->line);
}

/* An inlined call gives several lines, the innermost first. The one to show is the first that is not in a
 * library's header. */
static void read_line(reader *state, char *text)
{
    static const char separator[] = "\", line ";
    char *end = strstr(text, separator);
    if (!end || state->line_is_settled)
        return;
    *end = 0;
    snprintf(state->line.file, sizeof state->line.file, "%s", text);
    state->line.number = (uint32_t)strtoul(end + strlen(separator), NULL, 10);
    state->line_is_settled = !strstr(text, "/include/") && !strstr(text, "/triton/language/");
}

void rc_sass_count(char *listing, rc_code_facts *facts)
{
    static const char file_mark[] = "//## File \"";
    reader state = {0};
    for (char *text; (text = strsep(&listing, "\n"));) {
        text += strspn(text, " \t");
        char *address_end = strncmp(text, "/*", 2) == 0 ? strstr(text + 2, "*/") : NULL;
        if (strncmp(text, file_mark, strlen(file_mark)) == 0) {
            read_line(&state, text + strlen(file_mark));
        } else if (address_end && strchr(address_end, ';')) {
            text = address_end + 2;
            text += strspn(text, " \t{");
            *strchrnul(text, ';') = 0;
            read_instruction(&state, text, facts);
            state.line_is_settled = false;
        }
    }
}
