/* Counts x86-64 and AArch64 instructions.
 *
 * A processor adds floats atomically with a compare-and-swap loop. So a swap is a float atomic if the path
 * that it takes on failure passes through float arithmetic and soon comes to a swap again. */
#include "disassembly/host_code.h"

#include "base/table.h"
#include "disassembly/traits.h"
#include "trace/hash.h"

#include <ctype.h>
#include <elf.h>
#include <stdio.h>

enum {
    RETRY_LENGTH = 96,    /* enough to widen a bfloat16, add, and round it again */
    SEARCH_LENGTH = 4096, /* instructions that the search from one swap may visit, on all its paths */
    TEST_LENGTH = 6,      /* from a swap to the branch on its result */
    SWAPS = 1 << 8,
    JUMPS = 1 << 9,
    BRANCHES = 1 << 10,
    IF_EQUAL = 1 << 11,
    IF_UNEQUAL = 1 << 12,
    RETURNS = 1 << 13,
    LOADS_EXCLUSIVELY = 1 << 14,
    STORES_EXCLUSIVELY = 1 << 15
};

static const rc_trait_rule x86_rules[] = {
    {"cmpxchg*", SWAPS},
    {"jmp*", JUMPS},
    {"je", BRANCHES | IF_EQUAL},
    {"jne", BRANCHES | IF_UNEQUAL},
    {"j*", BRANCHES},
    {"ret*", RETURNS},
    {"vf*m[as][du][db]*[ps]h", RC_TRAIT_FUSED | RC_TRAIT_COARSE},
    {"vf*m[as][du][db]*", RC_TRAIT_FUSED},
    {"vmul[ps]h", RC_TRAIT_MULTIPLY | RC_TRAIT_COARSE},
    {"v[as][du][db][ps]h", RC_TRAIT_ADDITION | RC_TRAIT_COARSE},
    {"*mul[ps][sd]", RC_TRAIT_MULTIPLY},
    {"p*", 0}, /* packed integers, whose names can end like those of floats */
    {"vp*", 0},
    {"*add[ps][sd]", RC_TRAIT_ADDITION},
    {"*sub[ps][sd]", RC_TRAIT_ADDITION},
    {"*rcp*", RC_TRAIT_COARSE},
    {"*rsqrt*", RC_TRAIT_COARSE},
    {"vcvt*2[ps]h*", RC_TRAIT_COARSE},
    {"*bf16*", RC_TRAIT_COARSE},
    {"tdpfp16*", RC_TRAIT_COARSE},
    {NULL, 0},
};

static const rc_trait_rule aarch64_rules[] = {
    {"cas*", SWAPS},
    {"stx[rp]*", STORES_EXCLUSIVELY},
    {"stlx[rp]*", STORES_EXCLUSIVELY},
    {"ldx[rp]*", SWAPS | LOADS_EXCLUSIVELY},
    {"ldax[rp]*", SWAPS | LOADS_EXCLUSIVELY},
    {"ldfadd*", RC_TRAIT_FLOAT_ATOMIC},
    {"stfadd*", RC_TRAIT_FLOAT_ATOMIC},
    {"b", JUMPS},
    {"b.eq", BRANCHES | IF_EQUAL},
    {"b.ne", BRANCHES | IF_UNEQUAL},
    {"b.*", BRANCHES},
    {"[ct]b*z", BRANCHES},
    {"ret*", RETURNS},
    {"fml[as]l*", RC_TRAIT_FUSED | RC_TRAIT_COARSE},
    {"fml[as]", RC_TRAIT_FUSED},
    {"fnml[as]", RC_TRAIT_FUSED},
    {"f*mad*", RC_TRAIT_FUSED},
    {"f*ms*b", RC_TRAIT_FUSED},
    {"f*mul*", RC_TRAIT_MULTIPLY},
    {"fadd*", RC_TRAIT_ADDITION},
    {"fsub*", RC_TRAIT_ADDITION},
    {"frecpe", RC_TRAIT_COARSE},
    {"frsqrte", RC_TRAIT_COARSE},
    {"fcvtn", RC_TRAIT_COARSE},
    {"fcvtn2", RC_TRAIT_COARSE},
    {"bfcvt*", RC_TRAIT_COARSE},
    {"bfdot", RC_TRAIT_COARSE},
    {"bfm*l[a]*", RC_TRAIT_COARSE},
    {NULL, 0},
};

typedef struct instruction {
    const char *text;
    uint64_t address, target;
    uint64_t callee; /* the key of the function that it names, or 0 */
    unsigned traits;
    size_t visits[2]; /* by the search from which swap, before and after arithmetic */
} instruction;

typedef struct program {
    RC_ARRAY(instruction) code;
    RC_ARRAY(size_t) starts;   /* of each function, and the end of the last */
    RC_ARRAY(uint64_t) wanted; /* the functions to count; AArch64 code does not name its OpenMP bodies */
    rc_map functions;          /* 1 + the position in `starts`, by the hash of the name */
    rc_map positions;          /* 1 + the position in `code`, by address */
    size_t search_left;
} program;

