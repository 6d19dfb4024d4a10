/* The structure of a PTX module: its header, variables and routines. */
#include "parser.h"

struct declarator {
    struct sim_token name;
    struct sim_type type;
    uint64_t size, alignment;
    bool managed, unsized;
};

static void declare(struct sim_parser *parser, struct sim_token name, uint32_t index, uint64_t constant)
{
    *SIM_APPEND(parser->names, parser->name_count) =
        (struct sim_name){.token = name, .operand = {constant, index}};
}

static struct declarator parse_type(struct sim_parser *parser)
{
    struct declarator declarator = {0};
    unsigned vector = 1;
    bool pointer = false;
    while (parser->token.text[0] == '.') {
        char word[32];
        struct sim_token token = sim_parser_take(parser);
        snprintf(word, sizeof word, "%.*s", (int)token.length - 1, token.text + 1);
        if (strcmp(word, "align") == 0) {
            uint64_t alignment = sim_parser_integer(parser);
            declarator.alignment = pointer ? declarator.alignment : alignment;
        } else if (strcmp(word, "attribute") == 0) {
            declarator.managed = true;
            sim_parser_skip_past(parser, ")");
        } else if (word[0] == 'v') {
            vector = strtoul(word + 1, NULL, 10);
        } else if (strcmp(word, "b128") == 0) {
            declarator.size = 16;
        } else if (sim_type_find(word, &declarator.type)) {
            declarator.size = (declarator.type.bits + 7) / 8;
        }
        pointer |= strcmp(word, "ptr") == 0;
    }
    declarator.size *= vector;
    if (!declarator.size)
        sim_parser_reject(parser, "expected a type");
    if (!declarator.alignment)
        declarator.alignment = declarator.size;
    return declarator;
}

static struct declarator parse_name(struct sim_parser *parser, struct declarator declarator)
{
    declarator.name = sim_parser_take(parser);
    while (sim_parser_accept(parser, "[")) {
        if (sim_token_is(parser->token, "]"))
            declarator.unsized = true;
        else
            declarator.size *= sim_parser_integer(parser);
        sim_parser_expect(parser, "]");
    }
    return declarator;
}

static uint32_t lay_out(uint32_t *used, const struct declarator *declarator)
{
    uint32_t offset = sim_round_up(*used, declarator->alignment);
    *used = offset + declarator->size;
    return offset;
}

static uint64_t parse_initial_value(struct sim_parser *parser, struct sim_type type)
{
    if (sim_parser_accept(parser, "generic"))
        sim_parser_expect(parser, "(");
    struct sim_operand operand;
    if (!sim_parser_operand(parser, type, &operand))
        sim_parser_reject(parser, "an initialiser names something undeclared");
    if (sim_parser_accept(parser, "(")) {
        /* "0xFF00(address)" picks one byte of an address. */
        uint64_t address = parse_initial_value(parser, type);
        sim_parser_accept(parser, ")");
        return operand.constant ? (address & operand.constant) >> __builtin_ctzll(operand.constant) : 0;
    }
    if (sim_parser_accept(parser, ")") && sim_parser_accept(parser, "+"))
        operand.constant += sim_parser_integer(parser);
    return operand.constant;
}

static void define_global(struct sim_parser *parser, const struct declarator *declarator)
{
    struct sim_program *program = parser->program;
    struct sim_span span = {0};
    if (parser->place)
        span = parser->place(parser->owner, declarator->size, declarator->managed);
    *SIM_APPEND(program->variables, program->variable_count) = (struct sim_variable){
        sim_duplicate(declarator->name.text, declarator->name.length), span.address, declarator->size};
    declare(parser, declarator->name, SIM_ZERO, span.address);
    if (!sim_parser_accept(parser, "="))
        return;
    size_t size = declarator->type.bits / 8;
    for (size_t offset = 0; !sim_token_is(parser->token, ";");) {
        if (sim_parser_accept(parser, "{") || sim_parser_accept(parser, "}") ||
            sim_parser_accept(parser, ","))
            continue;
        uint64_t value = parse_initial_value(parser, declarator->type);
        if (offset + size > declarator->size)
            sim_parser_reject(parser, "too many initial values");
        if (span.host)
            memcpy(span.host + offset, &value, size);
        offset += size;
    }
}

