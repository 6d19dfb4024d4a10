/* Decides whether runs may be certified, and in what. */
#include "certify/certify.h"

#include "base/table.h"
#include "certify/document.h"
#include "certify/scrub.h"
#include "certify/statement.h"
#include "diff/describe.h"

#include <inttypes.h>

static bool share_a_part(const rc_run *a, const rc_run *b)
{
    for (uint32_t i = 0; i < rc_run_part_count(a); i++)
        for (uint32_t j = 0; j < rc_run_part_count(b); j++)
            if (strcmp(rc_run_part(a, i)->id, rc_run_part(b, j)->id) == 0)
                return true;
    return false;
}

static bool check_identities(const rc_evidence *evidence, rc_error *error)
{
    for (size_t i = 0; i < evidence->count; i++) {
        const char *path = rc_run_path(evidence->runs[i]);
        if (evidence->summaries[i].first_step)
            return RC_FAIL(error,
                           "'%s' is not a whole run: it starts at step %" PRIu64
                           ". `reprocheck verify` can check it against a certificate of whole runs",
                           path, evidence->summaries[i].first_step);
        for (size_t j = 0; j < i; j++)
            if (share_a_part(evidence->runs[j], evidence->runs[i]))
                return RC_FAIL(
                    error,
                    "'%s' and '%s' have the same id: a copy of a run shows nothing. Record the command again",
                    rc_run_path(evidence->runs[j]), path);
    }
    return true;
}

/* Other causes mean that the kernel was given something else, such as a time or a throwaway random number. */
static bool had_equal_inputs(const rc_origin *origin)
{
    return origin->relation == RC_SAME_OPERATOR && origin->cause != RC_CAUSE_ARGUMENT &&
           origin->cause != RC_CAUSE_RNG_STATE;
}

/* For runs whose outcomes agree. Leaves in the finding only the origin that forbids a certificate. */
static bool check_kernels(rc_evidence *evidence, rc_finding *finding, rc_error *error)
{
    for (size_t i = 0; i < finding->origins.count; i++) {
        rc_origin origin = finding->origins.items[i];
        const rc_site *site = origin.sides[origin.culprit].site;
        if (!had_equal_inputs(&origin)) {
            rc_say(&evidence->harmless, "%s%s",
                   *site->name ? rc_describe_name(site->name).text : "an unrecorded kernel",
                   rc_describe_at(site).text);
            continue;
        }
        finding->origins.items[i] = finding->origins.items[0];
        finding->origins.items[0] = origin;
        while (finding->origins.count > 1)
            rc_origin_clear(&finding->origins.items[--finding->origins.count]);
        return RC_FAIL(error,
                       "%s%s gave different results from equal inputs in '%s' and '%s'. That their outcomes "
                       "agree may be luck",
                       rc_describe_name(site->name).text, rc_describe_at(site).text, finding->paths[0],
                       finding->paths[1]);
    }
    return true;
}

static bool compare(rc_run *a, rc_run *b, rc_diff_options options, rc_finding *finding, rc_error *error)
{
    rc_finding_clear(finding);
    if (rc_diff(a, b, &options, finding, error))
        return true;
    rc_finding_clear(finding);
    return false;
}

static bool check_outcomes(rc_evidence *evidence, size_t other, rc_code_reader code, rc_finding *finding,
                           rc_error *error)
{
    if (!compare(evidence->runs[0], evidence->runs[other], (rc_diff_options){.code = code}, finding, error))
        return false;
    if (finding->verdict == RC_DIVERGED)
        return RC_FAIL(error, "'%s' and '%s' diverge at step %" PRIu64, finding->paths[0], finding->paths[1],
                       finding->origins.items[0].step);
    if (finding->verdict != RC_IDENTICAL)
        return RC_FAIL(error, "'%s' and '%s' cannot be called identical", finding->paths[0],
                       finding->paths[1]);
    for (size_t i = 0; i < finding->could_race.count; i++)
        rc_say(&evidence->could_race, "%s", finding->could_race.items[i]);
    return true;
}

static rc_window overlap(rc_window a, rc_window b)
{
    rc_window both = {a.from > b.from ? a.from : b.from, a.to < b.to ? a.to : b.to};
    return both.from < both.to ? both : (rc_window){0, 0};
}

static bool check_agreement(rc_evidence *evidence, rc_code_reader code, rc_finding *finding, rc_error *error)
{
    size_t fullest = 0;
    for (size_t i = 1; i < evidence->count; i++) {
        if (!check_outcomes(evidence, i, code, finding, error))
            return false;
        fullest = evidence->summaries[i].kernels > evidence->summaries[fullest].kernels ? i : fullest;
    }
    for (size_t i = 0; i < evidence->count; i++) {
        rc_window window = overlap(evidence->summaries[fullest].window, evidence->summaries[i].window);
        if (i == fullest || !window.to)
            continue;
        if (!compare(evidence->runs[fullest], evidence->runs[i],
                     (rc_diff_options){.all = true, .strict = true, .code = code}, finding, error) ||
            !check_kernels(evidence, finding, error))
            return false;
        if (window.to - window.from > evidence->window.to - evidence->window.from)
            evidence->window = window;
    }
    rc_finding_clear(finding);
    return true;
}