/* Reads the "1a40 <name>" that ends a branch or a reference. */
static void parse_target(instruction *parsed)
{
    const char *open = strstr(parsed->text, " <"), *digits = open;
    if (!open)
        return;
    while (digits > parsed->text && isxdigit((unsigned char)digits[-1]))
        digits--;
    parsed->target = strtoull(digits, NULL, 16);
    const char *name = open + 2;
    size_t length = strcspn(name, "+@>");
    if (name[length] != '+')
        parsed->callee = rc_hash_bytes(name, length);
    if (strncmp(name, "__aarch64_cas", strlen("__aarch64_cas")) == 0)
        *parsed = (instruction){.text = parsed->text, .address = parsed->address, .traits = SWAPS};
}

static void parse_line(program *into, char *text, const rc_trait_rule *rules)
{
    char *rest, first[32] = "", second[32] = "";
    uint64_t address = strtoull(text, &rest, 16);
    if (rest == text)
        return;
    if (strncmp(rest, " <", 2) == 0) {
        uint64_t key = rc_hash_bytes(rest + 2, strcspn(rest + 2, ">"));
        RC_PUSH(&into->starts, into->code.count);
        *rc_map_at(&into->functions, key) = into->starts.count;
        if (strstr(rest, "._omp_fn.") || strstr(rest, ".omp_outlined"))
            RC_PUSH(&into->wanted, key);
    } else if (rest[0] == ':' && sscanf(rest + 1, "%31s %31s", first, second) > 0) {
        instruction parsed = {.text = rest + 1, .address = address};
        parsed.traits = rc_traits_classify(rules, strcmp(first, "lock") == 0 ? second : first);
        parse_target(&parsed);
        RC_PUSH(&into->code, parsed);
        *rc_map_at(&into->positions, address) = into->code.count;
    }
}

/* Past the end if the target is unknown. */
static size_t target_of(const program *in, const instruction *branch)
{
    return (size_t)rc_map_get(&in->positions, branch->target) - 1;
}

static bool reaches_swap(program *in, size_t swap, size_t at, bool computed, unsigned length)
{
    for (; at < in->code.count && length < RETRY_LENGTH && in->search_left; length++) {
        in->search_left--;
        instruction *current = &in->code.items[at];
        if (current->traits & (SWAPS | STORES_EXCLUSIVELY))
            return computed;
        if (current->traits & RETURNS || current->visits[computed] == swap + 1)
            return false;
        current->visits[computed] = swap + 1;
        computed |= (current->traits & RC_TRAIT_ARITHMETIC) != 0;
        if (current->traits & BRANCHES &&
            reaches_swap(in, swap, target_of(in, current), computed, length + 1))
            return true;
        at = current->traits & JUMPS ? target_of(in, current) : at + 1;
    }
    return false;
}

static bool retries_with_floats(program *in, size_t swap)
{
    in->search_left = SEARCH_LENGTH;
    /* The arithmetic may also lie between the two halves of an exclusive pair. */
    if (in->code.items[swap].traits & LOADS_EXCLUSIVELY)
        return reaches_swap(in, swap, swap + 1, false, 0);
    for (size_t at = swap + 1; at < in->code.count && at <= swap + TEST_LENGTH; at++) {
        const instruction *test = &in->code.items[at];
        if (test->traits & (IF_EQUAL | IF_UNEQUAL))
            return reaches_swap(in, swap, test->traits & IF_UNEQUAL ? target_of(in, test) : at + 1, false, 0);
    }
    return reaches_swap(in, swap, swap + 1, false, 0);
}

void rc_host_code_count(char *listing, unsigned machine, const char *entry, rc_code_facts *facts)
{
    program whole = {0};
    for (char *text; (text = strsep(&listing, "\n"));)
        parse_line(&whole, text, machine == EM_AARCH64 ? aarch64_rules : x86_rules);
    RC_PUSH(&whole.starts, whole.code.count);

    RC_PUSH(&whole.wanted, rc_hash_bytes(entry, strlen(entry)));
    for (size_t next = 0; next < whole.wanted.count; next++) {
        size_t function = rc_map_get(&whole.functions, whole.wanted.items[next]);
        if (!function)
            continue;
        rc_map_remove(&whole.functions, whole.wanted.items[next]);
        for (size_t at = whole.starts.items[function - 1]; at < whole.starts.items[function]; at++) {
            const instruction *current = &whole.code.items[at];
            bool atomic = current->traits & SWAPS && retries_with_floats(&whole, at);
            rc_traits_add(facts, current->traits | (atomic ? RC_TRAIT_FLOAT_ATOMIC : 0), current->text, NULL);
            if (current->callee)
                RC_PUSH(&whole.wanted, current->callee);
        }
    }
    free(whole.wanted.items);
    free(whole.code.items);
    free(whole.starts.items);
    rc_map_clear(&whole.functions);
    rc_map_clear(&whole.positions);
}
