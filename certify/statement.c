#include "certify/statement.h"

#include "base/json.h"
#include "base/words.h"
#include "certify/document.h"
#include "certify/files.h"
#include "certify/inputs.h"
#include "certify/non_finite.h"
#include "certify/scrub.h"
#include "diff/finding.h"

#include <inttypes.h>
#include <time.h>

enum {
    LIST_LIMIT = 32, /* items in one list, so that the certificate fits RC_CERTIFICATE_BYTES */
    VALUE_LIMIT = 4  /* likewise, of a fact that varies, which may have a value for each run */
};

static void add_scrubbed(cJSON *object, const char *name, const char *text)
{
    char *clean = rc_scrub_text(text ? text : "");
    cJSON_AddItemToObject(object, name, *clean ? cJSON_CreateString(clean) : cJSON_CreateNull());
    free(clean);
}

static void add_kernels(cJSON *document, const char *name, const rc_strings *kernels)
{
    cJSON *list = cJSON_AddArrayToObject(document, name);
    for (size_t i = 0; i < kernels->count && i < LIST_LIMIT; i++)
        add_scrubbed(rc_json_append(list), "kernel", kernels->items[i]);
}

static void add_claim(cJSON *document, const rc_agreement *agreement)
{
    char *claim = rc_string_format("%s agreed bit for bit in", rc_words_count(agreement->count, "run").text);
    const uint64_t *certified = agreement->certified;
    size_t left = 0, listed = 0;
    for (rc_compared unit = RC_COMPARED_WEIGHT; unit <= RC_COMPARED_FILE; unit++)
        left += certified[unit] > 0;
    if (certified[RC_COMPARED_STEP])
        rc_string_append(&claim, " the weights and optimizer state after %s%s%s",
                         certified[RC_COMPARED_STEP] > 1 ? "each of " : "",
                         rc_words_count(certified[RC_COMPARED_STEP], "step").text, left ? ", and in" : "");
    for (rc_compared unit = RC_COMPARED_WEIGHT; unit <= RC_COMPARED_FILE; unit++) {
        if (!certified[unit])
            continue;
        left--;
        rc_string_append(&claim, "%s %s",
                         !listed++ ? ""
                         : left    ? ","
                                   : " and",
                         rc_words_count(certified[unit], rc_compared_name(unit)).text);
    }
    if (agreement->summaries[0].ranks > 1)
        rc_string_append(&claim, ", on %s", rc_words_count(agreement->summaries[0].ranks, "rank").text);
    rc_string_append(&claim, ".");
    cJSON_AddStringToObject(document, "claim", claim);
    free(claim);
}

static bool covers_all_steps(const rc_agreement *agreement)
{
    return !agreement->window.from && agreement->window.to > agreement->certified[RC_COMPARED_STEP];
}

static rc_phrase kernels_compared(const rc_agreement *agreement)
{
    rc_window window = agreement->window;
    if (window.from >= window.to || window.from > agreement->certified[RC_COMPARED_STEP])
        return rc_words_format("none");
    return covers_all_steps(agreement) ? rc_words_format("all")
                                       : rc_words_format("steps %" PRIu64 " to %" PRIu64, window.from,
                                                         window.to > agreement->certified[RC_COMPARED_STEP]
                                                             ? agreement->certified[RC_COMPARED_STEP]
                                                             : window.to - 1);
}

static bool was_anything_varied(const cJSON *document)
{
    bool varied = cJSON_GetArraySize(rc_document_member(document, "varied"));
    for (const cJSON *run = rc_document_member(document, "runs")->child; run; run = run->next)
        varied |= *rc_document_text(run, "varied") != 0;
    return varied;
}

static void add_limit(cJSON *limits, const char *name, bool applies, const char *text)
{
    if (applies)
        cJSON_AddStringToObject(limits, name, text);
}

static bool lacks_a_digest(const cJSON *document)
{
    bool lacks = rc_document_count(document, "further_inputs");
    for (const cJSON *item = rc_document_first_item(document, "inputs"); item; item = item->next)
        lacks |= !*rc_document_text(item, "version");
    return lacks;
}

static bool is_part_of_a_sweep(const rc_agreement *agreement)
{
    bool is_part = false;
    for (size_t i = 0; i < agreement->count; i++)
        is_part |= agreement->summaries[i].training > 0;
    return is_part;
}

