/* State shared by the lexer, the parser of declarations and the parser of statements. */
#ifndef SIM_PARSER_H
#define SIM_PARSER_H

#include "machine.h"

#include <setjmp.h>

/* A word or one punctuation mark. Empty at the end of the text. */
struct sim_token {
    const char *text;
    size_t length;
};

struct sim_name {
    struct sim_token token;
    struct sim_operand operand;
    uint32_t range; /* N for "%r<N>" */
    bool is_label;
};

struct sim_jump {
    struct sim_token label;
    size_t instruction;
};

struct sim_parser {
    const char *cursor;
    struct sim_token token;
    unsigned line;
    jmp_buf failure;
    struct sim_program *program;
    struct sim_routine *routine; /* NULL at module scope */
    struct sim_name *names;
    struct sim_jump *jumps;
    size_t name_count, jump_count;
    uint32_t module_shared_bytes;
    sim_place_function *place;
    void *owner;
};

/* Prints the complaint, with the current token, and jumps to parser->failure. */
_Noreturn void sim_parser_reject(struct sim_parser *parser, const char *complaint);

/* Returns the current token and moves on. */
struct sim_token sim_parser_take(struct sim_parser *parser);
bool sim_token_is(struct sim_token token, const char *text);
bool sim_token_equal(struct sim_token left, struct sim_token right);

/* Moves on if the current token is this text. Where it is not, expect rejects. */
bool sim_parser_accept(struct sim_parser *parser, const char *text);
void sim_parser_expect(struct sim_parser *parser, const char *text);

/* Moves past the next token that is this text. */
void sim_parser_skip_past(struct sim_parser *parser, const char *text);
void sim_parser_skip_line(struct sim_parser *parser);

/* Reads a literal, as the bits of this type if it is a floating-point one. */
uint64_t sim_parser_number(struct sim_parser *parser, struct sim_type type);
uint64_t sim_parser_integer(struct sim_parser *parser);

/* Reads a literal, a register or a symbol, with any offset. False if the name is not declared. */
bool sim_parser_operand(struct sim_parser *parser, struct sim_type type, struct sim_operand *operand);

/* Reads a declaration of registers or variables, if one starts here. */
bool sim_parser_declaration(struct sim_parser *parser);

/* Reads a routine's statements, from after its opening brace. */
void sim_parser_body(struct sim_parser *parser);

#endif
