#include "disassembly/machine_code.h"

#include "base/elf.h"
#include "base/table.h"
#include "disassembly/disassembler.h"
#include "disassembly/host_code.h"
#include "disassembly/sass.h"
#include "trace/hash.h"

#include <stdio.h>

/* ptxas leaves a note of its version and, last, its arguments. */
static void note_options(rc_code_facts *facts, const rc_elf *elf)
{
    rc_cursor in = rc_elf_section(elf, ".note.nv.tkinfo", "");
    while (in.left && !facts->options[0]) {
        const char *text = rc_cursor_string(&in);
        if (text[0] != '-' || !strstr(text, "-arch"))
            continue;
        size_t length = strlen(text);
        while (text[length - 1] == ' ')
            length--;
        snprintf(facts->options, sizeof facts->options, "%.*s", (int)length, text);
    }
}

static bool add_cubin(rc_code_facts *facts, const rc_elf *elf, const char *symbol, rc_error *error)
{
    size_t index = rc_elf_find_function(elf, symbol);
    if (!index)
        return RC_FAIL(error, "the recorded cubin has no function %s", symbol);
    char *listing = rc_disassembler_list_cubin(elf, index, error);
    if (!listing)
        return false;
    rc_sass_count(listing, facts);
    note_options(facts, elf);
    free(listing);
    return true;
}

static bool add_shared_object(rc_code_facts *facts, const rc_elf *elf, const char *symbol, rc_error *error)
{
    const char *entry = rc_elf_find_function(elf, symbol) ? symbol : "kernel";
    if (!rc_elf_find_function(elf, entry))
        return RC_FAIL(error, "the recorded code has no function %s", symbol);
    char *listing = rc_disassembler_list_host(elf, error);
    if (!listing)
        return false;
    rc_host_code_count(listing, elf->header.e_machine, entry, facts);
    free(listing);
    return true;
}

bool rc_machine_code_add(rc_code_facts *facts, const void *code, size_t size, const char *symbol,
                         rc_error *error)
{
    rc_elf elf;
    if (!rc_elf_open(&elf, code, size))
        return RC_FAIL(error, "the recorded code of %s is no ELF file", symbol);
    unsigned machine = elf.header.e_machine;
    if (machine != EM_CUDA && machine != EM_X86_64 && machine != EM_AARCH64)
        return RC_FAIL(error, "the code of %s is for ELF machine %u, which cannot be read", symbol, machine);
    uint64_t before = facts->instructions;
    if (!(machine == EM_CUDA ? add_cubin : add_shared_object)(facts, &elf, symbol, error))
        return false;
    return facts->instructions > before || RC_FAIL(error, "the disassembler showed nothing of %s", symbol);
}

static bool add_recorded(rc_code_facts *facts, rc_run *run, uint64_t identity, const char *symbol,
                         rc_error *error)
{
    rc_bytes code = {0};
    bool added = identity && rc_run_code(run, identity, &code)
                     ? rc_machine_code_add(facts, code.data, code.size, symbol, error)
                     : RC_FAIL(error, "the run does not hold the machine code of %s", symbol);
    rc_bytes_clear(&code);
    return added;
}

/* A function counts once, however often it was launched. */
static bool add_launches(rc_code_facts *facts, rc_run *run, const rc_site *site, rc_error *error)
{
    rc_map met = {0};
    bool added = true;
    for (uint32_t i = 0; added && i < site->launch_count; i++) {
        const rc_launch *launch = &site->launches[i];
        if (!launch->symbol[0] || !rc_map_add(&met, rc_hash_mix_string(launch->code, launch->symbol)))
            continue;
        uint64_t atomics = facts->float_atomics;
        added = add_recorded(facts, run, launch->code, launch->symbol, error);
        if (facts->float_atomics > atomics && !facts->launch[0])
            snprintf(facts->launch, sizeof facts->launch, "%s", launch->name);
    }
    rc_map_clear(&met);
    return added;
}

void rc_machine_code_read(rc_run *run, const rc_site *site, rc_code_facts *facts)
{
    rc_error error;
    *facts = (rc_code_facts){0};
    bool read = add_launches(facts, run, site, &error);
    /* A generated device kernel is its launch. */
    if (read && !facts->instructions)
        read = add_recorded(facts, run, site->code, site->name, &error);
    if (read) {
        facts->known = true;
    } else {
        *facts = (rc_code_facts){0};
        snprintf(facts->missing, sizeof facts->missing, "%.*s", (int)sizeof facts->missing - 1,
                 error.message);
    }
}
