/* Rules for the same operator giving different results from equal inputs. */
#include "diff/causes.h"
#include "diff/operators.h"
#include "trace/view.h"

#include <fnmatch.h>

#define SITES(facts) const rc_site *a = (facts)->nodes[0].site, *b = (facts)->nodes[1].site

static void state_both(rc_case *facts, const char *what, const char *a, const char *b)
{
    RC_EVIDENCE(facts, "%s is %s in %s and %s in %s.", what, a, facts->names[0], b, facts->names[1]);
}

/* The value of `name` in a list of "name=value" items, or "". */
static rc_phrase value_in(const char *list, const char *name)
{
    for (size_t length = strlen(name); *list; list += strspn(list, "; ")) {
        size_t item = strcspn(list, ";");
        if (item > length && strncmp(list, name, length) == 0 && list[length] == '=')
            return rc_words_format("%.*s", (int)(item - length - 1), list + length + 1);
        list += item;
    }
    return (rc_phrase){0};
}

/* States each item that the lists disagree on, among those whose names match. An item that one list lacks
 * counts only if `absent` says what that means. */
static bool compare_lists(rc_case *facts, const char *const lists[2], const char *kind, const char *pattern,
                          const char *absent)
{
    bool differ = false;
    RC_EACH_SIDE (side) {
        for (const char *item = lists[side]; *item; item += strspn(item, "; ")) {
            rc_phrase name = rc_words_format("%.*s", (int)strcspn(item, "=;"), item);
            rc_phrase a = value_in(lists[0], name.text), b = value_in(lists[1], name.text);
            item += strcspn(item, ";");
            if (fnmatch(pattern, name.text, 0) != 0 || strcmp(a.text, b.text) == 0 ||
                (!absent && (!*a.text || !*b.text)))
                continue;
            state_both(facts, rc_words_format("The %s %s", kind, name.text).text, *a.text ? a.text : absent,
                       *b.text ? b.text : absent);
            differ = true;
        }
    }
    return differ;
}

static double as_real(const rc_scalar *scalar, uint64_t bits)
{
    double real;
    memcpy(&real, &bits, sizeof real);
    return scalar->type == RC_SCALAR_REAL ? real : (double)(int64_t)bits;
}

/* They pair by name, and by order among those of one name. Overloads may have others besides. */
static bool compare_scalars(rc_case *facts)
{
    enum {
        STATED = 3
    };
    SITES(facts);
    unsigned differing = 0;
    for (uint32_t i = 0, next = 0; i < a->scalar_count && differing < STATED; i++) {
        uint32_t j = next;
        while (j < b->scalar_count && strcmp(a->scalars[i].name, b->scalars[j].name) != 0)
            j++;
        if (j == b->scalar_count)
            continue;
        next = j + 1;
        uint64_t x = facts->nodes[0].event->scalars[i], y = facts->nodes[1].event->scalars[j];
        if (a->scalars[i].type == b->scalars[j].type
                ? x == y
                : as_real(&a->scalars[i], x) == as_real(&b->scalars[j], y))
            continue;
        state_both(facts, rc_words_format("The argument %s", a->scalars[i].name).text,
                   rc_describe_scalar(&a->scalars[i], x).text, rc_describe_scalar(&b->scalars[j], y).text);
        differing++;
    }
    return differing;
}

bool rc_rule_argument(rc_case *facts)
{
    SITES(facts);
    bool differ = compare_scalars(facts);
    /* Within one overload, an argument that is not listed was None. */
    const char *absent = strcmp(a->variant, b->variant) == 0 && strcmp(a->name, b->name) == 0 ? "None" : NULL;
    differ |= compare_lists(facts, (const char *[]){a->arguments, b->arguments}, "argument", "*", absent);
    if (differ && a->phase == RC_PHASE_OPTIMIZER)
        RC_REMEDY(
            facts,
            "Give both runs the same learning rate, schedule and optimizer settings. To resume, save and "
            "load the scheduler's state_dict() too.");
    return differ;
}

static bool same_binaries(const rc_site *a, const rc_site *b)
{
    bool same = a->code == b->code && a->launch_count == b->launch_count;
    for (uint32_t i = 0; same && i < a->launch_count; i++)
        same = a->launches[i].code == b->launches[i].code;
    return same;
}

