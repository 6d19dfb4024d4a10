/* Checks a run against a certificate. It is `identical` only if it is whole and has every certified outcome.
 */
#include "certify/certify.h"

#include "base/table.h"
#include "base/words.h"
#include "certify/document.h"
#include "certify/scrub.h"

#include <inttypes.h>

typedef struct check {
    const rc_digests *digests;
    rc_finding *finding;
    rc_window steps; /* among which the first difference is, or empty */
    char *what;
} check;

bool rc_certificate_read(rc_certificate *certificate, const char *path, rc_error *error)
{
    *certificate = (rc_certificate){.path = path, .document = rc_document_read(path, error)};
    return certificate->document &&
           (rc_digests_decode(&certificate->digests, rc_document_member(certificate->document, "digests")) ||
            RC_FAIL(error, "the certificate '%s' is malformed: its 'digests' do not follow the schema",
                    path));
}

void rc_certificate_clear(rc_certificate *certificate)
{
    cJSON_Delete(certificate->document);
    rc_digests_clear(&certificate->digests);
    *certificate = (rc_certificate){0};
}

bool rc_certificate_needs_kernels(const rc_certificate *certificate)
{
    bool needed = !certificate->digests.steps;
    for (size_t i = 0; i < certificate->digests.places.count; i++)
        needed |= certificate->digests.places.items[i].final;
    return needed;
}

static rc_verdict judge(rc_rollup certified, rc_rollup found)
{
    return certified.shape != found.shape     ? RC_INCONCLUSIVE
           : certified.digest != found.digest ? RC_DIVERGED
                                              : RC_IDENTICAL;
}

/* Keeps the difference that is certain to have happened soonest. */
static void note_difference(check *state, uint64_t from, uint64_t to, const char *what)
{
    if (state->what && state->steps.to <= to)
        return;
    free(state->what);
    state->what = rc_string_copy(what);
    state->steps = (rc_window){from, to};
}

static void check_spans(check *state, const rc_tally *tally)
{
    const rc_digests *digests = state->digests;
    rc_finding *finding = state->finding;
    for (size_t i = 0; i < digests->spans.count; i++) {
        uint64_t from = i * digests->stride, to = from + digests->stride;
        uint64_t steps_end = to < digests->steps ? to : digests->steps;
        rc_verdict values = judge(digests->spans.items[i].values, tally->spans[i].values);
        rc_verdict weights = judge(digests->spans.items[i].weights, tally->spans[i].weights);
        if (weights != RC_INCONCLUSIVE && finding->weights != RC_DIVERGED)
            finding->steps_compared += steps_end - from;
        if (weights == RC_DIVERGED && finding->weights != RC_DIVERGED) {
            finding->weights = RC_DIVERGED;
            finding->weights_step = from;
            note_difference(state, from, steps_end, "The weights or their optimizer state differ");
        }
        if (values == RC_DIVERGED) {
            finding->metrics = RC_DIVERGED;
            note_difference(state, from, to <= digests->steps ? to : digests->steps + 1,
                            "A value that the program read back differs");
        }
    }
}

static void check_weights(check *state, const rc_tally *tally)
{
    rc_finding *finding = state->finding;
    rc_verdict verdict = judge(state->digests->weights, tally->weights);
    if (verdict == RC_IDENTICAL && !state->digests->steps)
        return;
    if (verdict == RC_DIVERGED && finding->weights != RC_DIVERGED)
        note_difference(state, 0, state->digests->steps, "The weights or their optimizer state differ");
    if (verdict == RC_INCONCLUSIVE && !finding->doubts.count)
        rc_say(&finding->doubts, "The processes of %s did not take the same steps as the certified ones.",
               finding->paths[1]);
    rc_verdict_raise(&finding->weights, verdict);
}

static rc_rollup values_of(const rc_certified_place *place, const rc_place_tally *found)
{
    return place->ordered ? found->ordered : found->unordered;
}

/* A line that was edited has another key. It is known by having all the certified values. */
static const rc_place_tally *find_place(const rc_tally *tally, const rc_certified_place *place, rc_map *taken)
{
    const rc_place_tally *found = rc_tally_find(tally, place->key);
    for (size_t i = 0; !found && i < tally->places.count; i++) {
        const rc_place_tally *other = &tally->places.items[i];
        if (rc_rollup_equal(place->values, values_of(place, other)) && rc_map_add(taken, other->key))
            found = other;
    }
    return found;
}

