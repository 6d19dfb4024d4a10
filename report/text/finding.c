#include "report/finding.h"
#include "base/shell.h"
#include "diff/describe.h"
#include "report/non_finite.h"

#include <inttypes.h>

enum {
    SHOWN_DIFF_LINES = 16, /* these keep a long list from pushing the answer off the screen */
    SHOWN_CHANGES = 12,
    SHOWN_FILES = 12,
    SHOWN_INPUTS = 6
};

const char *rc_finding_phase_phrase(rc_phase phase)
{
    static const char *const phrases[RC_PHASE_COUNT] = {"", ", while loading data", ", in the forward pass",
                                                        ", in the backward pass", ", in the optimizer"};
    return phrases[phase];
}

static void print_when(rc_terminal out, const rc_finding *finding, const rc_origin *origin)
{
    rc_terminal_put(out, RC_BOLD, " at step %" PRIu64, origin->step);
    if (finding->summaries[0].ranks > 1 && origin->rank != RC_RANK_UNKNOWN)
        rc_terminal_put(out, RC_BOLD, " on rank %" PRIu64, origin->rank);
    rc_terminal_put(out, RC_PLAIN, "%s", rc_finding_phase_phrase(origin->sides[origin->culprit].site->phase));
}

void rc_origin_print_kernels(rc_terminal out, const rc_finding *finding, const rc_origin *origin)
{
    bool alike = strcmp(origin->sides[0].site->name, origin->sides[1].site->name) == 0;
    for (int side = 0; side < (alike ? 1 : 2); side++) {
        const rc_side *named = &origin->sides[side];
        rc_terminal_put(out, RC_BOLD, "  %s", rc_describe_name(named->site->name).text);
        if (*named->site->module)
            rc_terminal_put(out, RC_PLAIN, "  of module %s", named->site->module);
        if (named->launch && strcmp(named->launch, named->site->name) != 0)
            rc_terminal_put(out, RC_PLAIN, "  launching %s", rc_describe_name(named->launch).text);
        if (!alike)
            rc_terminal_put(out, RC_FAINT, "  (%s)", finding->paths[side]);
        rc_terminal_end_line(out);
    }
}

void rc_origin_print_sources(rc_terminal out, const rc_origin *origin)
{
    for (size_t i = 0; i < origin->source_count; i++) {
        const rc_source *source = &origin->sources[i];
        rc_terminal_put(out, RC_PLAIN, "    %s:%" PRIu32, rc_describe_file(source->file), source->line);
        if (*source->function && strcmp(source->function, "<module>") != 0)
            rc_terminal_put(out, RC_PLAIN, "  in %s", source->function);
        if (i)
            rc_terminal_put(out, RC_FAINT, "  (%s)", source->role);
        rc_terminal_end_line(out);
        if (*source->text) {
            rc_terminal_put(out, i ? RC_FAINT : RC_PLAIN, "        %s", source->text);
            rc_terminal_end_line(out);
        }
    }
}

static void print_origin(rc_terminal out, const rc_finding *finding, const rc_origin *origin)
{
    rc_terminal_end_line(out);
    if (origin->relation == RC_UNRECORDED) {
        rc_origin_print_sources(out, origin);
        rc_terminal_list(out, "seen", &origin->evidence);
        rc_terminal_field(out, "next", "%s", origin->remedy);
        for (size_t i = 0; i < origin->commands.count; i++)
            rc_terminal_field_unwrapped(out, "", "%s", origin->commands.items[i]);
        return;
    }
    rc_origin_print_kernels(out, finding, origin);
    rc_origin_print_sources(out, origin);
    rc_terminal_end_line(out);
    rc_terminal_field(out, "cause", "%s (%s)", rc_cause_name(origin->cause),
                      origin->confirmed ? "confirmed" : "suspected");
    rc_terminal_list(out, "", &origin->evidence);
    for (size_t i = 0; i < origin->source_diff.count && i <= SHOWN_DIFF_LINES; i++)
        rc_terminal_field_unwrapped(out, i ? "" : "source", "%.140s",
                                    i < SHOWN_DIFF_LINES ? origin->source_diff.items[i]
                                                         : "... (--json has more)");
    rc_terminal_field(out, "fix", "%s", origin->remedy);
    if (finding->lists_all)
        rc_terminal_field(out, "seen", "%s", rc_words_count(origin->count, "time").text);
}

