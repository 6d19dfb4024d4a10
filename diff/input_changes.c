/* Another machine keeps the same data in another folder. So a file is known by its path or the end of it,
 * failing that by its content, and failing that by its name. */
#include "diff/input_changes.h"

#include "base/files.h"
#include "diff/verdict/series.h"
#include "trace/hash.h"

/* A sample's `at.event` is its index. */
static const rc_run_input *input_of(const rc_finding *finding, int side, const rc_sample *sample)
{
    return &finding->summaries[side].inputs.items[sample->at.event];
}

/* All of a folder is one thing, and the files that were read in it another. */
static uint64_t key_of(const rc_run_input *input, const char *text)
{
    return rc_hash_mix_string(rc_hash_mix_string(input->files ? 1 + input->given : 0, input->kind), text);
}

static uint64_t by_name(void *finding, int side, const rc_sample *sample)
{
    return key_of(input_of(finding, side, sample), input_of(finding, side, sample)->name);
}

static uint64_t by_name_and_version(void *finding, int side, const rc_sample *sample)
{
    return rc_hash_mix_string(by_name(finding, side, sample), input_of(finding, side, sample)->version);
}

static uint64_t by_content(void *finding, int side, const rc_sample *sample)
{
    const rc_run_input *input = input_of(finding, side, sample);
    return rc_run_input_is_file(input) && *input->version ? key_of(input, input->version) : 0;
}

static uint64_t by_last_name(void *finding, int side, const rc_sample *sample)
{
    const rc_run_input *input = input_of(finding, side, sample);
    return rc_run_input_is_file(input) ? key_of(input, rc_path_name(input->name)) : 0;
}

static uint64_t by_last_two_names(void *finding, int side, const rc_sample *sample)
{
    const rc_run_input *input = input_of(finding, side, sample);
    const char *start = rc_path_name(input->name);
    if (!rc_run_input_is_file(input) || start == input->name)
        return 0;
    for (start--; start > input->name && start[-1] != '/';)
        start--;
    return key_of(input, start);
}

static char *describe_pair(const rc_finding *finding, const rc_run_input *a, const rc_run_input *b)
{
    const char *const *runs = finding->paths, *noun = rc_run_input_noun(a);
    if (!rc_run_input_is_file(a)) {
        int shown = rc_run_input_is(a, RC_INPUT_PACKAGE) ? 64 : 12;
        return rc_string_format("The %s %s has %s %.*s in %s and %.*s in %s.", noun, a->name,
                                rc_run_input_is(a, RC_INPUT_PACKAGE) ? "version" : "revision", shown,
                                a->version, runs[0], shown, b->version, runs[1]);
    }
    bool has_one_name = strcmp(a->name, b->name) == 0;
    if (a->names != b->names)
        return rc_string_format("The runs read other files in the %s %s.", noun, a->name);
    return rc_string_format("The %s %s differs%s%s.", noun, a->name, has_one_name ? "" : " from ",
                            has_one_name ? "" : b->name);
}

static void enter_pair(void *context, const rc_sample *x, const rc_sample *y)
{
    rc_finding *finding = context;
    const rc_run_input *a = input_of(finding, 0, x), *b = input_of(finding, 1, y);
    /* A loader reads ahead, as far as it happens to get. */
    bool may_be_chance =
        a->names != b->names &&
        (finding->verdict != RC_DIVERGED || finding->summaries[0].is_cut || finding->summaries[1].is_cut);
    if (!*a->version || !*b->version) {
        if (finding->verdict == RC_DIVERGED)
            rc_say(&finding->notes, "Whether the %s %s differs is not known: %s.", rc_run_input_noun(a),
                   a->name, *a->version ? b->missing : a->missing);
    } else if (strcmp(a->version, b->version) != 0 && !may_be_chance) {
        RC_PUSH(&finding->inputs, (rc_input_change){{a, b}, describe_pair(finding, a, b)});
    }
}

static void enter_alone(rc_finding *finding, int side, const rc_run_input *input)
{
    rc_input_change change = {0};
    change.sides[side] = input;
    /* A program that is written otherwise has other sources, and imports other packages. */
    if (rc_run_input_is(input, RC_INPUT_SOURCE) || rc_run_input_is(input, RC_INPUT_PACKAGE) ||
        finding->summaries[!side].is_cut || !finding->summaries[!side].lists_inputs)
        return;
    if (input->given) {
        rc_say(&finding->notes, "The %s %s was not compared: only %s has it from --data.",
               rc_run_input_noun(input), input->name, finding->paths[side]);
    } else if (finding->verdict == RC_DIVERGED) {
        change.sentence = rc_string_format("Only %s lists the %s %s.", finding->paths[side],
                                           rc_run_input_noun(input), input->name);
        RC_PUSH(&finding->inputs, change);
    }
}

/* As run A lists them, which is with the likeliest to matter first. */
static int in_order_of_a(const void *left, const void *right)
{
    return RC_ORDER(((const rc_input_change *)left)->sides[0], ((const rc_input_change *)right)->sides[0]);
}

void rc_input_changes_find(rc_finding *finding)
{
    static rc_sample_keyer *const keys[] = {by_name_and_version, by_name, by_last_two_names, by_content,
                                            by_last_name};
    rc_samples left[2] = {0};
    RC_EACH_SIDE (side)
        for (size_t i = 0; i < finding->summaries[side].inputs.count; i++)
            RC_PUSH(&left[side], (rc_sample){.at.event = i});
    for (size_t i = 0; i < RC_COUNT(keys); i++)
        rc_samples_pair(left, keys[i], enter_pair, finding);
    RC_SORT(&finding->inputs, in_order_of_a);
    RC_EACH_SIDE (side) {
        for (size_t i = 0; i < left[side].count; i++)
            enter_alone(finding, side, input_of(finding, side, &left[side].items[i]));
        free(left[side].items);
    }
}

const rc_run_input *rc_input_changes_first(const rc_finding *finding, const char *kind)
{
    for (size_t i = 0; i < finding->inputs.count; i++) {
        const rc_run_input *a = finding->inputs.items[i].sides[0], *b = finding->inputs.items[i].sides[1];
        if (a && b && a->names == b->names && (!kind || rc_run_input_is(a, kind)))
            return a;
    }
    return NULL;
}
