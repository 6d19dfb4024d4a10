#include "disassembly/traits.h"

#include <ctype.h>
#include <fnmatch.h>

unsigned rc_traits_classify(const rc_trait_rule *rules, const char *name)
{
    while (rules->pattern && fnmatch(rules->pattern, name, 0) != 0)
        rules++;
    return rules->traits;
}

/* Keeps the first example, with single spaces and nothing that a terminal would act on. */
static void keep_example(char *example, size_t size, const char *text)
{
    if (example[0])
        return;
    size_t length = 0;
    for (; *text && length + 1 < size; text++)
        if (isgraph((unsigned char)*text))
            example[length++] = *text;
        else if (length && example[length - 1] != ' ')
            example[length++] = ' ';
    example[length - (length && example[length - 1] == ' ')] = 0;
}

static void keep_line(struct rc_code_line *kept, const struct rc_code_line *line)
{
    if (line && !kept->number)
        *kept = *line;
}

void rc_traits_add(rc_code_facts *facts, unsigned traits, const char *text, const struct rc_code_line *line)
{
    if (facts->visit)
        facts->visit(facts->context, text, traits);
    facts->instructions++;
    facts->multiplies += (traits & RC_TRAIT_MULTIPLY) != 0;
    facts->additions += (traits & RC_TRAIT_ADDITION) != 0;
    keep_line(&facts->first_line, line);
    if (traits & RC_TRAIT_FUSED) {
        facts->fused++;
        keep_example(facts->fused_example, sizeof facts->fused_example, text);
        keep_line(&facts->fused_line, line);
    }
    if (traits & RC_TRAIT_COARSE) {
        facts->coarse++;
        keep_example(facts->coarse_example, sizeof facts->coarse_example, text);
    }
    if (traits & RC_TRAIT_FLOAT_ATOMIC) {
        facts->float_atomics++;
        keep_example(facts->atomic_example, sizeof facts->atomic_example, text);
        keep_line(&facts->atomic_line, line);
    }
}