static void print_next(rc_terminal out, const rc_finding *finding, const rc_origin *origin)
{
    if (!rc_origin_is_worth_replaying(origin) || finding->summaries[0].in_process ||
        finding->summaries[1].in_process ||
        (origin->sides[0].site->flags | origin->sides[1].site->flags) & RC_OPERATOR_GRAPH)
        return;
    char *a = rc_shell_quote(finding->paths[0]), *b = rc_shell_quote(finding->paths[1]);
    bool like_options = finding->paths[0][0] == '-' || finding->paths[1][0] == '-';
    rc_terminal_field_unwrapped(out, "next", "reprocheck replay %s%s %s", like_options ? "-- " : "", a, b);
    free(a);
    free(b);
}

void rc_finding_print_inputs(rc_terminal out, const rc_finding *finding)
{
    if (finding->inputs.count || finding->choice_of_trial)
        rc_terminal_end_line(out);
    if (finding->choice_of_trial)
        rc_terminal_field(out, "sweep", "%s", finding->choice_of_trial);
    for (size_t i = 0; i < finding->inputs.count && i < SHOWN_INPUTS; i++)
        rc_terminal_field(out, i ? "" : "inputs", "%s", finding->inputs.items[i].sentence);
    if (finding->inputs.count > SHOWN_INPUTS)
        rc_terminal_field(out, "", "and %zu more, which --json lists", finding->inputs.count - SHOWN_INPUTS);
}

static void print_origins(rc_terminal out, const rc_finding *finding, bool with_next)
{
    for (size_t i = 0; i < finding->origins.count; i++) {
        if (i) {
            rc_terminal_end_line(out);
            rc_terminal_put(out, RC_BAD, "origin %zu of %zu", i + 1, finding->origins.count);
        }
        print_when(out, finding, &finding->origins.items[i]);
        rc_terminal_end_line(out);
        if (!i)
            rc_finding_print_inputs(out, finding);
        print_origin(out, finding, &finding->origins.items[i]);
        if (with_next && !i)
            print_next(out, finding, finding->origins.items);
    }
}

rc_phrase rc_finding_list_matches(const rc_finding *finding, rc_compared first)
{
    const uint64_t *matched = finding->ledger.matched;
    rc_phrase list = {0};
    size_t left = 0;
    for (rc_compared unit = first; unit <= RC_COMPARED_FILE; unit++)
        left += matched[unit] > 0;
    for (rc_compared unit = first; unit <= RC_COMPARED_FILE; unit++) {
        if (!matched[unit])
            continue;
        left--;
        list =
            rc_words_format("%s%s%s", list.text, rc_words_count(matched[unit], rc_compared_name(unit)).text,
                            left > 1 ? ", "
                            : left   ? " and "
                                     : "");
    }
    return list;
}

static void print_agreement(rc_terminal out, const rc_finding *finding)
{
    rc_phrase matches = rc_finding_list_matches(finding, RC_COMPARED_STEP);
    if (finding->verdict == RC_INCONCLUSIVE)
        rc_terminal_put(out, RC_PLAIN, ": the runs cannot be called identical");
    else
        rc_terminal_put(out, RC_PLAIN, " in %s, %s", *matches.text ? matches.text : "every kernel's result",
                        finding->metrics == RC_DIVERGED ? "apart from accepted differences" : "bit for bit");
    rc_terminal_end_line(out);
}

/* They decide nothing, so a reader who stops at the verdict has to see them. */
static void print_differing_files(rc_terminal out, const rc_strings *files)
{
    rc_terminal_put(out, RC_DOUBTFUL,
                    files->count > 1 ? "but these files differ: " : "but this file differs: ");
    for (size_t i = 0; i < files->count && i < SHOWN_FILES; i++)
        rc_terminal_put(out, RC_PLAIN, "%s%s", i ? ", " : "", files->items[i]);
    if (files->count > SHOWN_FILES)
        rc_terminal_put(out, RC_PLAIN, " and %zu more, which --json lists", files->count - SHOWN_FILES);
    rc_terminal_end_line(out);
    rc_terminal_line(out, "Logs hold times, so a file's bytes count only if it is named with --result.");
}

