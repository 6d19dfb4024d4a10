#include "diff/diff.h"

#include "diff/causes/causes.h"
#include "diff/input_changes.h"
#include "diff/line_up.h"
#include "diff/non_finite/non_finite.h"
#include "diff/trainings/matching.h"
#include "diff/trainings/strays.h"
#include "diff/verdict/parts.h"
#include "diff/walk/loaders.h"
#include "diff/walk/refine.h"
#include "diff/walk/walk.h"
#include "diff/walk/window.h"

enum {
    ORIGIN_LIMIT = 100 /* under --all; each takes time to explain, and room in the report */
};

static const rc_site *read_back_earlier(const rc_differ *differ, const rc_candidate *candidate)
{
    for (size_t i = 0; i < differ->mismatches.count; i++) {
        const rc_mismatch *mismatch = &differ->mismatches.items[i];
        rc_ref at = mismatch->pair.at[0];
        if (at.process != candidate->named.at[0].process || at.event >= candidate->named.at[0].event ||
            mismatch->step != candidate->step)
            continue;
        const rc_site *site = rc_differ_node(differ, 0, &at).site;
        if (site->kind == RC_READBACK && !(site->flags & RC_OPERATOR_SAVED))
            return site;
    }
    return NULL;
}

/* Python may compute an argument, or choose data, from a value that it read back. Nothing recorded says
 * whether it did, so such an origin is listed all the same. */
static void note_possible_inheritance(const rc_differ *differ, const rc_candidate *candidate,
                                      rc_origin *origin)
{
    bool from_python = origin->cause == RC_CAUSE_ARGUMENT || origin->cause == RC_CAUSE_INPUT_DATA;
    const rc_site *read = from_python ? read_back_earlier(differ, candidate) : NULL;
    if (read)
        rc_say(&origin->evidence,
               "Python may have computed that from the value read back%s, which differs too.",
               rc_describe_at(read).text);
}

static bool is_accepted(rc_differ *differ, const rc_origin *origin, rc_map *used)
{
    const rc_accepted *entry =
        differ->options->accept ? rc_accept_find(differ->options->accept, origin) : NULL;
    const rc_site *site = origin->sides[origin->culprit].site;
    if (entry) {
        rc_map_add(used, entry->number);
        rc_say(&differ->finding->notes, "Accepted by line %zu: %s in %s%s, first at step %" PRIu64 ".",
               entry->number, rc_cause_name(origin->cause),
               *site->name ? rc_describe_name(site->name).text : "a file", rc_describe_at(site).text,
               origin->step);
    }
    return entry;
}

static void note_unused_entries(rc_differ *differ, const rc_map *used)
{
    const rc_accept_list *list = differ->options->accept;
    for (size_t i = 0; list && i < list->entries.count; i++)
        if (!rc_map_find(used, list->entries.items[i].number))
            rc_say(&differ->finding->notes, "Line %zu of the accept list matched nothing.",
                   list->entries.items[i].number);
}

/* An operator may leave bytes unwritten that nobody uses. The backward pass reads them all the same. */
static bool is_leftover(rc_differ *differ, const rc_candidate *candidate, const rc_origin *origin)
{
    bool is_unexplained = origin->cause == RC_CAUSE_RACE || origin->cause == RC_CAUSE_UNKNOWN ||
                          origin->cause == RC_CAUSE_UNINITIALISED;
    if (!is_unexplained || !rc_refine_is_unused(differ, candidate))
        return false;
    rc_say(&differ->finding->notes,
           "The result of %s%s differs too, in a part that the forward pass does not use.",
           rc_describe_name(origin->sides[0].site->name).text, rc_describe_at(origin->sides[0].site).text);
    return true;
}

static void find_origins(rc_differ *differ, uint64_t last_step, rc_map *used)
{
    rc_finding *finding = differ->finding;
    rc_refine_skipped_batches(differ);
    rc_candidates candidates = rc_walk(differ, false, last_step);
    rc_refine_first_readers(differ, &candidates);
    if (candidates.count)
        rc_loaders_look_behind(differ, &candidates.items[0]);
    rc_window_sift_candidates(differ, &candidates);
    for (size_t i = 0, passed = 0; i < candidates.count && (differ->exhaustive || i == passed); i++) {
        if (finding->origins.count == ORIGIN_LIMIT) {
            rc_say(&finding->notes, "Only the first %d origins are listed.", ORIGIN_LIMIT);
            break;
        }
        rc_origin origin;
        rc_causes_explain(differ, &candidates.items[i], &origin);
        if (i + 1 < candidates.count && is_leftover(differ, &candidates.items[i], &origin)) {
            rc_origin_clear(&origin);
            passed++;
            continue;
        }
        if (i > passed)
            note_possible_inheritance(differ, &candidates.items[i], &origin);
        if (is_accepted(differ, &origin, used) || (finding->origins.count && !differ->options->all))
            rc_origin_clear(&origin);
        else
            RC_PUSH(&finding->origins, origin);
    }
    free(candidates.items);
}

