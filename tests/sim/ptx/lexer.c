/* Tokens and literals. */
#include "parser.h"

#include <ctype.h>

void sim_parser_reject(struct sim_parser *parser, const char *complaint)
{
    fprintf(stderr, "sim: PTX line %u, at '%.*s': %s\n", parser->line, (int)parser->token.length,
            parser->token.text, complaint);
    longjmp(parser->failure, 1);
}

static const char *skip_blanks(struct sim_parser *parser, const char *at)
{
    for (;;) {
        if (isspace((unsigned char)*at)) {
            parser->line += *at++ == '\n';
        } else if (at[0] == '/' && at[1] == '/') {
            at += strcspn(at, "\n");
        } else if (at[0] == '/' && at[1] == '*' && strstr(at + 2, "*/")) {
            for (const char *end = strstr(at + 2, "*/") + 2; at < end; at++)
                parser->line += *at == '\n';
        } else {
            return at;
        }
    }
}

struct sim_token sim_parser_take(struct sim_parser *parser)
{
    struct sim_token taken = parser->token;
    if (taken.text && !taken.length)
        sim_parser_reject(parser, "the text ends too early");
    const char *start = skip_blanks(parser, parser->cursor), *end = start;
    for (;;) {
        /* Directives may touch, as in ".reg.b32"; an opcode keeps its dots. */
        if (*end == '.' && *start == '.' && end > start)
            break;
        if (end[0] == ':' && end[1] == ':')
            end += 2;
        else if (*end && (isalnum((unsigned char)*end) || strchr("_$%.", *end)))
            end++;
        else
            break;
    }
    if (end == start && *end)
        end++;
    parser->token = (struct sim_token){start, end - start};
    parser->cursor = end;
    return taken;
}

bool sim_token_equal(struct sim_token left, struct sim_token right)
{
    return left.length == right.length && memcmp(left.text, right.text, left.length) == 0;
}

bool sim_token_is(struct sim_token token, const char *text)
{
    return sim_token_equal(token, (struct sim_token){text, strlen(text)});
}

bool sim_parser_accept(struct sim_parser *parser, const char *text)
{
    if (!sim_token_is(parser->token, text))
        return false;
    sim_parser_take(parser);
    return true;
}

void sim_parser_expect(struct sim_parser *parser, const char *text)
{
    if (!sim_parser_accept(parser, text))
        sim_parser_reject(parser, "unexpected token");
}

void sim_parser_skip_past(struct sim_parser *parser, const char *text)
{
    while (!sim_parser_accept(parser, text))
        sim_parser_take(parser);
}

void sim_parser_skip_line(struct sim_parser *parser)
{
    parser->cursor += strcspn(parser->cursor, "\n");
    sim_parser_take(parser);
}

uint64_t sim_parser_number(struct sim_parser *parser, struct sim_type type)
{
    bool negative = sim_parser_accept(parser, "-");
    const char *text = parser->token.text;
    if (!isdigit((unsigned char)*text))
        sim_parser_reject(parser, "expected a number");
    int prefix = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } literal = {0};
    bool floating = type.kind >= SIM_FLOAT;
    if (prefix == 'f' || prefix == 'd') {
        literal.bits = strtoull(text + 2, NULL, 16);
        unsigned bits = prefix == 'f' ? 32 : 64;
        literal.bits ^= (uint64_t)negative << (bits - 1);
        if (floating && type.bits != bits)
            literal.bits = sim_float_encode(bits == 32 ? literal.narrow : literal.wide, type);
    } else if (floating) {
        char *end;
        double value = strtod(text, &end);
        literal.bits = sim_float_encode(negative ? -value : value, type);
        parser->cursor = end;
    } else {
        literal.bits = prefix == 'b' ? strtoull(text + 2, NULL, 2) : strtoull(text, NULL, 0);
        literal.bits = negative ? -literal.bits : literal.bits;
    }
    sim_parser_take(parser);
    return literal.bits;
}

uint64_t sim_parser_integer(struct sim_parser *parser)
{
    return sim_parser_number(parser, (struct sim_type){SIM_UNSIGNED, 64, false});
}
