/* Decides whether runs may be certified, and in what. */
#include "certify/certify.h"

#include "base/table.h"
#include "certify/document.h"
#include "certify/scrub.h"
#include "certify/selection.h"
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

static bool check_identities(const rc_agreement *agreement, rc_error *error)
{
    for (size_t i = 0; i < agreement->count; i++) {
        const char *path = rc_run_path(agreement->runs[i]);
        if (agreement->summaries[i].first_step)
            return RC_FAIL(error,
                           "'%s' is not a whole run: it starts at step %" PRIu64
                           ". `reprocheck verify` can check it against a certificate of whole runs",
                           path, agreement->summaries[i].first_step);
        for (size_t j = 0; j < i; j++)
            if (share_a_part(agreement->runs[j], agreement->runs[i]))
                return RC_FAIL(
                    error,
                    "'%s' and '%s' have the same id: a copy of a run shows nothing. Record the command again",
                    rc_run_path(agreement->runs[j]), path);
    }
    return true;
}

/* Other causes mean that the kernel was given something else, such as a time or a throwaway random number. */
static bool had_equal_inputs(const rc_origin *origin)
{
    return origin->relation == RC_SAME_OPERATOR && !rc_cause_outside_kernel(origin->cause);
}

/* For runs whose outcomes agree. Leaves in the finding only the origin that forbids a certificate. */
static bool check_kernels(rc_agreement *agreement, rc_finding *finding, rc_error *error)
{
    for (size_t i = 0; i < finding->origins.count; i++) {
        rc_origin origin = finding->origins.items[i];
        const rc_site *site = origin.sides[origin.culprit].site;
        if (!had_equal_inputs(&origin)) {
            rc_say(&agreement->harmless, "%s%s",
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

static bool check_outcomes(rc_agreement *agreement, size_t one, size_t other, rc_code_reader code,
                           rc_finding *finding, rc_error *error)
{
    if (!compare(agreement->runs[one], agreement->runs[other], (rc_diff_options){.code = code}, finding,
                 error))
        return false;
    if (finding->verdict == RC_DIVERGED)
        return RC_FAIL(error, "'%s' and '%s' diverge at step %" PRIu64, finding->paths[0], finding->paths[1],
                       finding->origins.items[0].step);
    if (finding->verdict != RC_IDENTICAL)
        return RC_FAIL(error, "'%s' and '%s' cannot be called identical", finding->paths[0],
                       finding->paths[1]);
    for (size_t i = 0; i < finding->could_race.count; i++)
        rc_say(&agreement->could_race, "%s", finding->could_race.items[i]);
    for (size_t i = 0; i < finding->differing_files.count; i++)
        rc_say(&agreement->differing_files, "%s", finding->differing_files.items[i]);
    return true;
}

static rc_window overlap(rc_window a, rc_window b)
{
    rc_window both = {a.from > b.from ? a.from : b.from, a.to < b.to ? a.to : b.to};
    return both.from < both.to ? both : (rc_window){0, 0};
}

static bool check_agreement(rc_agreement *agreement, rc_code_reader code, rc_finding *finding,
                            rc_error *error)
{
    size_t fullest = 0;
    for (size_t i = 1; i < agreement->count; i++) {
        /* What the first run lacks, two others may have in conflict. */
        if (!check_outcomes(agreement, 0, i, code, finding, error) ||
            (i > 1 && !check_outcomes(agreement, i - 1, i, code, finding, error)))
            return false;
        fullest = agreement->summaries[i].kernels > agreement->summaries[fullest].kernels ? i : fullest;
    }
    for (size_t i = 0; i < agreement->count; i++) {
        rc_window window = overlap(agreement->summaries[fullest].window, agreement->summaries[i].window);
        if (i == fullest || !window.to)
            continue;
        if (!compare(agreement->runs[fullest], agreement->runs[i],
                     (rc_diff_options){.all = true, .strict = true, .code = code}, finding, error) ||
            !check_kernels(agreement, finding, error))
            return false;
        if (window.to - window.from > agreement->window.to - agreement->window.from)
            agreement->window = window;
    }
    rc_finding_clear(finding);
    return true;
}

static bool have_the_same_steps(const rc_tally *a, const rc_tally *b, bool as_format_1)
{
    return a->weights.shape == b->weights.shape && (a->weights.digest == b->weights.digest ||
                                                    (!as_format_1 && a->weights_by_use == b->weights_by_use));
}

static bool gather_digests(rc_agreement *agreement, rc_error *error)
{
    rc_tally *tallies = rc_memory_new(agreement->count, sizeof *tallies);
    bool good = true;
    for (size_t i = 0; good && i < agreement->count; i++) {
        rc_tally_init(&tallies[i], agreement->runs[i], agreement->digests.as_format_1, NULL);
        good =
            rc_run_check(agreement->runs[i], error) &&
            (have_the_same_steps(&tallies[i], &tallies[0], agreement->digests.as_format_1) ||
             RC_FAIL(error,
                     "'%s' and '%s' agree where they can be compared, but one has optimizers or state that "
                     "the other lacks. `reprocheck diff` names them in its notes",
                     rc_run_path(agreement->runs[0]), rc_run_path(agreement->runs[i])));
    }
    if (good)
        rc_selection_make(agreement, tallies);
    for (size_t i = 0; i < agreement->count; i++)
        rc_tally_clear(&tallies[i]);
    free(tallies);
    return good && rc_run_check(agreement->runs[0], error) &&
           (agreement->digests.steps || agreement->digests.places.count ||
            RC_FAIL(error, "the runs have no optimizer step and no computed value in common"));
}

cJSON *rc_certify(rc_run *const *runs, size_t count, const rc_certify_options *options, rc_finding *finding,
                  rc_error *error)
{
    rc_agreement agreement = {
        .runs = runs, .summaries = rc_memory_new(count, sizeof(rc_summary)), .count = count};
    *finding = (rc_finding){0};
    for (size_t i = 0; i < count; i++) {
        rc_summary_init(&agreement.summaries[i], runs[i]);
        agreement.digests.as_format_1 |= rc_run_format(runs[i]) == 1;
    }
    cJSON *document = NULL;
    if (check_identities(&agreement, error) && check_agreement(&agreement, options->code, finding, error) &&
        gather_digests(&agreement, error)) {
        document = rc_statement_make(&agreement, options->whole_command);
        rc_document_seal(document);
    }
    for (size_t i = 0; i < count; i++)
        rc_summary_clear(&agreement.summaries[i]);
    free(agreement.summaries);
    rc_digests_clear(&agreement.digests);
    rc_strings_clear(&agreement.could_race);
    rc_strings_clear(&agreement.harmless);
    rc_strings_clear(&agreement.not_certified);
    rc_strings_clear(&agreement.differing_files);
    return document;
}
