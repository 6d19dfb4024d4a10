/* The body of a routine: scopes, labels, instructions and their operands. */
#include "parser.h"

#include <ctype.h>

static const struct {
    const char *name;
    struct sim_operand operand;
} special_registers[] = {
    {"%tid.x", {0, SIM_TID}},
    {"%tid.y", {0, SIM_TID + 1}},
    {"%tid.z", {0, SIM_TID + 2}},
    {"%ntid.x", {0, SIM_NTID}},
    {"%ntid.y", {0, SIM_NTID + 1}},
    {"%ntid.z", {0, SIM_NTID + 2}},
    {"%ctaid.x", {0, SIM_CTAID}},
    {"%ctaid.y", {0, SIM_CTAID + 1}},
    {"%ctaid.z", {0, SIM_CTAID + 2}},
    {"%nctaid.x", {0, SIM_NCTAID}},
    {"%nctaid.y", {0, SIM_NCTAID + 1}},
    {"%nctaid.z", {0, SIM_NCTAID + 2}},
    {"%laneid", {0, SIM_LANE}},
    {"%warpid", {0, SIM_WARP}},
    {"%lanemask_eq", {0, SIM_LANES_EQUAL}},
    {"%lanemask_lt", {0, SIM_LANES_BELOW}},
    {"%lanemask_le", {0, SIM_LANES_UP_TO}},
    {"%lanemask_gt", {0, SIM_LANES_ABOVE}},
    {"%lanemask_ge", {0, SIM_LANES_FROM}},
    {"%dynamic_smem_size", {0, SIM_DYNAMIC_SHARED_SIZE}},
    {"%envreg1", {0, SIM_GRID_WORKSPACE}},
    {"%envreg2", {0, SIM_ZERO}},
    {"%smid", {0, SIM_ZERO}},
    {"WARP_SZ", {32, SIM_ZERO}},
    {"_", {0, SIM_SINK}},
};

static bool matches(const struct sim_name *name, struct sim_token token, struct sim_operand *operand)
{
    *operand = name->operand;
    if (!name->range)
        return sim_token_equal(name->token, token);
    size_t length = name->token.length;
    if (token.length <= length || memcmp(name->token.text, token.text, length) != 0 ||
        !isdigit((unsigned char)token.text[length]))
        return false;
    char *end;
    unsigned long number = strtoul(token.text + length, &end, 10);
    operand->index += number;
    return end == token.text + token.length && number < name->range;
}

static bool look_up(const struct sim_parser *parser, struct sim_token token, struct sim_operand *operand)
{
    for (size_t index = parser->name_count; index-- > 0;)
        if (!parser->names[index].is_label && matches(&parser->names[index], token, operand))
            return true;
    for (size_t index = 0; index < SIM_COUNT(special_registers); index++) {
        *operand = special_registers[index].operand;
        if (sim_token_is(token, special_registers[index].name))
            return true;
    }
    return false;
}

bool sim_parser_operand(struct sim_parser *parser, struct sim_type type, struct sim_operand *operand)
{
    bool negated = sim_parser_accept(parser, "!");
    if (sim_token_is(parser->token, "-") || isdigit((unsigned char)parser->token.text[0])) {
        *operand = (struct sim_operand){sim_parser_number(parser, type), SIM_ZERO};
    } else {
        if (!look_up(parser, parser->token, operand))
            return false;
        sim_parser_take(parser);
    }
    operand->constant += negated; /* only a predicate's lowest bit is read */
    while (sim_parser_accept(parser, "+") || sim_token_is(parser->token, "-"))
        operand->constant += sim_parser_integer(parser);
    return true;
}

static void give_up(struct sim_parser *parser, struct sim_instruction *instruction)
{
    char text[256];
    int length = snprintf(text, sizeof text, "%.120s with %.*s", instruction->text,
                          (int)(parser->token.length % 100), parser->token.text);
    free(instruction->text);
    instruction->text = sim_duplicate(text, length);
    instruction->run = sim_unsupported;
}

