#include "report/distance.h"

#include "diff/describe.h"
#include "diff/distance/explain.h"
#include "report/non_finite.h"

#include <inttypes.h>

rc_phrase rc_distance_describe_extent(const rc_distance *distance)
{
    rc_phrase steps = rc_words_format("the weights after %s", rc_words_count(distance->steps, "step").text);
    rc_phrase values = rc_words_count(distance->values_compared, "computed value");
    const char *weights = distance->steps ? steps.text : distance->weights_compared ? "the last weights" : "";
    return rc_words_format("%s%s%s", weights, *weights && distance->values_compared ? ", and " : "",
                           distance->values_compared ? values.text : "");
}

rc_phrase rc_distance_describe_resolution(const rc_distance *distance)
{
    const double *resolution = distance->resolution;
    if (!(resolution[0] > 0))
        return (rc_phrase){0};
    if (resolution[0] < 1 && resolution[1] >= 1)
        return rc_words_format("A fault that changes a typical result by less than %.1g could hide. Rounding "
                               "grows, so from step %" PRIu64
                               " on any fault could, in a kernel that has run before.",
                               resolution[0], distance->blind_from);
    if (resolution[1] < 2 * resolution[0])
        return rc_words_format("A fault that changes a typical result by less than %.1g could hide.",
                               resolution[0]);
    return rc_words_format("A fault that changes a typical result by less than %.1g could hide. Rounding "
                           "grows, so by the last step that is %.1g.",
                           resolution[0], resolution[1]);
}

rc_phrase rc_distance_describe_rounded(const rc_distance *distance)
{
    uint64_t count = distance->fault_jump ? distance->fault_jump->rounded_before : distance->rounded;
    const rc_graft_value *rows =
        distance->fault_jump
            ? NULL
            : rc_rows_find_first(
                  distance, 0,
                  (rc_ref){UINT64_MAX,
                           distance->plan.values.count ? distance->plan.values.items[0].at.process : 0, 0});
    if (rows && (!count || rows->at.event < distance->first_rounded.event)) {
        const rc_site *site = rc_distance_site(distance, false, rows->at);
        return rc_words_format("the gap begins in %s%s%.60s%s, at %.1g", rc_describe_name(site->name).text,
                               *site->module ? " of " : "", site->module, rc_describe_at(site).text,
                               rows->actual);
    }
    if (!count)
        return (rc_phrase){0};
    const rc_site *first = rc_distance_site(distance, false, distance->first_rounded);
    /* After a jump that nobody could judge, a gap that only follows from the inputs' need not be rounding. */
    bool is_open = !distance->fault_jump && distance->judgement == RC_DISTANCE_UNKNOWN;
    return rc_words_format("%s differ%s by rounding%s%s %s%s", rc_words_count(count, "kernel").text,
                           count > 1 ? "" : "s", is_open ? " or through their inputs" : "",
                           count > 1 ? ", the first" : ":", rc_describe_name(first->name).text,
                           rc_describe_at(first).text);
}

rc_phrase rc_distance_describe_scores(const rc_distance *distance)
{
    if (!distance->scores_site)
        return (rc_phrase){0};
    rc_phrase gap = distance->scores > 0 ? rc_words_format("differ by up to %.2g", distance->scores)
                                         : rc_words_format("are identical");
    return rc_words_format("those from which %s chooses%s %s", distance->scores_site->name,
                           rc_describe_at(distance->scores_site).text, gap.text);
}

rc_phrase rc_distance_describe_amplifier(const rc_gap_origin *amplifier)
{
    const rc_site *site = amplifier->origin.sides[amplifier->origin.culprit].site;
    rc_phrase module = *site->module ? rc_words_format(" of %.60s", site->module) : (rc_phrase){0};
    return rc_words_format("%s%s%s: %.2g times, from %.1g to %.2g", rc_describe_name(site->name).text,
                           module.text, rc_describe_at(site).text, amplifier->gap_out / amplifier->gap_in,
                           amplifier->gap_in, amplifier->gap_out);
}

static void print_if_any(rc_terminal out, const char *label, rc_phrase text)
{
    if (*text.text)
        rc_terminal_field(out, label, "%s", text.text);
}