/* A file that differs stands as an origin only where no kernel does. */
static void add_file_origins(rc_differ *differ, rc_map *used)
{
    rc_finding *finding = differ->finding;
    bool is_explained = finding->origins.count;
    for (size_t i = 0; i < differ->file_origins.count; i++) {
        rc_origin *origin = &differ->file_origins.items[i];
        bool has_room = finding->origins.count < (differ->options->all ? ORIGIN_LIMIT : 1);
        if (!is_explained && has_room && !is_accepted(differ, origin, used))
            RC_PUSH(&finding->origins, *origin);
        else
            rc_origin_clear(origin);
    }
    free(differ->file_origins.items);
}

static void note_dying_difference(rc_differ *differ, bool files_differ)
{
    rc_candidates candidates = rc_walk(differ, false, UINT64_MAX);
    if (candidates.count) {
        rc_origin origin;
        rc_causes_explain(differ, &candidates.items[0], &origin);
        const rc_site *site = origin.sides[origin.culprit].site;
        rc_say(&differ->finding->notes,
               "%s%s differs at step %" PRIu64 " (%s), and %s. --strict reports it in full.",
               rc_describe_name(site->name).text, rc_describe_at(site).text, origin.step,
               rc_cause_name(origin.cause),
               files_differ ? "that may be what reached a file" : "that reaches no outcome");
        rc_origin_clear(&origin);
    }
    free(candidates.items);
}

static bool same_results(const rc_differ *differ)
{
    uint64_t sums[2] = {0, 0};
    RC_EACH_SIDE (side)
        for (uint32_t i = 0; i < rc_run_process_count(differ->runs[side]); i++)
            sums[side] += rc_run_process(differ->runs[side], i)->results;
    return sums[0] == sums[1] && !differ->finding->summaries[0].unseen.count &&
           !differ->finding->summaries[1].unseen.count;
}

/* Finds where each conflict began, and so which are accepted. */
static void explain(rc_differ *differ)
{
    rc_finding *finding = differ->finding;
    rc_ledger *ledger = &finding->ledger;
    rc_map used = {0};
    /* With no outcomes to go by, every result counts. */
    bool strict = differ->options->strict || !rc_ledger_has_outcomes(ledger), has_mismatches = false;
    for (size_t i = 0; i < differ->mismatches.count; i++)
        has_mismatches |= !differ->mismatches.items[i].incidental;
    has_mismatches |= differ->outside_mismatch.evidence.count > 0;
    if (rc_window_sift_mismatches(differ)) {
        if (strict || !has_mismatches)
            rc_results_compare(differ, strict);
        /* Once the weights differ, so does whatever is read back later. */
        if (has_mismatches || strict)
            find_origins(differ, differ->exhaustive ? RC_AT_THE_END : finding->weights_step, &used);
        else
            note_dying_difference(differ, differ->file_origins.count);
    }
    rc_window_close(differ);
    add_file_origins(differ, &used);
    note_unused_entries(differ, &used);
    rc_map_clear(&used);
}

static void judge(rc_differ *differ)
{
    rc_ledger *ledger = rc_differ_ledger(differ);
    bool has_outcomes = rc_ledger_has_outcomes(ledger),
         conflicts = ledger->conflicts[RC_WEIGHTS] || ledger->conflicts[RC_METRICS];
    explain(differ);
    if (differ->finding->origins.count) {
        rc_ledger_conflict(ledger, RC_RUNS);
        return;
    }
    ledger->is_accepted = conflicts;
    bool weights_vouch = !ledger->conflicts[RC_WEIGHTS] &&
                         (ledger->matched[RC_COMPARED_STEP] || ledger->matched[RC_COMPARED_WEIGHT]);
    if (conflicts && !(differ->options->accept && weights_vouch))
        rc_ledger_open(
            ledger, RC_RUNS, "Remove them, or use `reprocheck replay --all`.",
            "Every origin found is accepted, but they change the results, which can hide a later one.");
    if (!has_outcomes && same_results(differ) && differ->finding->summaries[0].kernels)
        rc_ledger_match(ledger, RC_COMPARED_KERNEL, differ->finding->summaries[0].kernels);
    else if (!has_outcomes && !ledger->open.count)
        rc_ledger_open(
            ledger, RC_RUNS, "Have both read a result back, or name one with --result.",
            "The runs have no outcome in common: no optimizer steps, and no values read back on the "
            "same line.");
}