static const rc_launch *other_launch(const rc_site *a, const rc_site *b)
{
    for (uint32_t i = 0; i < a->launch_count; i++)
        if (i >= b->launch_count || strcmp(a->launches[i].name, b->launches[i].name) != 0)
            return &a->launches[i];
    return NULL;
}

/* Whether they are two builds of one source, and both were disassembled. */
static bool are_rebuilds(const rc_case *facts)
{
    SITES(facts);
    return facts->code[0].known && facts->code[1].known && !same_binaries(a, b) && a->source == b->source &&
           strcmp(a->variant, b->variant) == 0 && !other_launch(a, b) && !other_launch(b, a);
}

static void state_options(rc_case *facts)
{
    if (strcmp(facts->code[0].options, facts->code[1].options) != 0)
        state_both(facts, "The compiler's command", rc_words_format("'%s'", facts->code[0].options).text,
                   rc_words_format("'%s'", facts->code[1].options).text);
}

static void set_code_clue(rc_case *facts, const struct rc_code_line *line)
{
    if (line->number)
        rc_origin_add_source(
            facts->origin, &(rc_line){.number = line->number, .file = line->file, .function = "", .text = ""},
            "kernel");
}

bool rc_rule_precision(rc_case *facts)
{
    SITES(facts);
    for (uint32_t i = 0; i < a->slot_count && i < b->slot_count; i++) {
        rc_dtype x = a->slots[i].dtype, y = b->slots[i].dtype;
        if (x != y && rc_dtype_is_float(x) && rc_dtype_is_float(y)) {
            state_both(facts, rc_words_format("The type of '%s'", a->slots[i].name).text, rc_dtype_name(x),
                       rc_dtype_name(y));
            return true;
        }
    }
    if (compare_lists(facts, (const char *[]){a->settings, b->settings}, "setting", "precision.*",
                      "the default")) {
        RC_REMEDY(
            facts,
            "Use the same torch.set_float32_matmul_precision, TF32 and denormal settings in both runs.");
        return true;
    }
    const rc_code_facts *code = facts->code;
    if (!are_rebuilds(facts) || code[0].coarse == code[1].coarse)
        return false;
    RC_EVIDENCE(facts, "Its machine code has %s of lower precision in %s and %" PRIu64 " in %s, such as %s.",
                rc_words_count(code[0].coarse, "instruction").text, facts->names[0], code[1].coarse,
                facts->names[1], code[code[1].coarse > code[0].coarse].coarse_example);
    state_options(facts);
    RC_REMEDY(
        facts,
        "Compile both with the same precision: without --use_fast_math, and with the same TF32 setting.");
    return true;
}

static const char *environment_value(const rc_case *facts, int side, const char *key)
{
    const char *value = rc_facts_get(&facts->differ->finding->summaries[side].environment, key);
    return value ? value : "";
}

bool rc_rule_fma(rc_case *facts)
{
    const rc_code_facts *code = facts->code;
    if (!are_rebuilds(facts) || code[0].fused == code[1].fused ||
        strcmp(environment_value(facts, 0, "cpu.capability"),
               environment_value(facts, 1, "cpu.capability")) != 0)
        return false;
    int more = code[1].fused > code[0].fused;
    if (facts->nodes[0].site->source)
        RC_EVIDENCE(facts, "The generated source is the same in both runs.");
    RC_EVIDENCE(facts, "Its machine code has %s in %s and %" PRIu64 " in %s, such as %s.",
                rc_words_count(code[0].fused, "fused multiply-add").text, facts->names[0], code[1].fused,
                facts->names[1], code[more].fused_example);
    RC_EVIDENCE(facts,
                "Separate multiplies number %" PRIu64 " and %" PRIu64 ", and additions %" PRIu64
                " and %" PRIu64 ". A fused multiply-add rounds once where they round twice.",
                code[0].multiplies, code[1].multiplies, code[0].additions, code[1].additions);
    state_options(facts);
    set_code_clue(facts, &code[more].fused_line);
    if (!rc_operator_is_on_device(facts->nodes[0].site))
        RC_REMEDY(
            facts,
            "Set TORCHINDUCTOR_CPP_ENABLE_FLOATING_POINT_CONTRACT_FLAG=off in both runs, and use the same "
            "C++ compiler.");
    return true;
}

