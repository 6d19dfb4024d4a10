#include "diff/distance/explain.h"

#include "diff/describe.h"
#include "diff/distance/track.h"
#include "diff/frameworks/operators.h"
#include "diff/frameworks/pytorch.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct account {
    const rc_distance *distance;
    const rc_jump *jump;
    const char *names[2]; /* the reference run's first, as in the next two */
    rc_side *sides[2];
    rc_run *runs[2];
    rc_origin *origin;
    bool is_placed; /* the named kernels are known to be the guilty ones */
} account;

const rc_site *rc_distance_site(const rc_distance *distance, bool is_other, rc_ref at)
{
    return rc_run_follow(distance->runs[distance->reference ^ is_other], &at).site;
}

static const rc_site *kernel_at(const account *story, int side, size_t index)
{
    return rc_distance_site(story->distance, side, story->jump->kernels[side].items[index]);
}

/* Of the other run's kernels, the likeliest that was made from this one's line, or else the likeliest. */
static size_t find_counterpart(const account *story, const rc_site *own)
{
    size_t best = 0;
    int most = 0;
    for (size_t i = 0; i < story->jump->kernels[RC_OTHER].count; i++) {
        const rc_site *other = kernel_at(story, RC_OTHER, i);
        bool shares_line = other->line_key == own->line_key || rc_site_was_fused_from(other, own);
        int signs = 2 * shares_line + shares_line * (other->phase == own->phase) +
                    4 * (rc_site_key(other) == rc_site_key(own));
        best = signs > most ? i : best;
        most = signs > most ? signs : most;
    }
    return best;
}

static void set_side(const account *story, int side, size_t chosen)
{
    const rc_jump *jump = story->jump;
    rc_side *named = story->sides[side];
    named->at = chosen < jump->kernels[side].count ? jump->kernels[side].items[chosen] : jump->at[side];
    named->site = rc_distance_site(story->distance, side, named->at);
    for (size_t i = 0; jump->kernels[side].count > 1 && i < jump->kernels[side].count; i++)
        rc_say(&named->region, "%s", kernel_at(story, side, i)->name);
}

/* A model's own line is often in a library, and the user's only calls the model. */
static const rc_line *best_line(const rc_site *site)
{
    const rc_line *library = rc_site_line(site, RC_LINE_LIBRARY);
    return library && !rc_pytorch_owns_line(library) ? library : rc_describe_line(site);
}

/* The last place is kept for the user's own line, until there is one. */
static void add_lines(rc_origin *origin, const rc_site *site)
{
    bool has_users = false;
    for (size_t i = 0; i < origin->source_count; i++)
        has_users |= !rc_file_is_library(origin->sources[i].file);
    const rc_line *line = best_line(site);
    if (!has_users && origin->source_count + 1 == RC_SOURCE_LIMIT && line && rc_file_is_library(line->file))
        return;
    if (line)
        rc_origin_add_source(origin, line, rc_line_role_name(line, site));
}

static void add_users_line(rc_origin *origin, const rc_site *site)
{
    const rc_line *line = rc_describe_line(site);
    if (line)
        rc_origin_add_source(origin, line, rc_line_role_name(line, site));
}

/* The two runs' kernels take turns. A generated one has many lines, and says less than its operators do. */
static void choose_sources(const account *story)
{
    const rc_jump *jump = story->jump;
    for (size_t i = 0; i <= jump->kernels[RC_OWN].count || i <= jump->kernels[RC_OTHER].count; i++) {
        for (int side = 0; side < 2; side++) {
            const rc_site *site = !i ? story->sides[side]->site
                                  : i <= jump->kernels[side].count && !story->is_placed
                                      ? kernel_at(story, side, i - 1)
                                      : NULL;
            if (site &&
                (side == RC_OWN || !(site->flags & RC_OPERATOR_GENERATED) || !story->origin->source_count))
                add_lines(story->origin, site);
        }
    }
    add_users_line(story->origin, story->sides[RC_OWN]->site);
}