static void add_limits(cJSON *document, const rc_agreement *agreement)
{
    const cJSON *code = rc_document_member(document, "code"),
                *coverage = rc_document_member(document, "coverage");
    bool varied = was_anything_varied(document);
    cJSON *limits = cJSON_AddObjectToObject(document, "limits");
    const char *non_finite = rc_document_text(rc_document_member(document, "non_finite"), "what");
    char *warning = rc_string_format("Not every result is a finite number: %s.", non_finite);
    add_limit(limits, "non_finite", *non_finite, warning);
    free(warning);
    add_limit(limits, "scope", true,
              "This shows repeatability in the stated environment. It does not show that other hardware or "
              "software gives the same bits.");
    rc_strings unlike = rc_certified_inputs_list_unlike(document);
    add_limit(limits, "varied", unlike.count,
              "The runs agreed although they did not all have the same code, data and libraries.");
    varied |= unlike.count > 0;
    rc_strings_clear(&unlike);
    add_limit(limits, "varied", !varied,
              "Nothing that was recorded differed between the runs' environments.");
    add_limit(limits, "code",
              strcmp(rc_document_text(code, "state"), "clean") != 0 || !*rc_document_text(code, "commit"),
              "No single commit identifies the code that ran.");
    add_limit(
        limits, "inputs", !rc_document_member(document, "inputs"),
        "A run was recorded by an older reprocheck, so the code and the data that it used are not known.");
    add_limit(limits, "inputs", lacks_a_digest(document), "Some of the inputs have no checksum.");
    add_limit(
        limits, "training", is_part_of_a_sweep(agreement),
        "The program ran several trainings, and this is about one of them. The inputs are those of all.");
    add_limit(limits, "kernels", !covers_all_steps(agreement),
              "Not every intermediate result was compared, so a difference that changed none of the above "
              "may have gone unnoticed.");
    add_limit(
        limits, "could_race", agreement->could_race.count,
        "Some operations can add floating-point numbers in no fixed order, so a further run may differ.");
    add_limit(limits, "unseen", rc_document_count(coverage, "unseen"),
              "Some of the work could not be observed.");
    add_limit(limits, "values", agreement->places_left_out,
              "Some values are left out, because not every run reported them alike.");
    add_limit(limits, "files", agreement->differing_files.count,
              "Some files that the program wrote differ between the runs, and are not certified.");
    add_limit(
        limits, "format", agreement->digests.as_format_1,
        "A run was recorded by an older reprocheck, so files and the weights at the end are not certified.");
    add_limit(limits, "untested", agreement->summaries[0].cautions.count,
              "This PyTorch is newer than any that this reprocheck was tested with.");
    add_limit(limits, "harmless", agreement->harmless.count,
              "Some intermediate results differed through their inputs or code. They changed none of the "
              "above, but "
              "can hide another such difference.");
}

static void add_runs(cJSON *document, const rc_agreement *agreement)
{
    cJSON *runs = cJSON_AddArrayToObject(document, "runs");
    for (size_t i = 0; i < agreement->count; i++) {
        const rc_part *part = rc_run_part(agreement->runs[i], 0);
        cJSON *item = rc_json_append(runs);
        add_scrubbed(item, "id", part->id);
        /* Only the day: some JSON tools rewrite a time in their own way. */
        add_scrubbed(item, "started", rc_words_format("%.10s", part->started).text);
        add_scrubbed(item, "level", part->level);
        cJSON_AddNumberToObject(item, "parts", rc_run_part_count(agreement->runs[i]));
        cJSON_AddNumberToObject(item, "kernels", (double)agreement->summaries[i].kernels);
        cJSON_AddItemToObject(item, "training",
                              agreement->summaries[i].training
                                  ? cJSON_CreateNumber((double)agreement->summaries[i].training)
                                  : cJSON_CreateNull());
        add_scrubbed(item, "varied", rc_facts_get(&part->facts, RC_VARIED_KEY));
    }
}

/* A fact that some runs lack is left out, unless it is a variable: being unset means something. */
static void add_fact(cJSON *common, cJSON *varied, const rc_facts *environments, size_t count,
                     const char *key)
{
    rc_strings values = {0};
    bool everywhere = true;
    for (size_t i = 0; i < count; i++) {
        const char *value = rc_facts_get(&environments[i], key);
        everywhere &= value != NULL;
        if (value || strncmp(key, "env.", 4) == 0)
            rc_say(&values, "%s", value ? value : "");
    }
    if (values.count == 1 && everywhere) {
        cJSON_AddStringToObject(common, key, values.items[0]);
    } else if (values.count > 1 && cJSON_GetArraySize(varied) < LIST_LIMIT) {
        cJSON *list = cJSON_AddArrayToObject(varied, key);
        for (size_t i = 0; i < values.count && i < VALUE_LIMIT; i++)
            cJSON_AddStringToObject(rc_json_append(list), "value", values.items[i]);
    }
    rc_strings_clear(&values);
}

