/* Checks a run against a certificate. It is `identical` only if it is whole and has every certified outcome.
 */
#include "certify/certify.h"

#include "base/table.h"
#include "base/words.h"
#include "certify/document.h"
#include "certify/files.h"
#include "certify/inputs.h"
#include "certify/outcomes.h"
#include "certify/scrub.h"
#include "diff/non_finite/non_finite.h"
#include "store/trainings.h"

#include <inttypes.h>
#include <unistd.h>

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

void rc_certificate_results(const rc_certificate *certificate, rc_strings *paths)
{
    rc_certified_files_results(certificate->document, paths);
}

void rc_certificate_data(const rc_certificate *certificate, rc_strings *paths)
{
    rc_run_inputs inputs = {0};
    rc_certified_inputs_read(certificate->document, &inputs);
    for (size_t i = 0; i < inputs.count; i++) {
        const rc_run_input *input = &inputs.items[i];
        if (input->given && rc_scrub_stays_inside(input->name) && access(input->name, R_OK) == 0)
            rc_say(paths, "%s", input->name);
    }
    rc_run_inputs_clear(&inputs);
}

static void enter_run(rc_finding *finding)
{
    const rc_summary *certified = &finding->summaries[0], *run = &finding->summaries[1];
    const char *name = finding->paths[1];
    rc_ledger_add_run(&finding->ledger, name, run);
    if (run->first_step)
        rc_ledger_open(&finding->ledger, RC_RUNS, "Record it from the start.",
                       "%s starts at step %" PRIu64 ", so it shows nothing about the steps before.", name,
                       run->first_step);
    if (run->ranks && run->ranks != certified->ranks)
        rc_ledger_open(&finding->ledger, RC_RUNS, "Run it on as many.",
                       "%s has %s, and the certificate covers %" PRIu64 ".", name,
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
    summary->steps = rc_document_count(coverage, "steps");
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
    rc_finding_note_machines(finding);
}

static void note_own_run(const rc_certificate *certificate, const rc_run *run, rc_finding *finding)
{
    for (const cJSON *item = rc_document_first_item(certificate->document, "runs"); item; item = item->next)
        if (strcmp(rc_document_text(item, "id"), rc_run_part(run, 0)->id) == 0)
            rc_say(&finding->notes, "%s is one of the certified runs, so it is no further evidence.",
                   finding->paths[1]);
}

/* A certificate of one trial is held against the trial of that number, if the run is a sweep too. */
static bool pick_certified_training(const rc_certificate *certificate, rc_run *run, rc_error *error)
{
    uint64_t number = 0;
    for (const cJSON *item = rc_document_first_item(certificate->document, "runs"); item && !number;
         item = item->next)
        number = rc_document_count(item, "training");
    rc_training_spans spans = rc_run_list_trainings(run);
    free(spans.items);
    return !number || spans.count < 2 || rc_run_pick_training(run, number, error);
}

bool rc_certificate_verify(const rc_certificate *certificate, rc_run *run, rc_finding *finding,
                           rc_error *error)
{
    *finding = (rc_finding){0};
    if (!pick_certified_training(certificate, run, error))
        return false;
    *finding = (rc_finding){.paths = {certificate->path, rc_run_path(run)}, .weights_step = RC_AT_THE_END};
    rc_summary *summary = &finding->summaries[1];
    rc_summary_init(summary, run);
    rc_facts scrubbed = rc_scrub_environment(run, summary);
    rc_facts_clear(&summary->environment);
    summary->environment = scrubbed;
    finding->first_step = summary->first_step;
    summarise_certificate(certificate, finding);
    compare_environments(finding);
    note_own_run(certificate, run, finding);
    enter_run(finding);
    rc_certified_files_check(certificate->document, run, finding);
    rc_certified_outcomes_check(&certificate->digests, run, finding);
    rc_non_finite_add(&finding->non_finite, 1, run, summary);
    rc_finding_close(finding);
    rc_certified_inputs_check(certificate->document, finding);
    return rc_run_check(run, error);
}