static account begin(const rc_distance *distance, const rc_jump *jump, rc_gap_origin *found, bool in_pytorch)
{
    int own = distance->reference;
    *found = (rc_gap_origin){.origin = {.step = jump->step,
                                        .rank = jump->rank,
                                        .count = jump->count,
                                        .relation = RC_REGIONS,
                                        .culprit = own,
                                        .cause = RC_CAUSE_DIFFERENT_KERNEL,
                                        .in_pytorch = in_pytorch},
                             .gap_in = jump->gap_in,
                             .gap_out = jump->gap_out};
    const rc_graft_value *target =
        jump->target == RC_NOT_PLANNED ? NULL : &distance->plan.values.items[jump->target];
    if (target && target->is_replayed) {
        found->gap_out = jump->is_audit ? target->residual : target->actual;
        found->origin.confirmed = true;
    }
    return (account){distance,
                     jump,
                     {rc_run_path(distance->runs[own]), rc_run_path(distance->runs[!own])},
                     {&found->origin.sides[own], &found->origin.sides[!own]},
                     {distance->runs[own], distance->runs[!own]},
                     &found->origin,
                     false};
}

static rc_node node_of(const account *story, int side)
{
    rc_ref at = story->sides[side]->at;
    return rc_run_follow(story->runs[side], &at);
}

/* True if the named kernels are one operator, and were given other numbers or options. */
static bool state_arguments(const account *story)
{
    rc_node a = node_of(story, RC_OWN), b = node_of(story, RC_OTHER);
    size_t before = story->origin->evidence.count;
    if (rc_site_key(a.site) != rc_site_key(b.site) || a.site->scalar_count != b.site->scalar_count ||
        strcmp(a.site->variant, b.site->variant) != 0)
        return false;
    for (uint32_t i = 0; i < a.site->scalar_count && story->origin->evidence.count < before + 3; i++)
        if (a.event->scalars[i] != b.event->scalars[i])
            rc_say(&story->origin->evidence, "The argument %s is %s in %s and %s in %s.",
                   a.site->scalars[i].name, rc_describe_scalar(&a.site->scalars[i], a.event->scalars[i]).text,
                   story->names[0], rc_describe_scalar(&b.site->scalars[i], b.event->scalars[i]).text,
                   story->names[1]);
    if (strcmp(a.site->arguments, b.site->arguments) != 0)
        rc_say(&story->origin->evidence, "Its options are '%s' in %s and '%s' in %s.", a.site->arguments,
               story->names[0], b.site->arguments, story->names[1]);
    return story->origin->evidence.count > before;
}

static void state_replay(const account *story)
{
    const rc_jump *jump = story->jump;
    const rc_graft_value *target = &story->distance->plan.values.items[jump->target];
    rc_phrase made = rc_describe_a_slot(jump->slot);
    if (jump->is_exact)
        rc_say(&story->origin->evidence,
               "The result is %s. At least one run computes it from integers alone, and those do not round.",
               made.text);
    else if (target->residual >= RC_GAP_NOT_FINITE)
        rc_say(&story->origin->evidence,
               "Given %s's inputs, %s's operators make %s that does not have its NaNs and infinities where "
               "%s's has.",
               story->names[1], story->names[0], made.text, story->names[1]);
    else
        rc_say(&story->origin->evidence,
               "Given %s's inputs, %s's operators make %s that is %.2g from %s's. Rounding their inputs at "
               "random moves it by %.2g at most.",
               story->names[1], story->names[0], made.text, target->residual, story->names[1],
               target->movement);
    const rc_strings *region = &story->sides[RC_OWN]->region;
    char *list = NULL;
    for (size_t i = 0; i < region->count && i < 6; i++)
        rc_string_append(&list, "%s%s", i ? ", " : "", rc_describe_name(region->items[i]).text);
    if (region->count > 1)
        rc_say(&story->origin->evidence,
               "The runs share no value between these operators, so any of them may be at fault. The "
               "likeliest is first: %s%s.",
               list, region->count > 6 ? ", and more" : "");
    free(list);
}

/* True if comparing by rows has found where the gap begins. That kernel is then the one named. */
static bool state_rows(const account *story)
{
    const rc_jump *jump = story->jump;
    const rc_graft_value *first = rc_rows_find_first(
        story->distance, fmax(RC_JUMP_FACTOR * jump->gap_in, jump->gap_out / 1000), jump->at[RC_OWN]);
    if (!first)
        return false;
    const rc_ref places[2] = {first->at, first->partner};
    for (int side = 0; side < 2; side++) {
        story->sides[side]->at = places[side];
        story->sides[side]->site = rc_distance_site(story->distance, side, places[side]);
    }
    rc_say(&story->origin->evidence,
           "Its result is %s in %s and %s in %s. It is the first whose rows differ beyond rounding, by "
           "%.2g.",
           rc_describe_a_slot(first->slot).text, story->names[0],
           rc_describe_a_slot(&story->sides[RC_OTHER]->site->slots[first->partner.operand]).text,
           story->names[1], first->actual);
    rc_say(&story->origin->evidence, "That gap reaches %s%s.", rc_describe_a_slot(jump->slot).text,
           rc_describe_at(rc_distance_site(story->distance, false, jump->at[RC_OWN])).text);
    return true;
}