static void print_outcomes(rc_terminal out, const rc_finding *finding)
{
    uint64_t steps = finding->ledger.matched[RC_COMPARED_STEP];
    if (finding->weights == RC_DIVERGED && finding->weights_step != RC_AT_THE_END)
        rc_terminal_field(out, "weights", "diverged in step %" PRIu64, finding->weights_step);
    else if (finding->weights == RC_DIVERGED)
        rc_terminal_field(out, "weights", "differ at the end");
    else if (finding->weights == RC_INCONCLUSIVE)
        rc_terminal_field(out, "weights", "no difference seen in %s", rc_words_count(steps, "step").text);
    else if (finding->weights)
        rc_terminal_field(out, "weights", "%s", rc_verdict_name(finding->weights));
    if (finding->metrics)
        rc_terminal_field(out, "metrics", "%s", rc_verdict_name(finding->metrics));
    if (finding->first_gap.site)
        rc_terminal_field(out, "gap", "%s", rc_gap_describe(&finding->first_gap).text);
    if (finding->widest_gap.size > finding->first_gap.size)
        rc_terminal_field(out, "", "%s", rc_gap_describe(&finding->widest_gap).text);
}

void rc_finding_print_environment(rc_terminal out, const rc_finding *finding)
{
    for (size_t i = 0; i < finding->environment.count && i < SHOWN_CHANGES; i++) {
        const rc_change *change = &finding->environment.items[i];
        rc_terminal_field(out, i ? "" : "changed", "%s: %s -> %s", change->key, rc_change_describe(change, 0),
                          rc_change_describe(change, 1));
    }
    if (finding->environment.count > SHOWN_CHANGES)
        rc_terminal_field(out, "", "and %zu more, which --json lists",
                          finding->environment.count - SHOWN_CHANGES);
}

static rc_phrase describe_coverage(const rc_summary *summary)
{
    return !summary->kernels && summary->outlined ? rc_words_format("only outcomes")
                                                  : rc_words_count(summary->kernels, "kernel");
}

static void print_coverage(rc_terminal out, const rc_finding *finding)
{
    const rc_summary *summaries = finding->summaries;
    rc_terminal_field(out, "covered", "%s in %s and %s in %s%s", describe_coverage(&summaries[0]).text,
                      finding->paths[0], describe_coverage(&summaries[1]).text, finding->paths[1],
                      summaries[0].unseen.count || summaries[1].unseen.count ? ""
                                                                             : "; nothing was marked unseen");
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < summaries[side].unseen.count; i++)
            rc_terminal_field(out, i ? "" : "unseen", "in %s, %s (%s)", finding->paths[side],
                              summaries[side].unseen.items[i].reason,
                              rc_words_count(summaries[side].unseen.items[i].count, "time").text);
}

static void print_finding(rc_terminal out, const rc_finding *finding, bool with_next)
{
    static const rc_style styles[] = {
        [RC_IDENTICAL] = RC_GOOD, [RC_INCONCLUSIVE] = RC_DOUBTFUL, [RC_DIVERGED] = RC_BAD};
    rc_terminal_put(out, styles[finding->verdict], "%s", rc_verdict_name(finding->verdict));
    if (finding->origins.count)
        print_origins(out, finding, with_next);
    else
        print_agreement(out, finding);
    if (finding->verdict == RC_IDENTICAL && finding->differing_files.count)
        print_differing_files(out, &finding->differing_files);
    if (!finding->origins.count)
        rc_finding_print_inputs(out, finding);
    rc_terminal_end_line(out);
    rc_non_finite_print(out, &finding->non_finite, finding->paths);
    rc_terminal_list(out, finding->verdict == RC_INCONCLUSIVE ? "because" : "caution", &finding->ledger.open);
    print_outcomes(out, finding);
    rc_finding_print_environment(out, finding);
    rc_terminal_list(out, "notes", &finding->notes);
    if (finding->could_race.count)
        rc_terminal_field(out, "races",
                          "These kernels can add floats in no fixed order, so another run may differ:");
    rc_terminal_list(out, "", &finding->could_race);
    print_coverage(out, finding);
}

void rc_finding_print(rc_terminal out, const rc_finding *finding)
{
    print_finding(out, finding, false);
}

void rc_finding_print_with_next(rc_terminal out, const rc_finding *finding)
{
    print_finding(out, finding, true);
}
