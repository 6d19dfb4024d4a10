/* The kinds of instruction that explain a difference, whatever the instruction set. */
#ifndef RC_DISASSEMBLY_TRAITS_H
#define RC_DISASSEMBLY_TRAITS_H

#include "diff/machine_code.h"

enum rc_trait {
    RC_TRAIT_FUSED = 1 << 0,
    RC_TRAIT_MULTIPLY = 1 << 1,
    RC_TRAIT_ADDITION = 1 << 2,
    RC_TRAIT_COARSE = 1 << 3,
    RC_TRAIT_FLOAT_ATOMIC = 1 << 4,
    RC_TRAIT_ARITHMETIC = RC_TRAIT_FUSED | RC_TRAIT_MULTIPLY | RC_TRAIT_ADDITION
};

/* Instructions whose name matches a shell pattern have these traits. */
typedef struct rc_trait_rule {
    const char *pattern;
    unsigned traits;
} rc_trait_rule;

/* The traits of the first rule that matches. The table ends with a NULL pattern. */
unsigned rc_traits_classify(const rc_trait_rule *rules, const char *name);

/* Counts one instruction. `line` may be NULL. */
void rc_traits_add(rc_code_facts *facts, unsigned traits, const char *text, const struct rc_code_line *line);

#endif