static void parse_operands(struct sim_parser *parser, struct sim_instruction *instruction)
{
    bool is_call = strncmp(instruction->text, "call", 4) == 0, in_results = true;
    int depth = 0;
    while (!sim_token_is(parser->token, ";")) {
        char mark = parser->token.text[0];
        if (mark && strchr("{[()]},", mark)) {
            sim_parser_take(parser);
            depth += (strchr("{[(", mark) != NULL) - (strchr(")]}", mark) != NULL);
            in_results &= mark != ',' || depth > 0;
            continue;
        }
        if (strncmp(parser->token.text, "%clock", 6) == 0 ||
            strncmp(parser->token.text, "%globaltimer", 12) == 0) {
            instruction->run = sim_read_clock;
            return;
        }
        bool is_second_result = sim_parser_accept(parser, "|");
        struct sim_operand operand;
        if (!sim_parser_operand(parser, instruction->source_type, &operand)) {
            /* An indirect call ends with its prototype's label. */
            if (!is_call || depth > 0 || instruction->operand_count == instruction->result_count)
                give_up(parser, instruction);
            return;
        }
        if (is_second_result) {
            instruction->second_result = operand.index;
            continue;
        }
        *SIM_APPEND(instruction->operands, instruction->operand_count) = operand;
        instruction->result_count += in_results && (!is_call || depth > 0);
    }
}

static struct sim_instruction *append_instruction(struct sim_parser *parser, struct sim_token opcode,
                                                  unsigned *fewest_operands)
{
    struct sim_instruction *instruction =
        SIM_APPEND(parser->program->instructions, parser->program->instruction_count);
    *instruction = (struct sim_instruction){.text = sim_duplicate(opcode.text, opcode.length),
                                            .line = parser->line,
                                            .guard_negated = true,
                                            .second_result = SIM_SINK};
    *fewest_operands = sim_instruction_decode(instruction);
    return instruction;
}

static void parse_statement(struct sim_parser *parser)
{
    struct sim_operand guard = {1, SIM_ZERO};
    if (sim_parser_accept(parser, "@") &&
        !sim_parser_operand(parser, (struct sim_type){SIM_UNSIGNED, 1, false}, &guard))
        sim_parser_reject(parser, "undeclared predicate");
    struct sim_token word = sim_parser_take(parser);
    size_t position = parser->program->instruction_count;
    if (sim_parser_accept(parser, ":")) {
        *SIM_APPEND(parser->names, parser->name_count) =
            (struct sim_name){.token = word, .operand = {position, SIM_ZERO}, .is_label = true};
        return;
    }
    unsigned fewest_operands;
    struct sim_instruction *instruction = append_instruction(parser, word, &fewest_operands);
    instruction->guard = guard.index;
    instruction->guard_negated = guard.constant;
    if (sim_token_is(word, "bra") || sim_token_is(word, "bra.uni")) {
        (void)SIM_APPEND(instruction->operands, instruction->operand_count);
        *SIM_APPEND(parser->jumps, parser->jump_count) = (struct sim_jump){parser->token, position};
    } else if (instruction->run != sim_unsupported) {
        parse_operands(parser, instruction);
    }
    if (instruction->operand_count < fewest_operands && instruction->run != sim_unsupported &&
        instruction->run != sim_read_clock)
        sim_parser_reject(parser, "too few operands");
    sim_parser_skip_past(parser, ";");
}

/* Binds the scope's jumps to its labels, and leaves the others to the enclosing scope. */
static void close_scope(struct sim_parser *parser, size_t first_name, size_t first_jump)
{
    size_t kept = first_jump;
    for (size_t index = first_jump; index < parser->jump_count; index++) {
        struct sim_jump jump = parser->jumps[index];
        size_t name = first_name;
        while (name < parser->name_count &&
               !(parser->names[name].is_label && sim_token_equal(parser->names[name].token, jump.label)))
            name++;
        if (name == parser->name_count)
            parser->jumps[kept++] = jump;
        else
            parser->program->instructions[jump.instruction].operands[0].constant =
                parser->names[name].operand.constant - jump.instruction;
    }
    parser->jump_count = kept;
    parser->name_count = first_name;
}

static void parse_scope(struct sim_parser *parser)
{
    size_t first_name = parser->name_count, first_jump = parser->jump_count;
    while (!sim_parser_accept(parser, "}")) {
        if (sim_parser_accept(parser, "{"))
            parse_scope(parser);
        else if (sim_token_is(parser->token, ".loc"))
            sim_parser_skip_line(parser);
        else if (sim_parser_declaration(parser))
            continue;
        else if (parser->token.text[0] == '.' || parser->token.text[0] == ';')
            sim_parser_skip_past(parser, ";");
        else
            parse_statement(parser);
    }
    close_scope(parser, first_name, first_jump);
}

void sim_parser_body(struct sim_parser *parser)
{
    unsigned fewest_operands;
    parse_scope(parser);
    append_instruction(parser, (struct sim_token){"ret", 3}, &fewest_operands);
    if (parser->jump_count) {
        parser->token = parser->jumps[0].label;
        sim_parser_reject(parser, "undefined label");
    }
}
