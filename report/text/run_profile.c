#include "report/run_profile.h"
#include "diff/charts/readings.h"
#include "diff/describe.h"
#include "trace/view.h"

#include <inttypes.h>

enum {
    SHOWN_WAITS = 10 /* the most frequent, so that the profile fits a screen */
};

/* "12" or "0.25" of what happened `count` times in so many steps. */
static rc_phrase rate(uint64_t count, uint64_t steps)
{
    double each = (double)count / (double)steps;
    return each >= 100 ? rc_words_number((count + steps / 2) / steps) : rc_words_format("%.3g", each);
}

/* "float32 (97%), int64 (3%)", for free(). */
static char *list_shares(const rc_counts *counts)
{
    char *list = rc_string_copy("");
    for (size_t i = 0; i < counts->count; i++) {
        double percent = 100.0 * (double)counts->items[i].count / (double)rc_counts_total(counts);
        rc_string_append(&list, "%s%s", i ? ", " : "", counts->items[i].reason);
        if (counts->count > 1)
            rc_string_append(&list, " (%s%.0f%%)",
                             percent < 1    ? "<"
                             : percent > 99 ? ">"
                                            : "",
                             percent < 1    ? 1
                             : percent > 99 ? 99
                                            : percent);
    }
    return list;
}

static char *join(const rc_strings *items)
{
    char *list = rc_string_copy("");
    for (size_t i = 0; i < items->count; i++)
        rc_string_append(&list, "%s%s", i ? ", " : "", items->items[i]);
    return list;
}

static void print_mode(rc_terminal out, const rc_run_profile *profile)
{
    char *devices = list_shares(&profile->devices), *types = list_shares(&profile->types);
    char *settings = join(&profile->settings), *text = rc_string_copy(rc_run_profile_mode(profile));
    if (profile->generated)
        rc_string_append(&text, " (%s of %s kernels a step are generated)",
                         rate(profile->generated, profile->steps).text,
                         rate(profile->kernels, profile->steps).text);
    rc_string_append(&text, "%s%s", *devices ? ", on " : "", devices);
    if (profile->threads)
        rc_string_append(&text, ", with %s", rc_words_count(profile->threads, "thread").text);
    rc_terminal_field(out, "ran", "%s", text);
    if (*settings)
        rc_terminal_field(out, "set", "%s", settings);
    if (*types)
        rc_terminal_field(out, "types", "%s", types);
    free(devices);
    free(types);
    free(settings);
    free(text);
}

static void print_optimizer(rc_terminal out, const char *label, const rc_optimizer *optimizer)
{
    char *types = list_shares(&optimizer->types), *keeps = join(&optimizer->keeps);
    rc_terminal_field(out, label, "%s in %s%s%s%s%s; updated by %s%s%s",
                      rc_words_count(optimizer->parameters, "parameter").text,
                      rc_words_count(optimizer->tensors, "tensor").text, *types ? " of " : "", types,
                      optimizer->buffers ? ", and " : "",
                      optimizer->buffers ? rc_words_count(optimizer->buffers, "buffer").text : "",
                      rc_describe_name(optimizer->state->name).text, *keeps ? ", which keeps " : "", keeps);
    free(types);
    free(keeps);
}

static rc_phrase describe_reader(const rc_site *site)
{
    return rc_words_format("%s%s%s%s", rc_describe_name(site->name).text, *site->module ? " of " : "",
                           site->module, rc_describe_at(site).text);
}

static void print_input(rc_terminal out, const char *label, const rc_input *input, uint64_t steps)
{
    char *shape = rc_string_format("%s[", rc_dtype_name(input->slot->dtype));
    for (uint32_t i = 0; i < input->slot->rank; i++) {
        rc_string_append(&shape, "%s%" PRId64, i ? ", " : "", input->least[i]);
        if (input->most[i] > input->least[i])
            rc_string_append(&shape, " to %" PRId64, input->most[i]);
    }
    rc_terminal_field(out, label, "%s] into %s%s", shape, describe_reader(input->site).text,
                      input->changes || steps < 2 ? "" : ", the same in each step");
    free(shape);
}

