/* What the commands do with runs that open. */
#include "certify/certify.h"
#include "diff/charts/charts.h"
#include "disassembly/instructions.h"
#include "disassembly/machine_code.h"
#include "report/certificate.h"
#include "report/distance.h"
#include "report/html/page.h"
#include "report/run_profile.h"
#include "report/show.h"
#include "report/timing.h"
#include "store/run_inside.h"
#include "tests/fuzz/fuzz.h"

static const rc_code_reader code = rc_machine_code_read;

void fuzz_report(const rc_finding *finding)
{
    FUZZ_REQUIRE(finding->verdict != RC_ABSENT);
    FUZZ_REQUIRE((finding->verdict == RC_DIVERGED) == (finding->origins.count > 0));
    FUZZ_REQUIRE(finding->verdict != RC_IDENTICAL || !finding->ledger.open.count);
    rc_finding_print(fuzz_output(), finding);
    rc_json_print(rc_finding_json(finding), fuzz_output().file);
}

static void print_page(rc_run *a, rc_run *b, const rc_finding *finding, const rc_timing *timing,
                       const rc_distance *distance)
{
    rc_error error;
    rc_page *page = rc_memory_new(1, sizeof *page);
    page->finding = finding;
    page->timing = timing;
    page->distance = distance;
    page->origins = distance ? &distance->fault.origin : finding->origins.items;
    page->origin_count = distance ? distance->fault_jump != NULL : finding->origins.count;
    page->runs[0] = a;
    page->runs[1] = b;
    if (page->origin_count)
        rc_origin_code_read((rc_run *[]){a, b}, page->origins, rc_instructions_list, page->codes);
    if (rc_charts_trace(a, b, finding, &page->chart_data, &error))
        rc_page_print(fuzz_output().file, page);
    rc_origin_code_clear(page->codes);
    rc_chart_data_clear(&page->chart_data);
    free(page);
}

static void add_times_and_page(rc_run *a, rc_run *b, const rc_finding *finding)
{
    rc_error error;
    rc_timing timing = {0};
    bool timed = rc_timing_compare(a, b, &timing, &error);
    if (timed) {
        rc_timing_print(fuzz_output(), &timing, finding);
        cJSON *document = rc_json_document();
        rc_timing_add_json(document, &timing);
        cJSON_Delete(document);
    }
    print_page(a, b, finding, timed ? &timing : NULL, NULL);
    rc_timing_clear(&timing);
}

/* Every other target is made to fail its replay. */
static void compare(rc_run *runs[2], const rc_finding *finding)
{
    rc_error error;
    rc_distance *distance = rc_memory_new(1, sizeof *distance);
    if (rc_distance_measure(runs, finding, distance, &error)) {
        for (size_t i = 0; i < distance->plan.values.count; i++) {
            rc_graft_value *value = &distance->plan.values.items[i];
            value->is_replayed = value->is_target || value->is_by_rows;
            value->actual = value->gap;
            value->residual = i % 2 ? 0 : value->gap;
        }
        rc_distance_conclude(distance, finding);
        FUZZ_REQUIRE(distance->judgement != RC_DISTANCE_ROUNDING || !distance->doubts.count);
        rc_distance_print(fuzz_output(), distance, finding);
        cJSON *document = rc_finding_json(finding);
        rc_distance_add_json(document, distance);
        cJSON_Delete(document);
        print_page(runs[0], runs[1], finding, NULL, distance);
    }
    rc_distance_clear(distance);
    free(distance);
}

static rc_verdict diff(rc_run *a, rc_run *b, rc_diff_options options)
{
    rc_error error;
    rc_finding finding;
    options.code = code;
    rc_verdict verdict = rc_diff(a, b, &options, &finding, &error) ? finding.verdict : RC_ABSENT;
    if (verdict != RC_ABSENT)
        fuzz_report(&finding);
    if (verdict != RC_ABSENT && !options.all)
        add_times_and_page(a, b, &finding);
    if (verdict != RC_ABSENT && !options.all && rc_distance_check_run(a, &error) &&
        rc_distance_check_run(b, &error))
        compare((rc_run *[]){a, b}, &finding);
    rc_finding_clear(&finding);
    return verdict;
}

static void show(rc_run *run)
{
    rc_summary summary;
    rc_summary_init(&summary, run);
    rc_run_profile profile;
    rc_run_profile_init(&profile, run, &summary);
    rc_show_print(fuzz_output(), run, &summary);
    rc_run_profile_print(fuzz_output(), &profile, &summary);
    rc_show_step_print(fuzz_output(), run, summary.first_step + summary.steps);
    cJSON *document = rc_show_json(run, &summary);
    rc_show_step_add(document, run, summary.first_step);
    rc_run_profile_add(document, &profile);
    cJSON_Delete(document);
    rc_run_profile_clear(&profile);
    rc_summary_clear(&summary);
}

/* A certificate that was just made can be read, and its first run does not diverge from it. */
static void verify(cJSON *document, rc_run *run)
{
    rc_path path = fuzz_path("made.json");
    FILE *file = fopen(path.text, "we");
    FUZZ_REQUIRE(file);
    rc_json_print(document, file);
    fclose(file);
    rc_error error;
    rc_certificate certificate;
    rc_finding finding;
    FUZZ_REQUIRE(rc_certificate_read(&certificate, path.text, &error));
    if (rc_certificate_verify(&certificate, run, &finding, &error)) {
        FUZZ_REQUIRE(finding.verdict != RC_DIVERGED);
        fuzz_report(&finding);
    }
    rc_finding_clear(&finding);
    rc_certificate_clear(&certificate);
}

static void certify(rc_run *runs[2])
{
    rc_error error;
    rc_finding finding;
    cJSON *document = rc_certify(runs, 2, &(rc_certify_options){code, true}, &finding, &error);
    rc_finding_clear(&finding);
    if (!document)
        return;
    rc_certificate_print(fuzz_output(), document);
    free(rc_certificate_markdown(document));
    free(rc_certificate_latex(document));
    verify(document, runs[0]);
}

/* Only a long run is ever trimmed. Some short ones keep nothing, so that an event that is used too late
 * shows. */
static void trim_eagerly(rc_run *runs[2])
{
    uint64_t events = 0;
    for (int side = 0; side < 2; side++)
        for (uint32_t i = 0; i < rc_run_process_count(runs[side]); i++)
            events += rc_run_process(runs[side], i)->events;
    if (events < 100 && events % 3 == 0)
        runs[0]->kept_blocks = runs[1]->kept_blocks = 0;
}

rc_verdict fuzz_commands(const char *a, const char *b)
{
    rc_error error;
    rc_run *runs[2] = {NULL, rc_run_open(b, &error)};
    rc_verdict verdict = RC_ABSENT;
    if (runs[1] && (runs[0] = rc_run_open(a, &error))) {
        trim_eagerly(runs);
        verdict = diff(runs[0], runs[1], (rc_diff_options){0});
        diff(runs[1], runs[0], (rc_diff_options){.all = true, .strict = true});
        if (verdict != RC_DIVERGED)
            certify(runs);
        show(runs[1]);
    }
    rc_run_close(runs[0]);
    rc_run_close(runs[1]);
    return verdict;
}