static void print_fault(rc_terminal out, const rc_distance *distance, const rc_finding *finding)
{
    const rc_gap_origin *fault = &distance->fault;
    const rc_origin *origin = &fault->origin;
    rc_terminal_put(out, RC_BAD, "beyond rounding");
    rc_terminal_put(out, RC_BOLD, " from step %" PRIu64, origin->step);
    if (finding->summaries[0].ranks > 1 && finding->summaries[1].ranks > 1)
        rc_terminal_put(out, RC_BOLD, " on rank %" PRIu64, origin->rank);
    rc_terminal_line(out, "%s", rc_finding_phase_phrase(origin->sides[origin->culprit].site->phase));
    rc_terminal_end_line(out);
    rc_origin_print_kernels(out, finding, origin);
    rc_origin_print_sources(out, origin);
    rc_terminal_end_line(out);
    if (distance->fault_jump->kind == RC_JUMP_GIVEN)
        rc_terminal_field(out, "gap", "%.2g", fault->gap_out);
    else if (fault->gap_out >= RC_GAP_NOT_FINITE)
        rc_terminal_field(out, "gap",
                          "its inputs differ by at most %.1g, and its result is not finite in one run",
                          fault->gap_in);
    else if (distance->fault_jump->is_audit)
        rc_terminal_field(out, "gap", "on the same inputs, its result differs by %.2g", fault->gap_out);
    else
        rc_terminal_field(out, "gap", "its inputs differ by at most %.1g, and its result by %.2g",
                          fault->gap_in, fault->gap_out);
    rc_terminal_list(out, "", &origin->evidence);
    print_if_any(out, "before", rc_distance_describe_rounded(distance));
    rc_terminal_field(out, "fix", "%s", origin->remedy);
    for (size_t i = 0; i < distance->commands.count; i++)
        rc_terminal_field_unwrapped(out, i ? "" : "next", "%s", distance->commands.items[i]);
}

static void print_headline(rc_terminal out, const rc_distance *distance, const rc_finding *finding)
{
    if (distance->judgement == RC_DISTANCE_IDENTICAL) {
        rc_phrase matches = rc_finding_list_matches(finding, RC_COMPARED_STEP);
        rc_terminal_put(out, RC_GOOD, "identical");
        rc_terminal_line(out, " in %s, bit for bit", *matches.text ? matches.text : "every kernel's result");
    } else if (distance->judgement == RC_DISTANCE_ROUNDING) {
        rc_terminal_put(out, RC_GOOD, "rounding");
        rc_terminal_line(out, " explains all that differs in %s", rc_distance_describe_extent(distance).text);
    } else {
        rc_terminal_put(out, RC_DOUBTFUL, "unknown");
        rc_terminal_line(out, ": no fault was found, and rounding cannot be said to explain everything");
    }
}

void rc_distance_print(rc_terminal out, const rc_distance *distance, const rc_finding *finding)
{
    if (distance->fault_jump)
        print_fault(out, distance, finding);
    else
        print_headline(out, distance, finding);
    rc_finding_print_inputs(out, finding);
    rc_terminal_end_line(out);
    rc_non_finite_print(out, &finding->non_finite, finding->paths);
    rc_terminal_list(out, distance->fault_jump ? "caution" : "because", &distance->doubts);
    if (distance->weights > 0)
        rc_terminal_field(out, "weights", "differ by %.2g at the end", distance->weights);
    if (distance->metrics > 0)
        rc_terminal_field(out, "metrics", "differ by up to %.2g", distance->metrics);
    print_if_any(out, "scores", rc_distance_describe_scores(distance));
    if (!distance->fault_jump)
        print_if_any(out, "kernels", rc_distance_describe_rounded(distance));
    for (size_t i = 0; i < distance->amplifiers.count; i++)
        rc_terminal_field(out, i ? "" : "amplify", "%s",
                          rc_distance_describe_amplifier(&distance->amplifiers.items[i]).text);
    if (distance->judgement == RC_DISTANCE_ROUNDING)
        print_if_any(out, "limit", rc_distance_describe_resolution(distance));
    rc_terminal_list(out, "bits", &distance->settings);
    rc_finding_print_environment(out, finding);
    rc_terminal_list(out, "notes", &distance->notes);
}