static rc_remedy state_cause(const account *story)
{
    const rc_jump *jump = story->jump;
    const bool *is_compiled = story->distance->is_compiled;
    rc_origin *origin = story->origin;
    if (jump->goes_further)
        rc_say(&origin->evidence, "%s computes %s's very result, and then goes on with %s%s.",
               story->names[1], story->names[0], rc_describe_name(story->sides[RC_OTHER]->site->name).text,
               rc_describe_at(story->sides[RC_OTHER]->site).text);
    if (jump->factor != 0)
        rc_say(&origin->evidence, "%s's result is %.4g times %s's.", story->names[1], jump->factor,
               story->names[0]);
    if (node_of(story, RC_OWN).event->drew) {
        origin->cause = RC_CAUSE_RNG_STATE;
        rc_say(&origin->evidence, "%s draws random numbers, and %s may have drawn others.",
               story->sides[RC_OWN]->site->name, story->names[1]);
        return is_compiled[0] != is_compiled[1] ? RC_REMEDY_DRAW_AS_EAGER : RC_REMEDY_DRAW_ALIKE;
    }
    if (jump->is_split) {
        rc_say(&origin->evidence,
               "One run takes the batch in pieces, and their results do not add up to the whole batch's.");
        return strstr(story->sides[RC_OWN]->site->name, "norm") ? RC_REMEDY_NORMALISE_OVER_WHOLE_BATCH
                                                                : RC_REMEDY_WEIGH_PIECES_OF_BATCH;
    }
    if (state_arguments(story)) {
        origin->cause = RC_CAUSE_ARGUMENT;
        return RC_REMEDY_SAME_ARGUMENT;
    }
    if (jump->has_stranger) {
        const rc_site *reader = rc_distance_site(story->distance, false, jump->stranger);
        rc_say(&origin->evidence, "%s also takes %s from outside%s, and %s has none near it.",
               story->names[0], rc_describe_a_slot(&reader->slots[jump->stranger.operand]).text,
               rc_describe_at(reader).text, story->names[1]);
    }
    for (size_t i = 0; i < jump->kernels[RC_OTHER].count; i++)
        if (kernel_at(story, RC_OTHER, i)->flags & RC_OPERATOR_GENERATED)
            return RC_REMEDY_BISECT_COMPILER;
    return is_compiled[0] != is_compiled[1] ? RC_REMEDY_BISECT_COMPILER : RC_REMEDY_MEND_FORMULA;
}

/* The first kernel of the reference run that reads, after the jump, what the jump's view showed. */
static bool find_next_reader(const account *story, rc_ref *reader)
{
    enum {
        SEARCHED_EVENTS = 1 << 20
    };
    rc_run *run = story->runs[RC_OWN];
    rc_ref at = story->jump->at[RC_OWN];
    uint64_t buffer = rc_run_follow(run, &at).event->operands[at.operand].buffer;
    for (uint64_t i = at.event + 1;
         i < rc_run_process(run, at.process)->events && i - at.event < SEARCHED_EVENTS; i++) {
        rc_node node = rc_run_node(run, at.process, i);
        for (uint32_t slot = 0; node.site->kind == RC_KERNEL && slot < node.site->read_count; slot++) {
            *reader = (rc_ref){i, at.process, slot};
            if (node.event->operands[slot].buffer == buffer)
                return true;
        }
        rc_run_trim(run);
    }
    return false;
}

