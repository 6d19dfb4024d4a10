#include "diff/walk/window.h"

#include "base/shell.h"

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static void note_window(rc_differ *differ, int side)
{
    rc_finding *finding = differ->finding;
    const rc_summary *summary = &finding->summaries[side];
    const char *name = rc_differ_name(differ, side);
    if (!summary->outlined)
        return;
    if (summary->window.from < summary->window.to)
        rc_say(&finding->notes,
               "%s has kernels only for --steps %" PRIu64 ":%" PRIu64 ", and outcomes for all.", name,
               summary->window.from, summary->window.to);
    else
        rc_say(&finding->notes, "%s has only outcomes: the state after each step, and the values read back.",
               name);
    const rc_process *leader = rc_run_process(differ->runs[side], summary->leader);
    if (!summary->steps && (differ->as_format_1 || !rc_facts_get(&leader->facts, RC_FACT_WEIGHTS)))
        rc_ledger_open(&finding->ledger, RC_WEIGHTS, "Record it at level kernel.",
                       "%s has neither kernels nor optimizer steps.", name);
}

static bool note_overlap(rc_differ *differ)
{
    rc_finding *finding = differ->finding;
    const rc_summary *a = &finding->summaries[0], *b = &finding->summaries[1];
    uint64_t end = least(a->first_step + a->steps, b->first_step + b->steps);
    int later = b->first_step > a->first_step;
    if (a->first_step == b->first_step)
        return true;
    if (end <= finding->first_step)
        rc_ledger_open(&finding->ledger, RC_RUNS, "Resume from a step that the other run goes past.",
                       "The runs do not overlap: %s starts at step %" PRIu64 ", and they share no step.",
                       rc_differ_name(differ, later), finding->first_step);
    else
        rc_say(&finding->notes,
               "The runs overlap in steps %" PRIu64 " to %" PRIu64
               ". The %s of %s before those %s not compared.",
               finding->first_step, end - 1,
               rc_words_count(finding->first_step - finding->summaries[!later].first_step, "step").text,
               rc_differ_name(differ, !later),
               finding->first_step - finding->summaries[!later].first_step == 1 ? "is" : "are");
    return end > finding->first_step;
}

bool rc_window_open(rc_differ *differ)
{
    rc_window a = differ->finding->summaries[0].window, b = differ->finding->summaries[1].window;
    differ->window = (rc_window){a.from > b.from ? a.from : b.from, least(a.to, b.to)};
    RC_EACH_SIDE (side)
        note_window(differ, side);
    return note_overlap(differ);
}

/* A step's values are read back before its state is marked. */
static uint64_t moment(const rc_outside_mismatch *outside_mismatch)
{
    return 2 * outside_mismatch->step + outside_mismatch->is_state;
}

void rc_window_add_outside_mismatch(rc_differ *differ, rc_outside_mismatch outside_mismatch)
{
    rc_outside_mismatch *kept = &differ->outside_mismatch;
    if (!kept->evidence.count || moment(&outside_mismatch) < moment(kept)) {
        rc_strings_clear(&kept->evidence);
        *kept = outside_mismatch;
        return;
    }
    if (moment(&outside_mismatch) == moment(kept) && outside_mismatch.rank != kept->rank)
        kept->rank = RC_RANK_UNKNOWN;
    rc_strings_clear(&outside_mismatch.evidence);
}