static void check_place(check *state, const rc_certified_place *place, const rc_place_tally *found,
                        bool is_whole)
{
    rc_finding *finding = state->finding;
    rc_verdict verdict = found ? judge(place->values, values_of(place, found)) : RC_INCONCLUSIVE;
    rc_verdict_raise(&finding->metrics, verdict);
    if (verdict == RC_INCONCLUSIVE && is_whole) {
        rc_say(&finding->doubts, "%s %s the certified values at %s.%s", finding->paths[1],
               found ? "does not read back, in the same steps, as many as" : "lacks", place->where,
               place->final && finding->summaries[1].outlined ? " Record it at level kernel." : "");
    } else if (found && verdict != RC_INCONCLUSIVE) {
        finding->values_compared += found->count;
        if (verdict == RC_DIVERGED)
            rc_say(&finding->notes, "The values at %s differ.", place->where);
    }
}

static void check_outcomes(check *state, rc_run *run)
{
    const rc_digests *digests = state->digests;
    rc_span_plan plan = {.steps = digests->steps, .stride = digests->stride};
    rc_tally tally, spanned;
    rc_tally_init(&tally, run, NULL);
    const rc_place_tally *found[RC_PLACE_LIMIT];
    rc_map taken = {0};
    for (size_t i = 0; i < digests->places.count; i++)
        rc_map_add(&taken, digests->places.items[i].key);
    for (size_t i = 0; i < digests->places.count; i++)
        if ((found[i] = find_place(&tally, &digests->places.items[i], &taken)) &&
            digests->places.items[i].ordered)
            *rc_map_at(&plan.places, found[i]->key) = digests->places.items[i].key;
    rc_tally_init(&spanned, run, &plan);
    if (tally.unseen)
        rc_say(&state->finding->doubts, "Some outcomes of %s could not be digested.",
               state->finding->paths[1]);
    check_spans(state, &spanned);
    check_weights(state, &tally);
    bool is_whole = !state->finding->doubts.count, spans_saw_it = state->finding->metrics == RC_DIVERGED;
    for (size_t i = 0; i < digests->places.count; i++) {
        const rc_certified_place *place = &digests->places.items[i];
        check_place(state, place, found[i], is_whole);
        if (found[i] && judge(place->values, values_of(place, found[i])) == RC_DIVERGED &&
            !(place->ordered && spans_saw_it))
            note_difference(state, found[i]->first_step, found[i]->last_step + 1,
                            "A value that the program computed differs");
    }
    for (size_t i = 0; i < tally.places.count; i++)
        if (!rc_map_find(&taken, tally.places.items[i].key))
            rc_say(&state->finding->notes, "%s also has values that the certificate does not cover.",
                   state->finding->paths[1]);
    rc_tally_clear(&tally);
    rc_tally_clear(&spanned);
    rc_map_clear(&plan.places);
    rc_map_clear(&taken);
}

static void doubt_run(rc_finding *finding)
{
    const rc_summary *certified = &finding->summaries[0], *run = &finding->summaries[1];
    const char *name = finding->paths[1];
    if (!run->kernels && !run->outlined)
        rc_say(&finding->doubts, "Nothing was recorded in %s.", name);
    for (size_t i = 0; i < run->gaps.count; i++)
        rc_say(&finding->doubts, "%s is incomplete: %s.", name, run->gaps.items[i]);
    for (size_t i = 0; i < run->failures.count; i++)
        rc_say(&finding->doubts, "%s failed: %s.", name, run->failures.items[i]);
    if (run->first_step)
        rc_say(&finding->doubts, "%s starts at step %" PRIu64 ", so it shows nothing about the steps before.",
               name, run->first_step);
    if (run->first_step + run->steps != certified->steps)
        rc_say(&finding->doubts, "%s stops after %s, and the certificate covers %" PRIu64 ".", name,
               rc_words_count(run->first_step + run->steps, "step").text, certified->steps);
    if (run->ranks && run->ranks != certified->ranks)
        rc_say(&finding->doubts, "%s has %s, and the certificate covers %" PRIu64 ".", name,
               rc_words_count(run->ranks, "rank").text, certified->ranks);
}

/* A fact that was varied stands as the run's own value if that is among the certified ones. */
static void add_varied_fact(rc_facts *certified, const cJSON *fact, const rc_facts *own)
{
    const char *found = rc_facts_get(own, fact->string);
    char *all = rc_string_copy("");
    bool among = false;
    for (const cJSON *item = fact->child; item; item = item->next) {
        const char *value = rc_document_text(item, "value");
        among |= strcmp(value, found ? found : "") == 0;
        rc_string_append(&all, "%s%s", *all ? " or " : "", *value ? value : "(unset)");
    }
    if (found || !among)
        rc_facts_set(certified, fact->string, among ? found : all);
    free(all);
}