/* Every result so far was right, so the fault shows in the first kernel that reads what was overwritten. */
static rc_remedy state_overwrite(const account *story)
{
    const rc_jump *jump = story->jump;
    const rc_site *writer = story->sides[RC_OTHER]->site;
    rc_origin *origin = story->origin;
    rc_ref reader;
    origin->relation = RC_EXTRA_WORK;
    rc_say(&origin->evidence, "In step %" PRIu64 ", %s%s changes %s in %s alone.", jump->step,
           rc_describe_name(writer->name).text, rc_describe_at(writer).text,
           *jump->slot->label ? jump->slot->label : rc_describe_a_slot(jump->slot).text, story->names[1]);
    add_lines(origin, writer);
    if (find_next_reader(story, &reader)) {
        *story->sides[RC_OWN] = (rc_side){.site = rc_distance_site(story->distance, false, reader),
                                          .at = reader,
                                          .region = story->sides[RC_OWN]->region};
        origin->step = node_of(story, RC_OWN).event->step;
        rc_say(&origin->evidence, "It is next read in step %" PRIu64 "%s.", origin->step,
               rc_describe_at(story->sides[RC_OWN]->site).text);
    }
    return RC_REMEDY_CLONE_ALIASED;
}

rc_gap_origin rc_explain_fault(const rc_distance *distance, const rc_jump *jump, bool in_pytorch)
{
    rc_gap_origin found;
    account story = begin(distance, jump, &found, in_pytorch);
    set_side(&story, RC_OWN, 0);
    set_side(&story, RC_OTHER, find_counterpart(&story, story.sides[RC_OWN]->site));
    rc_remedy remedy = RC_REMEDY_SAME_COLLECTIVE;
    if (jump->kind == RC_JUMP_COMPUTED && state_rows(&story)) {
        story.is_placed = true;
        remedy = RC_REMEDY_SAME_ROWS;
    } else if (jump->kind == RC_JUMP_COMPUTED) {
        state_replay(&story);
        remedy = state_cause(&story);
    } else if (jump->kind == RC_JUMP_OVERWRITTEN) {
        remedy = state_overwrite(&story);
    } else if (jump->kind == RC_JUMP_RENUMBERED) {
        found.origin.cause = RC_CAUSE_PRECISION;
        rc_say(
            &found.origin.evidence,
            "Both runs start from the same numbers. %s keeps them in %s first, and so gets other integers.",
            story.names[1],
            rc_dtype_name(rc_distance_site(distance, true, jump->at[RC_OTHER])->slots[0].dtype));
        remedy = RC_REMEDY_KEEP_IDS_WHOLE;
    } else if (jump->kind == RC_JUMP_GIVEN) {
        found.origin.cause = RC_CAUSE_INPUT_DATA;
        found.origin.relation = RC_DIFFERENT_READ;
        rc_say(&found.origin.evidence, "It takes %s that no recorded kernel made, and that differs by %.2g.",
               rc_describe_a_slot(jump->slot).text, jump->gap_out);
        remedy = RC_REMEDY_SAME_GIVEN;
    } else {
        rc_say(&found.origin.evidence,
               "No rank gave the collective a value that differs by more than %.2g. A collective cannot be "
               "replayed.",
               jump->gap_in);
    }
    rc_origin_set_remedy(&found.origin, remedy);
    choose_sources(&story);
    return found;
}

rc_gap_origin rc_explain_amplifier(const rc_distance *distance, const rc_jump *jump, bool in_pytorch)
{
    rc_gap_origin found;
    account story = begin(distance, jump, &found, in_pytorch);
    const rc_graft_value *target = &distance->plan.values.items[jump->target];
    set_side(&story, RC_OWN, 0);
    story.sides[RC_OWN]->at = distance->plan.values.items[target->amplifier].at;
    story.sides[RC_OWN]->site = rc_distance_site(distance, false, story.sides[RC_OWN]->at);
    set_side(&story, RC_OTHER, find_counterpart(&story, story.sides[RC_OWN]->site));
    found.origin.cause = RC_CAUSE_PRECISION;
    rc_say(&found.origin.evidence, "A gap of %.1g in its inputs becomes %.2g in %s.", jump->gap_in,
           found.gap_out, rc_describe_a_slot(jump->slot).text);
    if (target->residual < target->actual / 2)
        rc_say(&found.origin.evidence, "Given %s's inputs, %s's operators come within %.1g of %s's result.",
               story.names[1], story.names[0], target->residual, story.names[1]);
    else
        rc_say(&found.origin.evidence, "Rounding the inputs of %s's operators at random moves it by %.2g.",
               story.names[0], target->movement);
    rc_origin_set_remedy(&found.origin, RC_REMEDY_LIVE_WITH_AMPLIFIER);
    add_lines(&found.origin, story.sides[RC_OWN]->site);
    add_users_line(&found.origin, story.sides[RC_OWN]->site);
    return found;
}