/* A value that is read back just after a step was computed in it. */
static void add_value_outside_mismatch(rc_differ *differ, const rc_mismatch *mismatch, rc_node reader,
                                       uint64_t last)
{
    rc_outside_mismatch outside_mismatch = {
        .step = mismatch->step,
        .rank = rc_process_rank(rc_run_process(differ->runs[0], reader.process)),
        .zoom = {mismatch->step - (mismatch->step > 0), last + 1}};
    const rc_site *site = reader.site;
    uint32_t operand = mismatch->pair.at[0].operand;
    if (site->flags & RC_INSPECT_WEIGHT && operand < site->slot_count)
        rc_say(&outside_mismatch.evidence, "The last value of a weight differs: %s, %s.",
               rc_describe_label(&site->slots[operand]), rc_describe_slot(&site->slots[operand]).text);
    else if (site->flags & (RC_INSPECT_LIVE | RC_INSPECT_LENT) && operand < site->slot_count)
        rc_say(&outside_mismatch.evidence, "A tensor that is left at the end differs: %s.",
               rc_describe_slot(&site->slots[operand]).text);
    else
        rc_say(&outside_mismatch.evidence, "A value that is %s%s differs.",
               site->flags & RC_OPERATOR_SAVED ? "saved" : "read back", rc_describe_at(site).text);
    rc_window_add_outside_mismatch(differ, outside_mismatch);
}

bool rc_window_sift_mismatches(rc_differ *differ)
{
    size_t kept = 0;
    uint64_t earliest = UINT64_MAX;
    for (size_t i = 0; i < differ->mismatches.count; i++) {
        rc_mismatch mismatch = differ->mismatches.items[i];
        rc_node a = rc_run_node(differ->runs[0], mismatch.pair.at[0].process, mismatch.pair.at[0].event),
                b = rc_run_node(differ->runs[1], mismatch.pair.at[1].process, mismatch.pair.at[1].event);
        if (rc_window_holds(differ->window, a.event->step) &&
            rc_window_holds(differ->window, b.event->step)) {
            differ->mismatches.items[kept++] = mismatch;
            earliest = mismatch.incidental ? earliest : least(earliest, mismatch.step);
        } else if (!mismatch.incidental) {
            add_value_outside_mismatch(differ, &mismatch, a,
                                       a.event->step > b.event->step ? a.event->step : b.event->step);
        }
        rc_differ_trim(differ);
    }
    differ->mismatches.count = kept;
    return !differ->outside_mismatch.evidence.count || earliest < differ->outside_mismatch.step;
}

void rc_window_sift_writers(const rc_differ *differ, int side, rc_ref_list *writers)
{
    size_t kept = 0;
    for (size_t i = 0; i < writers->count; i++) {
        rc_node node = rc_differ_node(differ, side, &writers->items[i]);
        if (node.site->kind != RC_KERNEL || rc_window_holds(differ->window, node.event->step))
            writers->items[kept++] = writers->items[i];
    }
    writers->count = kept;
}

static char *zoom_name(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return rc_string_format("%.*s-zoom", (int)length, path);
}

/* Returns the name of the run that will hold those steps, quoted. */
static char *add_record_command(const rc_differ *differ, int side, rc_origin *origin)
{
    const rc_summary *summary = &differ->finding->summaries[side];
    if (summary->window.from <= origin->zoom.from && origin->zoom.to <= summary->window.to)
        return rc_shell_quote(rc_differ_name(differ, side));
    const char *command = rc_facts_get(&rc_run_part(differ->runs[side], 0)->facts, "command");
    rc_run *whole = rc_run_whole(differ->runs[side]);
    char *name = zoom_name(rc_run_path(whole)), *quoted = rc_shell_quote(name);
    uint64_t first = summary->training ? rc_run_part(whole, 0)->first_step : summary->first_step,
             skipped = rc_run_skipped_steps(differ->runs[side], summary->leader);
    rc_phrase resumed = first ? rc_words_format(" --first-step %" PRIu64, first) : (rc_phrase){0};
    rc_say(&origin->commands, "reprocheck record -o %s --steps %" PRIu64 ":%" PRIu64 "%s -- %s", quoted,
           origin->zoom.from + skipped, origin->zoom.to + skipped, resumed.text,
           command ? command : "COMMAND");
    if (summary->training)
        rc_string_append(&quoted, "@%" PRIu64, summary->training);
    free(name);
    return quoted;
}

