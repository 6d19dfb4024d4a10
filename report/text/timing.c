#include "report/timing.h"
#include "diff/describe.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_GAPS = 3, /* those that changed most, so that the table stays short */
    NAME_WIDTH = 24,
    FIGURE_WIDTH = 9
};

static const struct {
    const char *row, *phrase;
} activities[RC_ACTIVITY_COUNT] = {{"data wait", "in waiting for data"},
                                   {"forward", "in the forward pass"},
                                   {"backward", "in the backward pass"},
                                   {"optimizer", "in the optimizer"},
                                   {"collectives", "in collectives"},
                                   {"compiling", "in compiling"},
                                   {"the rest", "outside the passes and the optimizer"}};

const char *rc_timing_unit_phrase(rc_step_time_end unit)
{
    static const char *const units[RC_STEP_TIME_END_COUNT] = {"step", "backward pass", "batch", "read-back",
                                                              "run"};
    return units[unit];
}

/* Three digits, down to a microsecond. */
static rc_phrase figure(double milliseconds)
{
    double size = fabs(milliseconds);
    return rc_words_format("%.*f",
                           size >= 99.95 || size == 0 ? 0
                           : size >= 9.995            ? 1
                           : size >= 0.9995           ? 2
                                                      : 3,
                           milliseconds);
}

static void put_growth(rc_terminal out, const rc_timing_change *change)
{
    double growth = rc_timing_growth(change);
    rc_phrase text = rc_words_format("%c%s", growth < 0 ? '-' : '+', figure(fabs(growth)).text);
    if (rc_timing_is_clear(change))
        rc_terminal_put(out, growth < 0 ? RC_GOOD : RC_BAD, " %*s ", FIGURE_WIDTH, text.text);
    else
        rc_terminal_put(out, RC_FAINT, " %*s)", FIGURE_WIDTH, rc_words_format("(%s", text.text).text);
}

static rc_phrase describe_blame(const rc_timing *timing, const rc_timing_rank *rank)
{
    const rc_timing_kernel *kernel = rc_timing_main_kernel(timing);
    return kernel ? rc_words_format("in %s", rc_describe_name(kernel->name).text)
                  : rc_words_format("%s", activities[rc_timing_main_activity(rank)].phrase);
}

static void print_answer(rc_terminal out, const rc_timing *timing, const rc_timing_rank *rank)
{
    const rc_timing_change *change = &rank->activities[RC_ACTIVITY_ALL].change;
    bool slower = change->pace == RC_PACE_SLOWER;
    if (rc_timing_is_clear(change)) {
        rc_terminal_put(out, slower ? RC_BAD : RC_GOOD, "%s is ", timing->paths[1]);
        if (change->typical[!slower] > 0)
            rc_terminal_put(out, slower ? RC_BAD : RC_GOOD, "%.1fx ",
                            change->typical[slower] / change->typical[!slower]);
        rc_terminal_put(out, slower ? RC_BAD : RC_GOOD, "%s", slower ? "slower" : "faster");
        rc_terminal_put(out, RC_PLAIN, ", most of all %s", describe_blame(timing, rank).text);
        if (timing->ranks.count > 1)
            rc_terminal_put(out, RC_PLAIN, " on rank %" PRIu64, rank->rank);
    } else if (change->pace == RC_PACE_UNCLEAR) {
        rc_terminal_put(out, RC_BOLD, "no clear change in time");
    } else {
        rc_terminal_put(out, RC_DOUBTFUL, "too few steps to tell a change in time from noise");
    }
    rc_terminal_line(out, ": %s -> %s ms a %s", figure(change->typical[0]).text,
                     figure(change->typical[1]).text, rc_timing_unit_phrase(rank->unit));
}

static void print_title(rc_terminal out, const char *title)
{
    rc_terminal_end_line(out);
    rc_terminal_put(out, RC_FAINT, "  %s", title);
    rc_terminal_end_line(out);
}

static void put_pair(rc_terminal out, const double values[2])
{
    rc_terminal_put(out, RC_PLAIN, " %*s %*s", FIGURE_WIDTH, figure(values[0]).text, FIGURE_WIDTH,
                    figure(values[1]).text);
}

static void print_part(rc_terminal out, const char *name, const rc_timing_activity *part)
{
    rc_terminal_put(out, RC_PLAIN, "  %-*s", NAME_WIDTH, name);
    put_pair(out, part->change.typical);
    put_growth(out, &part->change);
    put_pair(out, part->median);
    put_pair(out, part->p90);
    rc_terminal_end_line(out);
}