static bool compare_threads(rc_case *facts)
{
    SITES(facts);
    if (a->threads == b->threads || !a->threads || !b->threads)
        return false;
    RC_EVIDENCE(facts, "It ran on %s in %s and on %" PRIu32 " in %s, which divides its work differently.",
                rc_words_count(a->threads, "thread").text, facts->names[0], b->threads, facts->names[1]);
    RC_REMEDY(
        facts,
        "Use the same number of threads in both runs: set OMP_NUM_THREADS, or call torch.set_num_threads.");
    return true;
}

static bool compare_layouts(rc_case *facts)
{
    SITES(facts);
    for (uint32_t i = 0; i < a->read_count && i < b->read_count; i++) {
        if (a->slots[i].layout == b->slots[i].layout)
            continue;
        state_both(facts, rc_words_format("The layout of '%s', by its strides,", a->slots[i].name).text,
                   rc_describe_strides(&a->slots[i]).text, rc_describe_strides(&b->slots[i]).text);
        RC_REMEDY(facts,
                  (a->line_key != b->line_key && rc_operator_is_product(a) && a->slots[i].rank == 4)
                      ? "Use the same memory format in both runs. If torch.compile chose channels-last, "
                        "TORCHINDUCTOR_LAYOUT_OPTIMIZATION=0 stops it."
                      : "Use the same memory format in both runs, or call .contiguous() first.");
        return true;
    }
    return false;
}

static rc_phrase geometry(const rc_launch *launch)
{
    return rc_words_format("%" PRIu32 "x%" PRIu32 "x%" PRIu32 " blocks of %" PRIu32 "x%" PRIu32 "x%" PRIu32
                           " threads",
                           launch->grid[0], launch->grid[1], launch->grid[2], launch->block[0],
                           launch->block[1], launch->block[2]);
}

static bool compare_geometry(rc_case *facts)
{
    SITES(facts);
    for (uint32_t i = 0; a->launches && i < a->launch_count && i < b->launch_count && !other_launch(a, b);
         i++) {
        rc_phrase x = geometry(&a->launches[i]), y = geometry(&b->launches[i]);
        if (strcmp(x.text, y.text) == 0)
            continue;
        state_both(facts, "Its launch", x.text, y.text);
        RC_REMEDY(facts, "Launch it with the same grid and blocks in both runs, on the same model of GPU.");
        return true;
    }
    return false;
}

static bool compare_tuning(rc_case *facts)
{
    SITES(facts);
    if (!(a->flags & RC_OPERATOR_GENERATED) || strcmp(a->variant, b->variant) == 0)
        return false;
    state_both(facts, "The autotuner's choice", a->variant, b->variant);
    RC_REMEDY(facts, "Set TORCHINDUCTOR_DETERMINISTIC=1, or let both runs share one warm compile cache.");
    return true;
}

bool rc_rule_reduction_order(rc_case *facts)
{
    SITES(facts);
    /* A bare launch that changes its result with its geometry can only be adding in another order. */
    if (a->flags & RC_OPERATOR_LAUNCH)
        return same_binaries(a, b) && compare_geometry(facts);
    return rc_operator_is_reduction(a) && rc_operator_is_reduction(b) &&
           (compare_threads(facts) || compare_tuning(facts) || compare_geometry(facts) ||
            compare_layouts(facts));
}