static void enter_runs(rc_differ *differ)
{
    rc_finding *finding = differ->finding;
    RC_EACH_SIDE (side) {
        rc_summary *summary = &finding->summaries[side];
        rc_summary_init(summary, differ->runs[side]);
        rc_ledger_add_run(&finding->ledger, rc_differ_name(differ, side), summary);
        finding->first_step =
            summary->first_step > finding->first_step ? summary->first_step : finding->first_step;
        differ->end_apart |= summary->is_cut;
        if (rc_run_training(differ->runs[side]))
            rc_ledger_excuse(&finding->ledger,
                             "the files that %s wrote, unless they are checkpoints that it alone saved to.",
                             rc_differ_name(differ, side));
        rc_strays_enter(&finding->ledger, differ->runs[side], differ->runs[!side]);
        if (rc_run_format(differ->runs[side]) == 1) {
            rc_ledger_excuse(&finding->ledger,
                             "files, the last values of weights, sizes and shared memory. %s has "
                             "format 1, which does not hold them.",
                             rc_differ_name(differ, side));
            differ->as_format_1 = true;
        }
    }
    rc_parts_compare(differ);
}

/* Where the rules could only say that other data came in. */
static void point_to_changed_data(rc_finding *finding)
{
    static const rc_remedy vague[] = {RC_REMEDY_SAME_DATA, RC_REMEDY_FIND_DATA_SOURCE, RC_REMEDY_RESTORE_SAME,
                                      RC_REMEDY_SORT_SET};
    const rc_run_input *changed = rc_input_changes_first(finding, NULL);
    rc_origin *origin = finding->origins.items;
    if (!changed || !finding->origins.count || rc_run_input_is(changed, RC_INPUT_SOURCE) ||
        rc_run_input_is(changed, RC_INPUT_PACKAGE))
        return;
    for (size_t i = 0; i < RC_COUNT(vague); i++) {
        if (origin->kind_of_remedy != vague[i])
            continue;
        rc_origin_set_remedy(origin, RC_REMEDY_SAME_DATA);
        free(origin->remedy);
        origin->remedy =
            rc_string_format("Give both runs the same %s %s.", rc_run_input_noun(changed), changed->name);
        return;
    }
}

bool rc_diff(rc_run *a, rc_run *b, const rc_diff_options *options, rc_finding *finding, rc_error *error)
{
    char *choice = NULL;
    if (options->matches_trial && !rc_trainings_match((rc_run *[]){a, b}, &choice, error)) {
        free(choice);
        *finding = (rc_finding){0};
        return false;
    }
    *finding = (rc_finding){.choice_of_trial = choice,
                            .paths = {rc_run_path(a), rc_run_path(b)},
                            .lists_all = options->all,
                            .weights_step = RC_AT_THE_END};
    rc_differ differ = {.runs = {a, b},
                        .options = options,
                        .finding = finding,
                        .exhaustive = options->all || options->accept};
    int resumed = options->lines_up ? rc_line_up(differ.runs) : -1;
    enter_runs(&differ);
    if (resumed >= 0)
        rc_say(&finding->notes,
               "%s was resumed: it starts from the weights that %s had after %s, so its steps are counted "
               "from there.",
               rc_differ_name(&differ, resumed), rc_differ_name(&differ, !resumed),
               rc_words_count(finding->first_step, "step").text);
    rc_notes_on_environment(&differ);
    if (rc_window_open(&differ)) {
        rc_process_pairs_form(&differ);
        rc_steps_compare(&differ);
        rc_values_compare(&differ);
        rc_files_compare(&differ);
        judge(&differ);
    }
    RC_EACH_SIDE (side)
        rc_non_finite_add(&finding->non_finite, side, differ.runs[side], &finding->summaries[side]);
    rc_finding_close(finding);
    rc_input_changes_find(finding);
    point_to_changed_data(finding);
    if (finding->verdict == RC_IDENTICAL)
        rc_notes_on_agreement(&differ);
    rc_process_pairs_clear(&differ);
    free(differ.mismatches.items);
    return rc_run_check(a, error) && rc_run_check(b, error);
}