static void define_shared(struct sim_parser *parser, const struct declarator *declarator)
{
    uint32_t *used = parser->routine ? &parser->routine->shared_bytes : &parser->module_shared_bytes;
    if (declarator->unsized)
        declare(parser, declarator->name, SIM_DYNAMIC_SHARED, 0);
    else
        declare(parser, declarator->name, SIM_ZERO, lay_out(used, declarator));
}

static void define_local(struct sim_parser *parser, const struct declarator *declarator)
{
    declare(parser, declarator->name, SIM_FRAME, lay_out(&parser->routine->local_bytes, declarator));
}

static void define_register(struct sim_parser *parser, const struct declarator *declarator)
{
    uint32_t range = 0;
    if (sim_parser_accept(parser, "<")) {
        range = sim_parser_integer(parser);
        sim_parser_expect(parser, ">");
    }
    declare(parser, declarator->name, parser->routine->register_count, 0);
    parser->names[parser->name_count - 1].range = range;
    parser->routine->register_count += range ? range : 1;
}

bool sim_parser_declaration(struct sim_parser *parser)
{
    static const struct {
        const char *space;
        void (*define)(struct sim_parser *, const struct declarator *);
        bool needs_routine;
    } spaces[] = {
        {".reg", define_register, true},   {".local", define_local, true},
        {".param", define_local, true},    {".shared", define_shared, false},
        {".global", define_global, false}, {".const", define_global, false},
    };
    for (size_t index = 0; index < SIM_COUNT(spaces); index++) {
        if ((spaces[index].needs_routine && !parser->routine) ||
            !sim_parser_accept(parser, spaces[index].space))
            continue;
        struct declarator type = parse_type(parser);
        do {
            struct declarator declarator = parse_name(parser, type);
            spaces[index].define(parser, &declarator);
        } while (sim_parser_accept(parser, ","));
        sim_parser_expect(parser, ";");
        return true;
    }
    return false;
}

static struct sim_parameter parse_parameter(struct sim_parser *parser, struct sim_routine *routine)
{
    if (!sim_parser_accept(parser, ".param"))
        sim_parser_reject(parser, "only .param parameters are supported");
    struct declarator declarator = parse_name(parser, parse_type(parser));
    uint32_t offset =
        lay_out(routine->is_kernel ? &routine->parameter_bytes : &routine->local_bytes, &declarator);
    if (routine->is_kernel)
        declare(parser, declarator.name, SIM_ZERO, SIM_WINDOW(SIM_WINDOW_ARGUMENTS) + offset);
    else
        declare(parser, declarator.name, SIM_FRAME, offset);
    return (struct sim_parameter){offset, declarator.size};
}

static void parse_tuning(struct sim_parser *parser, struct sim_routine *routine)
{
    while (!sim_token_is(parser->token, "{") && !sim_token_is(parser->token, ";")) {
        struct sim_token token = sim_parser_take(parser);
        uint32_t *extent = sim_token_is(token, ".reqntid")             ? routine->required_block
                           : sim_token_is(token, ".maxntid")           ? routine->maximum_block
                           : sim_token_is(token, ".reqnctapercluster") ? routine->required_cluster
                                                                       : NULL;
        for (int axis = 0; extent && axis < 3; axis++)
            extent[axis] = axis == 0 || sim_parser_accept(parser, ",") ? sim_parser_integer(parser) : 1;
    }
}