/* `diff` lets one run read back more than another. A certificate holds only what all of them have alike. */
static void choose_place(rc_evidence *evidence, const rc_tally *tallies, const rc_place_tally *first,
                         rc_span_plan *plan)
{
    bool ordered = true, unordered = evidence->digests.places.count < RC_PLACE_LIMIT;
    for (size_t i = 1; i < evidence->count; i++) {
        const rc_place_tally *other = rc_tally_find(&tallies[i], first->key);
        ordered &= other && rc_rollup_equal(other->ordered, first->ordered);
        unordered &= other && rc_rollup_equal(other->unordered, first->unordered);
    }
    if (!unordered)
        return;
    const rc_site *site = rc_run_site(evidence->runs[0], first->site);
    RC_PUSH(&evidence->digests.places,
            (rc_certified_place){
                .key = first->key,
                .where = rc_scrub_text(site->line_count ? rc_describe_place(site).text : site->name),
                .ordered = ordered,
                .final = first->flags & RC_OUTCOME_FINAL,
                .values = ordered ? first->ordered : first->unordered});
    evidence->values += first->count;
    if (ordered)
        *rc_map_at(&plan->places, first->key) = first->key;
}

static void choose_digests(rc_evidence *evidence, const rc_tally *tallies)
{
    rc_digests *digests = &evidence->digests;
    rc_span_plan plan = {.steps = evidence->summaries[0].steps,
                         .stride = evidence->summaries[0].steps / RC_SPAN_LIMIT + 1};
    for (size_t i = 0; i < tallies[0].places.count; i++)
        choose_place(evidence, tallies, &tallies[0].places.items[i], &plan);
    rc_map places = {0};
    for (size_t i = 0; i < evidence->count; i++)
        for (size_t j = 0; j < tallies[i].places.count; j++)
            rc_map_add(&places, tallies[i].places.items[j].key);
    evidence->places_left_out = places.count - digests->places.count;
    rc_tally spanned;
    rc_tally_init(&spanned, evidence->runs[0], &plan);
    digests->steps = plan.steps;
    digests->stride = plan.stride;
    digests->weights = spanned.weights;
    for (uint64_t i = 0; i < rc_span_count(&plan); i++)
        RC_PUSH(&digests->spans, spanned.spans[i]);
    rc_tally_clear(&spanned);
    rc_map_clear(&places);
    rc_map_clear(&plan.places);
}

static bool gather_digests(rc_evidence *evidence, rc_error *error)
{
    rc_tally *tallies = rc_memory_new(evidence->count, sizeof *tallies);
    bool good = true;
    for (size_t i = 0; good && i < evidence->count; i++) {
        rc_tally_init(&tallies[i], evidence->runs[i], NULL);
        good =
            rc_run_check(evidence->runs[i], error) &&
            (rc_rollup_equal(tallies[i].weights, tallies[0].weights) ||
             RC_FAIL(error,
                     "'%s' and '%s' agree where they can be compared, but one has optimizers or state that "
                     "the other lacks. `reprocheck diff` names them in its notes",
                     rc_run_path(evidence->runs[0]), rc_run_path(evidence->runs[i])));
    }
    if (good)
        choose_digests(evidence, tallies);
    for (size_t i = 0; i < evidence->count; i++)
        rc_tally_clear(&tallies[i]);
    free(tallies);
    return good && rc_run_check(evidence->runs[0], error) &&
           (evidence->digests.steps || evidence->values ||
            RC_FAIL(error, "the runs have no optimizer step and no computed value in common"));
}

cJSON *rc_certify(rc_run *const *runs, size_t count, rc_code_reader code, rc_finding *finding,
                  rc_error *error)
{
    rc_evidence evidence = {
        .runs = runs, .summaries = rc_memory_new(count, sizeof(rc_summary)), .count = count};
    *finding = (rc_finding){0};
    for (size_t i = 0; i < count; i++)
        rc_summary_init(&evidence.summaries[i], runs[i]);
    cJSON *document = NULL;
    if (check_identities(&evidence, error) && check_agreement(&evidence, code, finding, error) &&
        gather_digests(&evidence, error)) {
        document = rc_statement_make(&evidence);
        rc_document_seal(document);
    }
    for (size_t i = 0; i < count; i++)
        rc_summary_clear(&evidence.summaries[i]);
    free(evidence.summaries);
    rc_digests_clear(&evidence.digests);
    rc_strings_clear(&evidence.could_race);
    rc_strings_clear(&evidence.harmless);
    return document;
}