static void add_environment(cJSON *document, const rc_agreement *agreement)
{
    rc_facts *environments = rc_memory_new(agreement->count, sizeof *environments);
    rc_strings keys = {0};
    for (size_t i = 0; i < agreement->count; i++) {
        environments[i] = rc_scrub_environment(agreement->runs[i], &agreement->summaries[i]);
        for (size_t j = 0; j < environments[i].count; j++)
            if (strcmp(environments[i].items[j].key, RC_VARIED_KEY) != 0)
                rc_say(&keys, "%s", environments[i].items[j].key);
    }
    cJSON *code = cJSON_AddObjectToObject(document, "code");
    cJSON *common = cJSON_AddObjectToObject(document, "environment"),
          *varied = cJSON_AddObjectToObject(document, "varied");
    for (size_t i = 0; i < keys.count; i++)
        add_fact(common, varied, environments, agreement->count, keys.items[i]);
    add_scrubbed(code, "commit", rc_document_text(common, "git.commit"));
    add_scrubbed(code, "state", rc_document_text(common, "git.state"));
    for (size_t i = 0; i < agreement->count; i++)
        rc_facts_clear(&environments[i]);
    free(environments);
    rc_strings_clear(&keys);
}

static void add_coverage(cJSON *document, const rc_agreement *agreement)
{
    rc_counts unseen = {0};
    uint64_t kernels = 0;
    for (size_t i = 0; i < agreement->count; i++) {
        const rc_summary *summary = &agreement->summaries[i];
        kernels = summary->kernels > kernels ? summary->kernels : kernels;
        for (size_t j = 0; j < summary->unseen.count; j++) {
            /* What follows a bracket or a colon may quote an exception, and with it the user's data. */
            const char *reason = summary->unseen.items[j].reason;
            size_t length = strcspn(reason, "(");
            const char *colon = strstr(reason, ": ");
            length = colon && (size_t)(colon - reason) < length ? (size_t)(colon - reason) : length;
            rc_counts_add(&unseen, rc_words_format("%.*s", (int)length, reason).text,
                          summary->unseen.items[j].count);
        }
    }
    cJSON *coverage = cJSON_AddObjectToObject(document, "coverage");
    cJSON_AddNumberToObject(coverage, "ranks", (double)agreement->summaries[0].ranks);
    cJSON_AddNumberToObject(coverage, "steps", (double)agreement->certified[RC_COMPARED_STEP]);
    cJSON_AddNumberToObject(coverage, "values", (double)agreement->certified[RC_COMPARED_VALUE]);
    cJSON_AddNumberToObject(coverage, "weights", (double)agreement->certified[RC_COMPARED_WEIGHT]);
    cJSON_AddNumberToObject(coverage, "files", (double)agreement->certified[RC_COMPARED_FILE]);
    cJSON_AddNumberToObject(coverage, "places_left_out", (double)agreement->places_left_out);
    cJSON_AddNumberToObject(coverage, "kernels", (double)kernels);
    cJSON_AddStringToObject(coverage, "kernels_compared", kernels_compared(agreement).text);
    cJSON_AddNumberToObject(coverage, "unseen", (double)rc_counts_total(&unseen));
    cJSON *reasons = cJSON_AddArrayToObject(coverage, "unseen_reasons");
    for (size_t i = 0; i < unseen.count && i < LIST_LIMIT; i++) {
        cJSON *item = rc_json_append(reasons);
        add_scrubbed(item, "reason", unseen.items[i].reason);
        cJSON_AddNumberToObject(item, "count", (double)unseen.items[i].count);
    }
    rc_counts_clear(&unseen);
}

static void add_date(cJSON *document)
{
    time_t now = time(NULL);
    char day[16];
    strftime(day, sizeof day, "%F", localtime(&now));
    cJSON_AddStringToObject(document, "date", day);
}

static void add_command(cJSON *document, const rc_agreement *agreement, bool is_wanted)
{
    char *line = is_wanted ? rc_scrub_whole_command(&rc_run_part(agreement->runs[0], 0)->command) : NULL;
    cJSON_AddItemToObject(document, "command", line ? cJSON_CreateString(line) : cJSON_CreateNull());
    free(line);
}

cJSON *rc_statement_make(const rc_agreement *agreement, bool whole_command)
{
    cJSON *document = rc_document_new();
    add_date(document);
    add_claim(document, agreement);
    add_command(document, agreement, whole_command);
    add_environment(document, agreement);
    rc_certified_inputs_add(document, agreement);
    add_runs(document, agreement);
    add_coverage(document, agreement);
    add_kernels(document, "could_race", &agreement->could_race);
    add_kernels(document, "harmless", &agreement->harmless);
    rc_certified_files_add(document, agreement);
    rc_certified_non_finite_add(document, agreement);
    add_limits(document, agreement);
    cJSON_AddItemToObject(document, "digests", rc_digests_encode(&agreement->digests));
    return document;
}