static void parse_routine(struct sim_parser *parser, bool is_kernel)
{
    struct sim_program *program = parser->program;
    size_t outer_names = parser->name_count;
    declare(parser, parser->token, SIM_ZERO, 0); /* the routine's own name, which follows its result */
    struct sim_routine fresh = {.is_kernel = is_kernel,
                                .target = program->target,
                                .register_count = SIM_FIXED_REGISTERS,
                                .first_instruction = program->instruction_count,
                                .shared_bytes = parser->module_shared_bytes};
    if (sim_parser_accept(parser, "(")) {
        fresh.result = parse_parameter(parser, &fresh);
        sim_parser_expect(parser, ")");
    }
    struct sim_token name = sim_parser_take(parser);
    size_t index = 0;
    while (index < program->routine_count && !sim_token_is(name, program->routines[index].name))
        index++;
    if (index == program->routine_count)
        (void)SIM_APPEND(program->routines, program->routine_count);
    struct sim_routine *routine = &program->routines[index];
    free(routine->name);
    free(routine->parameters);
    *routine = fresh;
    routine->parameters = NULL;
    routine->name = sim_duplicate(name.text, name.length);
    parser->names[outer_names] =
        (struct sim_name){.token = name, .operand = {SIM_WINDOW(SIM_WINDOW_CODE) + index, SIM_ZERO}};
    if (sim_parser_accept(parser, "(")) {
        while (!sim_parser_accept(parser, ")")) {
            struct sim_parameter parameter = parse_parameter(parser, routine);
            *SIM_APPEND(routine->parameters, routine->parameter_count) = parameter;
            sim_parser_accept(parser, ",");
        }
    }
    /* Parameters beyond 4,352 bytes came with PTX 8.1. */
    if (routine->parameter_bytes > (parser->program->version >= 81 ? 32764 : 4352))
        sim_parser_reject(parser, "the kernel's parameters are too large for this PTX version");
    parse_tuning(parser, routine);
    if (sim_token_is(sim_parser_take(parser), "{")) {
        routine->is_defined = true;
        parser->routine = routine;
        sim_parser_body(parser);
        parser->routine = NULL;
        /* Any later kernel may call a function, so its shared variables stay reserved. */
        if (!is_kernel)
            parser->module_shared_bytes = routine->shared_bytes;
    }
    parser->name_count = outer_names + 1;
}

static void parse_module(struct sim_parser *parser)
{
    sim_parser_take(parser);
    sim_parser_expect(parser, ".version");
    parser->program->version = (unsigned)(strtod(sim_parser_take(parser).text, NULL) * 10 + 0.5);
    sim_parser_expect(parser, ".target");
    if (strncmp(parser->token.text, "sm_", 3) != 0)
        sim_parser_reject(parser, "expected an architecture");
    parser->program->target = strtoul(parser->token.text + 3, NULL, 10);
    sim_parser_skip_past(parser, ".address_size");
    sim_parser_expect(parser, "64");
    while (parser->token.length) {
        if (sim_token_is(parser->token, ".file"))
            sim_parser_skip_line(parser);
        else if (sim_parser_accept(parser, ".section"))
            sim_parser_skip_past(parser, "}");
        else if (sim_parser_accept(parser, ".pragma"))
            sim_parser_skip_past(parser, ";");
        else if (sim_parser_accept(parser, ".entry"))
            parse_routine(parser, true);
        else if (sim_parser_accept(parser, ".func"))
            parse_routine(parser, false);
        else if (!sim_parser_accept(parser, ".visible") && !sim_parser_accept(parser, ".extern") &&
                 !sim_parser_accept(parser, ".weak") && !sim_parser_declaration(parser))
            sim_parser_reject(parser, "unsupported directive");
    }
}

static bool try_module(struct sim_parser *parser)
{
    if (setjmp(parser->failure))
        return false;
    parse_module(parser);
    return true;
}

struct sim_program *sim_program_parse(const char *text, sim_place_function *place, void *owner)
{
    struct sim_parser parser = {.cursor = text,
                                .line = 1,
                                .program = sim_allocate(sizeof *parser.program),
                                .place = place,
                                .owner = owner};
    bool parsed = try_module(&parser);
    free(parser.names);
    free(parser.jumps);
    if (parsed)
        return parser.program;
    sim_program_free(parser.program);
    return NULL;
}

void sim_program_free(struct sim_program *program)
{
    if (!program)
        return;
    for (size_t index = 0; index < program->routine_count; index++) {
        free(program->routines[index].name);
        free(program->routines[index].parameters);
    }
    for (size_t index = 0; index < program->variable_count; index++)
        free(program->variables[index].name);
    for (size_t index = 0; index < program->instruction_count; index++) {
        free(program->instructions[index].operands);
        free(program->instructions[index].text);
    }
    free(program->routines);
    free(program->variables);
    free(program->instructions);
    free(program);
}