static void add_origin(rc_differ *differ, rc_outside_mismatch *outside_mismatch)
{
    rc_origin origin;
    rc_origin_init_unrecorded(&origin, outside_mismatch->step, outside_mismatch->rank);
    origin.evidence = outside_mismatch->evidence;
    outside_mismatch->evidence = (rc_strings){0};
    origin.zoom = outside_mismatch->zoom;
    if (origin.zoom.from < differ->finding->first_step)
        origin.zoom.from = differ->finding->first_step;
    char *a = add_record_command(differ, 0, &origin), *b = add_record_command(differ, 1, &origin);
    rc_say(&origin.commands, "reprocheck diff %s %s", a, b);
    rc_phrase steps = rc_run_training(differ->runs[0]) || rc_run_training(differ->runs[1])
                          ? rc_words_format("these steps")
                          : rc_words_format("--steps %" PRIu64 ":%" PRIu64, origin.zoom.from, origin.zoom.to);
    origin.remedy = rc_string_format(
        "To name the kernel, record again with %s, in the same folder and environment as before%s.",
        steps.text, rc_run_part_count(differ->runs[0]) > 1 ? ", on every node" : "");
    RC_PUSH(&differ->finding->origins, origin);
    free(a);
    free(b);
}

void rc_window_close(rc_differ *differ)
{
    if (differ->outside_mismatch.evidence.count && !differ->finding->origins.count)
        add_origin(differ, &differ->outside_mismatch);
    rc_strings_clear(&differ->outside_mismatch.evidence);
}

/* A worker takes no steps, so all its kernels count as the first step's. */
static bool has_unrecorded_workers(const rc_differ *differ)
{
    RC_EACH_SIDE (side) {
        for (uint32_t i = 0; i < rc_run_process_count(differ->runs[side]); i++) {
            const rc_process *process = rc_run_process(differ->runs[side], i);
            if (process->outlined && rc_process_is_loader(process))
                return true;
        }
    }
    return false;
}

/* The earliest step outside the window in which what this read depends on was written, or UINT64_MAX. */
static uint64_t unrecorded_write(const rc_differ *differ, int side, rc_ref read)
{
    const rc_event *event = rc_differ_node(differ, side, &read).event;
    const rc_operand *operand = &event->operands[read.operand];
    uint64_t earliest = UINT64_MAX;
    for (uint32_t i = 0; i < operand->writer_count; i++) {
        rc_ref write = operand->writers[i];
        rc_node node = rc_differ_node(differ, side, &write);
        if (node.site->flags & RC_OPERATOR_UNRECORDED && node.event->scalar_count)
            earliest =
                least(earliest, rc_run_count_step(differ->runs[side], node.process, node.event->scalars[0]));
        else if (node.site->flags & RC_OPERATOR_RECEIVED && has_unrecorded_workers(differ))
            earliest = least(earliest, differ->finding->first_step);
        else if ((node.site->kind == RC_KERNEL || node.site->kind == RC_JOIN) &&
                 !rc_window_holds(differ->window, node.event->step))
            earliest = least(earliest, node.event->step);
    }
    return earliest;
}

static bool reads_other_slices(const rc_differ *differ, rc_pair reads)
{
    uint64_t offsets[2];
    RC_EACH_SIDE (side) {
        const rc_event *event = rc_differ_node(differ, side, &reads.at[side]).event;
        offsets[side] = event->operands[reads.at[side].operand].offset;
    }
    return offsets[0] != offsets[1];
}