/* Facts of the environment that choose an operator's code. */
static const struct {
    const char *key;
    bool on_host, on_device, products_only;
    const char *remedy;
} code_choosers[] = {
    {"cpu.capability", true, false, false,
     "Use the same instruction set in both runs: set ATEN_CPU_CAPABILITY to one that both processors have."},
    {"torch", true, true, false, "Use the same version of PyTorch in both runs."},
    {"library.libtorch_cpu*", true, false, false, "Use the same build of PyTorch in both runs."},
    {"library.libtorch_cuda*", false, true, false, "Use the same build of PyTorch in both runs."},
    {"env.MKL_[CE]*", true, false, true, "Give MKL the same settings in both runs."},
    {"env.*DNN*_[MD]*", true, false, true, "Give oneDNN the same settings in both runs."},
    {"cpu", true, false, true,
     "MKL and oneDNN choose code by processor. Use the same model, or set MKL_CBWR=COMPATIBLE and "
     "ONEDNN_MAX_CPU_ISA."},
    {"library.lib*blas*", true, true, true, "Use the same version of that library in both runs."},
    {"library.libmkl*", true, false, true, "Use the same version of that library in both runs."},
    {"library.libcudnn*", false, true, true, "Use the same version of that library in both runs."},
    {"gpu", false, true, false, "Use the same model of GPU in both runs."},
    {"library.libm.*", true, false, false,
     "Use the same C library in both runs, for example through a container."},
};

static bool compare_environments(rc_case *facts)
{
    const rc_site *site = facts->nodes[0].site;
    bool on_device = rc_operator_is_on_device(site);
    for (size_t i = 0; i < RC_COUNT(code_choosers); i++) {
        if (!(on_device ? code_choosers[i].on_device : code_choosers[i].on_host) ||
            (code_choosers[i].products_only && !rc_operator_is_product(site)))
            continue;
        for (size_t j = 0; j < facts->differ->finding->environment.count; j++) {
            const rc_change *change = &facts->differ->finding->environment.items[j];
            if (fnmatch(code_choosers[i].key, change->key, 0) != 0)
                continue;
            state_both(facts, rc_words_format("Its code depends on %s, which", change->key).text,
                       *change->values[0] ? change->values[0] : "unset",
                       *change->values[1] ? change->values[1] : "unset");
            RC_REMEDY(facts, "%s", code_choosers[i].remedy);
            return true;
        }
    }
    return false;
}

static bool compare_code(rc_case *facts)
{
    SITES(facts);
    const rc_launch *launches[2] = {other_launch(a, b), other_launch(b, a)};
    const rc_code_facts *code = facts->code;
    if (rc_operator_is_on_device(a) != rc_operator_is_on_device(b)) {
        state_both(facts, "Its device", rc_operator_is_on_device(a) ? "a GPU" : "the CPU",
                   rc_operator_is_on_device(b) ? "a GPU" : "the CPU");
        RC_REMEDY(facts, "Run it on the same kind of device in both runs.");
    } else if (launches[0] || launches[1]) {
        state_both(facts, "The function that it launches",
                   launches[0] ? rc_describe_name(launches[0]->name).text : "none",
                   launches[1] ? rc_describe_name(launches[1]->name).text : "none");
        RC_REMEDY(
            facts,
            "Set torch.backends.cudnn.benchmark = False, and use the same GPU and libraries in both runs.");
    } else if (a->source != b->source) {
        RC_EVIDENCE(facts, "Its generated source differs.");
        RC_REMEDY(facts,
                  "Compile with the same version, settings, thread count and instruction set in both runs.");
    } else if (are_rebuilds(facts) && code[0].instructions != code[1].instructions) {
        state_both(facts, "Its machine code", rc_words_count(code[0].instructions, "instruction").text,
                   rc_words_count(code[1].instructions, "instruction").text);
        state_options(facts);
        RC_REMEDY(facts, "Use the same compiler and options in both runs.");
    } else if (!same_binaries(a, b) && !are_rebuilds(facts) && !rc_operator_is_atomic(a)) {
        RC_EVIDENCE(facts, "Its compiled code differs, and could not be read: %s",
                    code[code[0].known].missing);
        RC_REMEDY(facts, "Use the same compiler and options in both runs.");
    } else {
        return false;
    }
    return true;
}

bool rc_rule_other_code(rc_case *facts)
{
    SITES(facts);
    if (compare_lists(facts, (const char *[]){a->settings, b->settings}, "setting", "*", "the default")) {
        RC_REMEDY(facts, "Use the same setting in both runs.");
        return true;
    }
    /* A racing kernel differs from itself, so an environment that differs as well proves nothing. */
    bool races = rc_operator_is_atomic(a) && rc_operator_is_atomic(b);
    return compare_tuning(facts) || (!(races && a->threads != b->threads) && compare_code(facts)) ||
           (!races && compare_environments(facts));
}