static void print_parts(rc_terminal out, const rc_timing_rank *rank)
{
    print_title(out,
                rc_words_format("%-*s    mean A    mean B    change   median A  median B     p90 A     p90 B",
                                NAME_WIDTH, "ms")
                    .text);
    print_part(out, rc_timing_unit_phrase(rank->unit), &rank->activities[RC_ACTIVITY_ALL]);
    for (int i = 0; i < RC_ACTIVITY_COUNT; i++) {
        const rc_timing_activity *part = &rank->activities[i];
        if (part->p90[0] > 0 || part->p90[1] > 0 || part->change.typical[0] > 0 ||
            part->change.typical[1] > 0)
            print_part(out, rc_words_format("  %s", activities[i].row).text, part);
    }
}

/* A name that is too long for its column gets a line of its own. */
static void put_row(rc_terminal out, const char *name, const rc_timing_change *change)
{
    rc_phrase shown = rc_describe_name(name);
    if (strlen(shown.text) > NAME_WIDTH) {
        rc_terminal_line(out, "  %s", shown.text);
        shown.text[0] = 0;
    }
    rc_terminal_put(out, RC_PLAIN, "  %-*s", NAME_WIDTH, shown.text);
    put_pair(out, change->typical);
    put_growth(out, change);
}

static void print_kernel(rc_terminal out, const rc_timing_kernel *kernel)
{
    put_row(out, kernel->name, &kernel->change);
    rc_phrase place = rc_describe_place(kernel->place.site);
    rc_phrase calls[2] = {rc_words_format("%.4g", kernel->calls[0]),
                          rc_words_format("%.4g", kernel->calls[1])};
    if (*place.text)
        rc_terminal_put(out, RC_PLAIN, "  %s", place.text);
    if (strcmp(calls[0].text, calls[1].text) != 0)
        rc_terminal_put(out, RC_FAINT, "  %s -> %s calls", calls[0].text, calls[1].text);
    rc_terminal_end_line(out);
}

static void print_kernels(rc_terminal out, const rc_timing *timing)
{
    rc_timing_notable notable = rc_timing_notable_kernels(timing);
    if (notable.count)
        print_title(out, "kernels that changed most");
    for (size_t i = 0; i < notable.count; i++)
        print_kernel(out, notable.items[i]);
}

static void print_gaps(rc_terminal out, const rc_timing *timing)
{
    for (size_t i = 0, shown = 0; i < timing->gaps.count && shown < MOST_GAPS; i++) {
        const rc_timing_place *gap = &timing->gaps.items[i];
        if (!rc_timing_is_clear(&gap->change))
            continue;
        if (!shown++)
            print_title(out, "time between kernels, just before");
        put_row(out, gap->site->name, &gap->change);
        rc_terminal_line(out, "  %s", rc_describe_place(gap->site).text);
    }
}

static void print_basis(rc_terminal out, const rc_timing *timing, const rc_timing_rank *rank)
{
    for (int side = 0; side < 2; side++) {
        const rc_timing_side *run = &rank->sides[side];
        rc_phrase compiling = rc_words_format(" and %.1f s of compiling", run->compiling / 1000);
        rc_terminal_field(out, side ? "" : "timed", "%c is %s: %s, after %" PRIu64 " of warm-up%s",
                          "AB"[side], timing -> paths[side], rc_words_count(run->steps, "step").text,
                          run->skipped, run->compiling > 0 ? compiling.text : "");
    }
    if (timing->ranks.count > 1)
        rc_terminal_field(out, "", "Of %zu ranks, this is rank %" PRIu64 ", whose own work changed most.",
                          timing->ranks.count, rank->rank);
    if (rank->unit != RC_STEP_TIME_STEP)
        rc_terminal_field(out, "", "The runs do not both have an optimizer, so each %s counts as a step.",
                          rc_timing_unit_phrase(rank->unit));
    rc_terminal_field(out, "", "The recorder's own time is left out. %s",
                      rank->activities[RC_ACTIVITY_ALL].change.pace == RC_PACE_UNKNOWN
                          ? "Judging a change takes at least 7 steps."
                          : "A change in brackets may be noise.");
    for (size_t i = 0; i < timing->notes.count; i++)
        rc_terminal_field(out, i ? "" : "notes", "%s", timing->notes.items[i]);
}

void rc_timing_print(rc_terminal out, const rc_timing *timing, const rc_finding *finding)
{
    const rc_timing_rank *rank = &timing->ranks.items[timing->chosen];
    print_answer(out, timing, rank);
    print_parts(out, rank);
    print_kernels(out, timing);
    print_gaps(out, timing);
    rc_terminal_end_line(out);
    rc_finding_print_environment(out, finding);
    print_basis(out, timing, rank);
    rc_terminal_end_line(out);
    rc_finding rest = *finding;
    rest.environment.count = 0;
    rc_finding_print(out, &rest);
}
