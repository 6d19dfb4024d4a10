#include "disassembly/instructions.h"

#include "base/table.h"
#include "disassembly/machine_code.h"
#include "disassembly/traits.h"
#include "trace/hash.h"

#include <ctype.h>
#include <stdio.h>

static void add_instruction(void *lines, const char *text, unsigned traits)
{
    char tidy[160];
    size_t length = 0;
    for (; *text && length + 1 < sizeof tidy; text++)
        if (!isspace((unsigned char)*text))
            tidy[length++] = *text;
        else if (length && tidy[length - 1] != ' ')
            tidy[length++] = ' ';
    tidy[length] = 0;
    rc_listing_add(lines, tidy, length, rc_hash_bytes(tidy, strcspn(tidy, " ")),
                   traits & (RC_TRAIT_FUSED | RC_TRAIT_COARSE | RC_TRAIT_FLOAT_ATOMIC));
}

static void add_function(rc_run *run, uint64_t identity, const char *symbol, rc_code_facts *facts)
{
    rc_bytes code = {0};
    rc_error error;
    bool added = rc_run_code(run, identity, &code)
                     ? rc_machine_code_add(facts, code.data, code.size, symbol, &error)
                     : RC_FAIL(&error, "the run does not hold the machine code of %s", symbol);
    if (!added && !facts->missing[0])
        snprintf(facts->missing, sizeof facts->missing, "%.*s", (int)sizeof facts->missing - 1,
                 error.message);
    rc_bytes_clear(&code);
}

void rc_instructions_list(rc_run *run, const rc_site *site, rc_listing_lines *lines, rc_code_facts *facts)
{
    *facts = (rc_code_facts){.visit = add_instruction, .context = lines};
    rc_map met = {0};
    for (uint32_t i = 0; i < site->launch_count; i++) {
        const rc_launch *launch = &site->launches[i];
        if (launch->symbol[0] && rc_map_add(&met, rc_hash_mix_string(launch->code, launch->symbol)))
            add_function(run, launch->code, launch->symbol, facts);
    }
    if (!met.count && site->code)
        add_function(run, site->code, site->name, facts);
    facts->known = facts->instructions && !facts->missing[0];
    rc_map_clear(&met);
}
