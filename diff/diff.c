#include "diff/diff.h"

#include "diff/causes.h"
#include "diff/loaders.h"
#include "diff/parts.h"
#include "diff/window.h"

enum {
    ORIGIN_LIMIT = 100
};

static void doubt_runs(rc_differ *differ)
{
    rc_finding *finding = differ->finding;
    RC_EACH_SIDE (side) {
        const rc_summary *summary = &finding->summaries[side];
        const char *name = rc_differ_name(differ, side);
        if (!summary->kernels && !summary->outlined)
            rc_say(&finding->doubts, "Nothing was recorded in %s.", name);
        for (size_t i = 0; i < summary->gaps.count; i++)
            rc_say(&finding->doubts, "%s is incomplete: %s.", name, summary->gaps.items[i]);
        for (size_t i = 0; i < summary->failures.count; i++)
            rc_say(&finding->doubts, "%s failed: %s.", name, summary->failures.items[i]);
        for (size_t i = 0; i < summary->refusals.count; i++)
            rc_say(&finding->doubts, "In %s, %s.", name, summary->refusals.items[i]);
    }
}

static const rc_site *read_back_earlier(const rc_differ *differ, const rc_candidate *candidate)
{
    for (size_t i = 0; i < differ->seeds.count; i++) {
        const rc_seed *seed = &differ->seeds.items[i];
        rc_ref at = seed->pair.at[0];
        if (at.process != candidate->named.at[0].process || at.event >= candidate->named.at[0].event ||
            seed->step != candidate->step)
            continue;
        const rc_site *site = rc_differ_node(differ, 0, &at).site;
        if (site->kind == RC_READBACK && !(site->flags & RC_OPERATOR_SAVED))
            return site;
    }
    return NULL;
}

/* Python may compute an argument, or choose data, from a value that it read back. */
static bool is_inherited(const rc_differ *differ, const rc_candidate *candidate, const rc_origin *origin)
{
    bool from_python = origin->cause == RC_CAUSE_ARGUMENT || origin->cause == RC_CAUSE_INPUT_DATA;
    const rc_site *read = from_python ? read_back_earlier(differ, candidate) : NULL,
                  *site = origin->sides[0].site;
    if (read)
        rc_say(&differ->finding->notes, "%s%s differs too (%s), perhaps only through the value read back%s.",
               rc_describe_name(site->name).text, rc_describe_at(site).text, rc_cause_name(origin->cause),
               rc_describe_at(read).text);
    return read;
}

static bool is_accepted(rc_differ *differ, const rc_origin *origin, rc_map *used)
{
    const rc_accepted *entry =
        differ->options->accept ? rc_accept_find(differ->options->accept, origin) : NULL;
    const rc_site *site = origin->sides[origin->culprit].site;
    if (entry) {
        rc_map_add(used, entry->number);
        rc_say(&differ->finding->notes, "Accepted by line %zu: %s in %s%s, first at step %" PRIu64 ".",
               entry->number, rc_cause_name(origin->cause), rc_describe_name(site->name).text,
               rc_describe_at(site).text, origin->step);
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

static void find_origins(rc_differ *differ, uint64_t last_step)
{
    rc_finding *finding = differ->finding;
    rc_candidates candidates = rc_walk(differ, false, last_step);
    rc_map used = {0};
    if (candidates.count)
        rc_loaders_look_behind(differ, &candidates.items[0]);
    rc_window_sift_candidates(differ, &candidates);
    for (size_t i = 0; i < candidates.count && (differ->exhaustive || !i); i++) {
        if (finding->origins.count == ORIGIN_LIMIT) {
            rc_say(&finding->notes, "Only the first %d origins are listed.", ORIGIN_LIMIT);
            break;
        }
        rc_origin origin;
        rc_causes_explain(differ, &candidates.items[i], &origin);
        if ((i && is_inherited(differ, &candidates.items[i], &origin)) ||
            is_accepted(differ, &origin, &used) || (finding->origins.count && !differ->options->all))
            rc_origin_clear(&origin);
        else
            RC_PUSH(&finding->origins, origin);
    }
    note_unused_entries(differ, &used);
    rc_map_clear(&used);
    free(candidates.items);
}

static void note_dying_difference(rc_differ *differ)
{
    rc_candidates candidates = rc_walk(differ, false, UINT64_MAX);
    if (candidates.count) {
        rc_origin origin;
        rc_causes_explain(differ, &candidates.items[0], &origin);
        const rc_site *site = origin.sides[origin.culprit].site;
        rc_say(&differ->finding->notes,
               "%s%s differs at step %" PRIu64
               " (%s), and that reaches no outcome. --strict reports it in full.",
               rc_describe_name(site->name).text, rc_describe_at(site).text, origin.step,
               rc_cause_name(origin.cause));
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

static void judge(rc_differ *differ)
{
    rc_finding *finding = differ->finding;
    bool outcomes_differ = finding->weights == RC_DIVERGED || finding->metrics == RC_DIVERGED;
    /* With no outcomes to go by, every result counts. */
    bool no_outcomes = !finding->steps_compared && !finding->values_compared;
    bool strict = differ->options->strict || no_outcomes;
    if (!rc_window_sift_seeds(differ)) {
        rc_window_close(differ);
        finding->verdict = RC_DIVERGED;
        return;
    }
    if (strict || !outcomes_differ)
        rc_results_compare(differ, strict);
    if (outcomes_differ || strict) {
        /* Once the weights differ, so does whatever is read back later. */
        bool bounded = finding->weights == RC_DIVERGED && finding->steps_compared && !differ->exhaustive;
        find_origins(differ, bounded ? finding->weights_step : UINT64_MAX);
    } else {
        note_dying_difference(differ);
    }
    rc_window_close(differ);
    if (finding->origins.count) {
        finding->verdict = RC_DIVERGED;
        return;
    }
    if (outcomes_differ && finding->weights != RC_IDENTICAL)
        rc_say(&finding->doubts,
               "Every origin found is accepted, but they change the results, which can hide a later one.");
    if (no_outcomes && !finding->doubts.count && !same_results(differ))
        rc_say(&finding->doubts, "The runs have no outcome in common: no optimizer steps, and no values read "
                                 "back on the same line.");
    finding->verdict = finding->doubts.count ? RC_INCONCLUSIVE : RC_IDENTICAL;
    if (finding->verdict == RC_IDENTICAL)
        rc_notes_on_agreement(differ);
}

bool rc_diff(rc_run *a, rc_run *b, const rc_diff_options *options, rc_finding *finding, rc_error *error)
{
    *finding = (rc_finding){.paths = {rc_run_path(a), rc_run_path(b)}, .lists_all = options->all};
    rc_differ differ = {.runs = {a, b},
                        .options = options,
                        .finding = finding,
                        .exhaustive = options->all || options->accept};
    RC_EACH_SIDE (side) {
        rc_summary_init(&finding->summaries[side], differ.runs[side]);
        if (finding->summaries[side].first_step > finding->first_step)
            finding->first_step = finding->summaries[side].first_step;
    }
    doubt_runs(&differ);
    rc_parts_compare(&differ);
    rc_notes_on_environment(&differ);
    finding->verdict = RC_INCONCLUSIVE;
    if (rc_window_open(&differ)) {
        rc_teams_form(&differ);
        rc_steps_compare(&differ);
        rc_values_compare(&differ);
        judge(&differ);
    }
    rc_teams_clear(&differ);
    free(differ.seeds.items);
    return rc_run_check(a, error) && rc_run_check(b, error);
}