static void summarise_certificate(const rc_certificate *certificate, rc_finding *finding)
{
    const cJSON *document = certificate->document, *coverage = rc_document_member(document, "coverage");
    rc_summary *summary = &finding->summaries[0];
    summary->steps = certificate->digests.steps;
    summary->ranks = rc_document_count(coverage, "ranks");
    summary->kernels = rc_document_count(coverage, "kernels");
    for (const cJSON *item = rc_document_first_item(coverage, "unseen_reasons"); item; item = item->next)
        rc_counts_add(&summary->unseen, rc_document_text(item, "reason"), rc_document_count(item, "count"));
    for (const cJSON *item = rc_document_first_item(document, "could_race"); item; item = item->next)
        rc_say(&finding->could_race, "%s", rc_document_text(item, "kernel"));
    for (const cJSON *item = rc_document_first_item(document, "environment"); item; item = item->next)
        if (item->string && cJSON_IsString(item))
            rc_facts_set(&summary->environment, item->string, item->valuestring);
    for (const cJSON *item = rc_document_first_item(document, "varied"); item; item = item->next)
        if (item->string)
            add_varied_fact(&summary->environment, item, &finding->summaries[1].environment);
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const rc_change *)a)->key, ((const rc_change *)b)->key);
}

/* A variable that is unset, or code outside git, means something. Other facts are absent where unused. */
static void compare_environments(rc_finding *finding)
{
    for (int side = 0; side < 2; side++) {
        const rc_facts *own = &finding->summaries[side].environment;
        for (size_t i = 0; i < own->count; i++) {
            const rc_fact *fact = &own->items[i];
            const char *other = rc_facts_get(&finding->summaries[!side].environment, fact->key);
            rc_change change = {.key = fact->key};
            change.values[side] = fact->value;
            change.values[!side] = other ? other : "";
            if (other ? !side && strcmp(other, fact->value) != 0
                      : strncmp(fact->key, "env.", 4) == 0 || strncmp(fact->key, "git.", 4) == 0)
                RC_PUSH(&finding->environment, change);
        }
    }
    RC_SORT(&finding->environment, by_key);
}

static void note_own_run(const rc_certificate *certificate, const rc_run *run, rc_finding *finding)
{
    for (const cJSON *item = rc_document_first_item(certificate->document, "runs"); item; item = item->next)
        if (strcmp(rc_document_text(item, "id"), rc_run_part(run, 0)->id) == 0)
            rc_say(&finding->notes, "%s is one of the certified runs, so it is no further evidence.",
                   finding->paths[1]);
}

static void add_origin(const check *state)
{
    rc_finding *finding = state->finding;
    rc_window steps = state->steps;
    rc_origin origin;
    rc_origin_init_unrecorded(&origin, steps.from, finding->summaries[0].ranks > 1 ? RC_RANK_UNKNOWN : 0);
    if (steps.to - steps.from > 1)
        rc_say(&origin.evidence,
               "%s from the certificate, first in one of the steps %" PRIu64 " to %" PRIu64
               ", which it does not tell apart.",
               state->what, steps.from, steps.to - 1);
    else
        rc_say(&origin.evidence, "%s from the certificate in this step.", state->what);
    origin.zoom = (rc_window){steps.from - (steps.from > 0), steps.to};
    origin.remedy = rc_string_format(
        "%sTo name the kernel, record with --steps %" PRIu64 ":%" PRIu64
        " here and where the certificate was made, and compare the two with `reprocheck diff`.",
        finding->environment.count ? "Undo what has changed in the environment. " : "", origin.zoom.from,
        origin.zoom.to);
    RC_PUSH(&finding->origins, origin);
}

bool rc_certificate_verify(const rc_certificate *certificate, rc_run *run, rc_finding *finding,
                           rc_error *error)
{
    *finding = (rc_finding){.paths = {certificate->path, rc_run_path(run)}};
    rc_summary *summary = &finding->summaries[1];
    rc_summary_init(summary, run);
    rc_facts scrubbed = rc_scrub_environment(run, summary);
    rc_facts_clear(&summary->environment);
    summary->environment = scrubbed;
    finding->first_step = summary->first_step;
    summarise_certificate(certificate, finding);
    compare_environments(finding);
    note_own_run(certificate, run, finding);
    doubt_run(finding);
    check state = {.digests = &certificate->digests, .finding = finding};
    check_outcomes(&state, run);
    if (state.what)
        add_origin(&state);
    finding->verdict = state.what ? RC_DIVERGED : finding->doubts.count ? RC_INCONCLUSIVE : RC_IDENTICAL;
    free(state.what);
    return rc_run_check(run, error);
}