/* As unrecorded_write, for all that a candidate's difference may have come from. */
static uint64_t unrecorded_source(const rc_differ *differ, const rc_candidate *candidate)
{
    uint64_t earliest = UINT64_MAX;
    RC_EACH_SIDE (side) {
        rc_ref at = candidate->named.at[side];
        rc_node node = rc_differ_node(differ, side, &at);
        if (!rc_window_holds(differ->window, node.event->step))
            earliest = least(earliest, node.event->step);
        if (candidate->relation == RC_SAME_OPERATOR) {
            for (at.operand = 0; at.operand < node.site->read_count; at.operand++)
                if (node.event->operands[at.operand].sight != RC_SEEN)
                    earliest = least(earliest, unrecorded_write(differ, side, at));
        } else if (candidate->relation != RC_DIFFERENT_READ) {
            earliest = least(earliest, unrecorded_write(differ, side, candidate->readers.at[side]));
        } else if (!reads_other_slices(differ, candidate->named)) {
            earliest = least(earliest, unrecorded_write(differ, side, at));
        }
    }
    return earliest;
}

/* The window at least doubles, so that a difference that is carried from step to step is caught up with. */
static void blame_earlier_steps(rc_differ *differ, const rc_candidate *candidate, uint64_t written)
{
    uint64_t from = differ->window.from, end = candidate->step < from ? from + 1 : candidate->step + 1;
    /* It still has to hold the outcomes that differ, from which the walk starts. */
    for (size_t i = 0; i < differ->mismatches.count; i++)
        end = differ->mismatches.items[i].step < end ? end : differ->mismatches.items[i].step + 1;
    rc_ref at = candidate->named.at[0];
    const rc_site *site = rc_differ_node(differ, 0, &at).site;
    rc_outside_mismatch outside_mismatch = {.step = candidate->step,
                                            .rank = candidate->rank,
                                            .zoom = {least(written, from - least(from, end - from)), end}};
    rc_say(&outside_mismatch.evidence,
           "%s%s reads a value that differs already. It was written in step %" PRIu64
           ", whose kernels were not recorded in both runs.",
           rc_describe_name(site->name).text, rc_describe_at(site).text, written);
    if (written == differ->finding->first_step && has_unrecorded_workers(differ))
        rc_say(&outside_mismatch.evidence, "All kernels of a data loader's workers count as that step's.");
    add_origin(differ, &outside_mismatch);
}

static bool comes_from_missing_rank(const rc_differ *differ, const rc_candidate *candidate)
{
    rc_ref at = candidate->named.at[0];
    return (differ->finding->summaries[0].lacks_rank || differ->finding->summaries[1].lacks_rank) &&
           candidate->relation == RC_SAME_OPERATOR &&
           rc_differ_node(differ, 0, &at).site->flags & RC_OPERATOR_COLLECTIVE;
}

static void blame_missing_rank(rc_differ *differ, const rc_candidate *candidate)
{
    rc_ref at = candidate->named.at[0];
    const rc_site *site = rc_differ_node(differ, 0, &at).site;
    rc_origin origin;
    rc_origin_init_unrecorded(&origin, candidate->step, RC_RANK_UNKNOWN);
    rc_say(&origin.evidence,
           "The difference arrives through %s%s, and may have begun on a rank that is missing.",
           rc_describe_name(site->name).text, rc_describe_at(site).text);
    rc_origin_set_remedy(&origin, RC_REMEDY_GATHER_PARTS);
    RC_PUSH(&differ->finding->origins, origin);
}

void rc_window_sift_candidates(rc_differ *differ, rc_candidates *candidates)
{
    /* Before the first step that both runs have, there is nothing more to record. */
    bool can_widen = differ->window.from > differ->finding->first_step;
    size_t kept = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        const rc_candidate *candidate = &candidates->items[i];
        uint64_t written = can_widen ? unrecorded_source(differ, candidate) : UINT64_MAX;
        if (written != UINT64_MAX) {
            if (!differ->finding->origins.count)
                blame_earlier_steps(differ, candidate, written);
        } else if (comes_from_missing_rank(differ, candidate)) {
            if (!differ->finding->origins.count && !kept)
                blame_missing_rank(differ, candidate);
        } else {
            candidates->items[kept++] = *candidate;
        }
        rc_differ_trim(differ);
    }
    candidates->count = kept;
}