bool rc_rule_atomic_order(rc_case *facts)
{
    SITES(facts);
    const rc_code_facts *code = &facts->code[0];
    const rc_site *racing = rc_operator_is_atomic(a) ? a : b;
    bool on_device = rc_operator_is_on_device(racing);
    /* On a device, machine code that was read outranks the table. */
    if (on_device && code->known ? !code->float_atomics : !rc_operator_is_atomic(racing))
        return false;
    if (on_device && code->known) {
        RC_EVIDENCE(facts, "Its machine code adds floats atomically, in no fixed order: %s.",
                    code->atomic_example);
        set_code_clue(facts, &code->atomic_line);
        RC_EACH_SIDE (side)
            if (!facts->origin->sides[side].launch && *facts->code[side].launch)
                facts->origin->sides[side].launch = rc_string_copy(facts->code[side].launch);
    } else if (on_device) {
        RC_EVIDENCE(facts, "It is known to add floats atomically on a GPU, in no fixed order.");
    } else {
        RC_EVIDENCE(facts, "It adds floats atomically from %s, in no fixed order.",
                    rc_words_count(racing->threads, "thread").text);
    }
    if (!*environment_value(facts, 0, "torch"))
        RC_REMEDY(facts,
                  "Add in a fixed order: write each block's partial sum, then add those in a second kernel.");
    return true;
}

bool rc_rule_other_arrangement(rc_case *facts)
{
    return compare_layouts(facts) || compare_threads(facts) || compare_geometry(facts);
}

static bool has_unseen_input(const rc_case *facts)
{
    RC_EACH_SIDE (side)
        for (uint32_t i = 0; i < facts->nodes[side].site->read_count; i++)
            if (facts->nodes[side].event->operands[i].sight == RC_UNSEEN)
                return true;
    return false;
}

/* Code that PyTorch does not own may be Python, which can read anything. */
static bool is_foreign_operator(const rc_site *site)
{
    return strstr(site->name, "::") && strncmp(site->name, "aten::", 6) != 0 && !site->launch_count &&
           !(site->flags & RC_OPERATOR_GENERATED);
}

bool rc_rule_race(rc_case *facts)
{
    const rc_site *site = facts->nodes[0].site;
    bool unread = rc_operator_is_on_device(site) && !facts->code[0].known;
    if (!rc_operator_is_parallel(site) || has_unseen_input(facts) || unread || is_foreign_operator(site) ||
        facts->candidate->weak || site->flags & (RC_OPERATOR_GRAPH | RC_OPERATOR_COLLECTIVE))
        return false;
    RC_EVIDENCE(
        facts,
        "Its code and settings are the same, it has no known float atomics, and it ran on several threads.");
    if (!*environment_value(facts, 0, "torch"))
        RC_REMEDY(facts, "Look for threads that write the same element, or read it without a barrier.");
    return true;
}

bool rc_rule_unknown(rc_case *facts)
{
    const rc_site *site = facts->nodes[0].site;
    if (has_unseen_input(facts)) {
        RC_EVIDENCE(facts, "Another of its inputs could not be digested, and may differ.");
    } else if (site->flags & RC_OPERATOR_COLLECTIVE) {
        RC_EVIDENCE(facts,
                    "No rank gave this collective a different input, and its result differs all the same.");
        RC_REMEDY(facts,
                  "Use the same ranks, topology and algorithm in both runs: fix NCCL_ALGO and NCCL_PROTO.");
    } else if (site->flags & RC_OPERATOR_GRAPH) {
        RC_EVIDENCE(facts, "It is a whole graph, whose kernels were not seen one by one.");
        RC_REMEDY(facts, "Record again without cpp_wrapper or CUDA graphs, to see inside it.");
    } else if (*facts->code[0].missing) {
        RC_EVIDENCE(facts, "Its machine code could not be read: %s", facts->code[0].missing);
    } else {
        RC_EVIDENCE(facts,
                    "Nothing that was recorded about it differs: arguments, code, threads or settings.");
    }
    return true;
}