static void print_kernels(rc_terminal out, const rc_run_profile *profile, const rc_summary *summary)
{
    static const rc_phase order[] = {RC_PHASE_DATA, RC_PHASE_FORWARD, RC_PHASE_BACKWARD, RC_PHASE_OPTIMIZER,
                                     RC_PHASE_OTHER};
    const struct {
        uint64_t count;
        const char *name;
    } kinds[] = {{profile->launches, "GPU launches"},
                 {profile->graphs, "whole graphs"},
                 {profile->collectives, "collectives"},
                 {profile->draws, "random draws"}};
    char *text = rc_string_format("%s%s%s", profile->is_partial ? "more than " : "",
                                  rc_words_number(profile->median).text, summary->steps ? " a step" : "");
    if (profile->fewest != profile->most)
        rc_string_append(&text, " (from %s to %s)", rc_words_number(profile->fewest).text,
                         rc_words_number(profile->most).text);
    const char *separator = profile->fewest == profile->most ? ": " : ", on average ";
    for (size_t i = 0; i < RC_COUNT(order) && profile->phases[RC_PHASE_OTHER] < profile->kernels; i++) {
        if (!profile->phases[order[i]])
            continue;
        rc_string_append(&text, "%s%s %s", separator, rate(profile->phases[order[i]], profile->steps).text,
                         rc_phase_name(order[i]));
        separator = ", ";
    }
    for (size_t i = 0; i < RC_COUNT(kinds); i++)
        if (kinds[i].count)
            rc_string_append(&text, "; %s: %s", kinds[i].name, rate(kinds[i].count, profile->steps).text);
    rc_terminal_field(out, "kernels", "%s", text);
    if (profile->setup_kernels && profile->setup_kernels != profile->median)
        rc_terminal_field(out, "", "%s in the first step, with all that came before it",
                          rc_words_number(profile->setup_kernels).text);
    free(text);
}

static rc_phrase describe_rate(const rc_wait *wait)
{
    if (wait->busy_steps == 1)
        return rc_words_format("%s in step %" PRIu64, rc_words_number(wait->count).text, wait->last_step);
    return rc_words_format("%s a step", rate(wait->count, wait->steps).text);
}

static void print_wait(rc_terminal out, const rc_wait *wait, bool has_device)
{
    const rc_line *line = rc_readings_line(wait->site), *inner = rc_site_line(wait->site, RC_LINE_LIBRARY);
    char *text = rc_string_format("%-14s ", describe_rate(wait).text);
    if (line)
        rc_string_append(&text, "%s:%" PRIu32 "  ", rc_describe_file(line->file), line->number);
    rc_string_append(&text, "%s",
                     line && *line->text ? rc_words_format("%s", line->text).text
                                         : rc_describe_name(wait->site->name).text);
    if (inner && inner != line)
        rc_string_append(&text, "  through %s:%" PRIu32, rc_describe_file(inner->file), inner->number);
    if (wait->busy_steps > 1 && wait->busy_steps < wait->steps)
        rc_string_append(&text, "  (in %s of %s)", rc_words_number(wait->busy_steps).text,
                         rc_words_count(wait->steps, "step").text);
    rc_terminal_field_unwrapped(out, "", "%s%s", text,
                                has_device && !wait->on_device ? "  (on the host: no wait)" : "");
    free(text);
}

static void print_waits(rc_terminal out, const rc_run_profile *profile)
{
    const rc_wait *waits = profile->waits.items;
    bool has_device = profile->launches || (profile->waits.count && waits->on_device);
    if (!profile->waits.count) {
        rc_terminal_field(out, "syncs", "no read-back was seen");
        return;
    }
    rc_terminal_field(out, "syncs",
                      has_device ? "these read-backs make the host wait for the GPU:"
                                 : "on a GPU, these read-backs would make the host wait:");
    for (size_t i = 0; i < profile->waits.count && i < SHOWN_WAITS; i++)
        print_wait(out, &waits[i], has_device);
    if (profile->waits.count > SHOWN_WAITS)
        rc_terminal_field(out, "", "and %zu more, which --json lists", profile->waits.count - SHOWN_WAITS);
}

static void print_sample(rc_terminal out, const rc_run_profile *profile, const rc_summary *summary)
{
    rc_phrase rank =
        summary->ranks > 1 ? rc_words_format(" of rank %" PRIu64, profile->rank) : (rc_phrase){0};
    if (!profile->steps)
        rc_terminal_field(out, "from", "the outcomes%s alone: shapes and types need a step at level kernel",
                          rank.text);
    else if (profile->steps == 1)
        rc_terminal_field(out, "from", "%sstep %" PRIu64 "%s", profile->is_partial ? "the start of " : "",
                          profile->first_step, rank.text);
    else
        rc_terminal_field(out, "from", "steps %" PRIu64 " to %" PRIu64 "%s", profile->first_step,
                          profile->first_step + profile->steps - 1, rank.text);
}

void rc_run_profile_print(rc_terminal out, const rc_run_profile *profile, const rc_summary *summary)
{
    if (!profile->steps && !profile->optimizers.count && !profile->waits.count)
        return;
    if (profile->steps)
        print_mode(out, profile);
    for (size_t i = 0; i < profile->optimizers.count; i++)
        print_optimizer(out, i ? "" : "model", &profile->optimizers.items[i]);
    for (size_t i = 0; i < profile->batch.count; i++)
        print_input(out, i ? "" : "batch", &profile->batch.items[i], profile->steps);
    for (size_t i = 0; i < RC_RUN_PROFILE_LARGEST && profile->largest[i].slot; i++)
        rc_terminal_field(out, i ? "" : "largest", "%s from %s",
                          rc_describe_slot(profile->largest[i].slot).text,
                          describe_reader(profile->largest[i].site).text);
    if (profile->steps)
        print_kernels(out, profile, summary);
    print_waits(out, profile);
    print_sample(out, profile, summary);
    rc_terminal_end_line(out);
}
