#include "store/summary.h"

#include "base/table.h"
#include "base/words.h"
#include "store/trainings.h"

#include <inttypes.h>

#define RECORD_TO_THE_END "Record it again, and let it run to its end."
#define MAKE_ROOM "Record it again, with room in /dev/shm and free file descriptors."
#define GATHER_PARTS "Put the parts of one job, each once, into the run's folder."

/* Takes over `gap`. */
static void add_gap(rc_summary *summary, char *gap, const char *cure)
{
    rc_strings_add_once(&summary->gaps, gap);
    if (summary->cures.count < summary->gaps.count)
        RC_PUSH(&summary->cures, cure);
}

static void add_part(rc_summary *summary, const rc_part *part)
{
    summary->in_process |= part->in_process;
    summary->lists_inputs &= part->lists_inputs;
    for (size_t i = 0; i < part->inputs.count; i++)
        rc_run_inputs_add(&summary->inputs, part->inputs.items[i]);
    summary->is_cut |= !part->finished || part->signal || part->status;
    if (!part->finished)
        add_gap(summary, rc_string_copy("the recorder stopped before the command ended"), RECORD_TO_THE_END);
    else if (part->signal)
        add_gap(summary,
                rc_string_format("the command was killed by signal %" PRIu64 " (%s)", part->signal,
                                 strsignal((int)part->signal)),
                RECORD_TO_THE_END);
    else if (part->status && part->in_process)
        rc_strings_add_once(&summary->failures, rc_string_copy("the recorded code ended with an exception"));
    else if (part->status)
        rc_strings_add_once(&summary->failures,
                            rc_string_format("the command exited with status %" PRIu64, part->status));
    if (part->lost_processes) {
        add_gap(summary, rc_string_copy("a process could not be given a ring in shared memory"), MAKE_ROOM);
        rc_counts_add(&summary->unseen, "a process that could not attach", part->lost_processes);
    }
    for (size_t i = 0; i < part->unrecorded.count; i++) {
        add_gap(
            summary,
            rc_string_format("`%s` loaded PyTorch or CUDA, and was not recorded", part->unrecorded.items[i]),
            "Start it with the environment that it inherits, and Python without -I, -E or -S. Add to "
            "PYTHONPATH instead of replacing it.");
        rc_counts_add(&summary->unseen, "a process that could not attach", 1);
    }
}

/* Parts that were gathered by hand, or left by an earlier attempt, may not belong together. */
static void match_parts(rc_summary *summary, const rc_part *first, const rc_part *part)
{
    rc_window window = rc_part_window(part);
    summary->window.from = window.from > summary->window.from ? window.from : summary->window.from;
    summary->window.to = window.to < summary->window.to ? window.to : summary->window.to;
    const char *mismatch =
        part->first_step != first->first_step                             ? "start at different steps"
        : *part->job && *first->job && strcmp(part->job, first->job) != 0 ? "come from different jobs"
        : part != first && *part->id && strcmp(part->id, first->id) == 0  ? "are copies of one"
                                                                          : NULL;
    if (mismatch)
        add_gap(summary, rc_string_format("its parts '%s' and '%s' %s", first->name, part->name, mismatch),
                GATHER_PARTS);
}

bool rc_process_is_idle(const rc_process *process)
{
    return !process->events && !process->outlined && !process->unseen.count && !process->in_flight.count;
}

/* Pools and data loaders end their workers by force, and that loses nothing that matters. Nor does the end of
 * a process that has only opened files. */
static bool may_be_killed(const rc_process *process)
{
    return !process->steps &&
           (rc_process_is_idle(process) || process->forked || rc_facts_get(&process->facts, RC_FACT_ROLE));
}

static void add_process(rc_summary *summary, const rc_process *process)
{
    const char *failure = rc_facts_get(&process->facts, RC_FACT_FAILURE);
    const char *refusal = rc_facts_get(&process->facts, RC_FACT_REFUSAL);
    const char *rank = rc_facts_get(&process->facts, RC_FACT_RANK);
    const char *who = rank ? "rank " : "a process";
    rank = rank ? rank : "";
    summary->kernels += process->kernels;
    summary->outlined += process->outlined;
    summary->steps = process->steps > summary->steps ? process->steps : summary->steps;
    for (size_t i = 0; i < process->unseen.count; i++)
        rc_counts_add(&summary->unseen, process->unseen.items[i].reason, process->unseen.items[i].count);
    if (refusal) {
        rc_strings_add_once(&summary->refusals, rc_string_copy(refusal));
        add_gap(summary, rc_string_format("%s%s could not be recorded", who, rank),
                "Remove what kept the recorder out, and record it again.");
    } else if (process->broken) {
        add_gap(summary, rc_string_format("some records of %s%s were lost", who, rank), MAKE_ROOM);
    } else if (!process->ended && !may_be_killed(process)) {
        add_gap(summary, rc_string_format("%s%s did not reach its end", who, rank), RECORD_TO_THE_END);
    }
    const char *missed = rc_facts_get(&process->facts, RC_FACT_MISSED),
               *caution = rc_facts_get(&process->facts, RC_FACT_CAUTION);
    if (missed)
        add_gap(summary, rc_string_format("%s went unseen", missed),
                "Record it with a PyTorch and a CUDA that reprocheck was tested with, and report this if it "
                "stays.");
    if (caution)
        rc_strings_add_once(&summary->cautions, rc_string_copy(caution));
    if (failure && !may_be_killed(process))
        rc_strings_add_once(&summary->failures, rc_string_format("%s%s ended with %s", who, rank, failure));
}

static void add_packages(rc_run_inputs *inputs, const rc_facts *facts)
{
    size_t prefix = strlen(RC_FACT_DISTRIBUTION);
    const char *imports = rc_facts_get(facts, RC_FACT_IMPORTS);
    for (size_t i = 0; i < facts->count; i++) {
        const rc_fact *fact = &facts->items[i];
        if (strncmp(fact->key, RC_FACT_DISTRIBUTION, prefix) == 0)
            rc_run_inputs_add(
                inputs,
                (rc_run_input){RC_INPUT_PACKAGE, fact->key + prefix, .version = fact->value,
                               .given = imports &&
                                        strstr(imports, rc_words_format(" %s ", fact->key + prefix).text)});
    }
}

static void add_ranks(rc_summary *summary, const rc_run *run)
{
    rc_map ranks = {0};
    uint64_t world = 0;
    for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
        const rc_process *process = rc_run_process(run, i);
        const char *size = rc_facts_get(&process->facts, RC_FACT_WORLD);
        if (size && strtoull(size, NULL, 10) > world)
            world = strtoull(size, NULL, 10);
        if (!process->events && !process->outlined)
            continue;
        uint64_t *holder = rc_map_at(&ranks, rc_process_rank(process));
        uint64_t part = size && process->steps ? (uintptr_t)rc_run_part_of(run, i) : 0;
        if (part && *holder && *holder != part)
            add_gap(summary, rc_string_format("two parts hold rank %" PRIu64, rc_process_rank(process)),
                    GATHER_PARTS);
        *holder = part ? part : *holder;
    }
    summary->ranks = ranks.count;
    uint64_t missing = 0;
    while (rc_map_find(&ranks, missing))
        missing++;
    summary->lacks_rank = missing < world;
    if (summary->lacks_rank)
        add_gap(summary, rc_string_format("rank %" PRIu64 " of %" PRIu64 " is missing", missing, world),
                GATHER_PARTS);
    rc_map_clear(&ranks);
}

/* The process that did the training, or failing that the most work; the lowest rank among equals. */
static const rc_process *leading_process(const rc_run *run, uint32_t *index)
{
    const rc_process *best = NULL;
    for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
        const rc_process *process = rc_run_process(run, i);
        int order = !best ? 1 : RC_ORDER(process->steps, best->steps);
        order = order ? order : RC_ORDER(rc_process_is_loader(best), rc_process_is_loader(process));
        order = order ? order : RC_ORDER(rc_process_rank(best), rc_process_rank(process));
        order = order ? order : RC_ORDER(process->kernels, best->kernels);
        if (order > 0) {
            best = process;
            *index = i;
        }
    }
    return best;
}

static void add_facts(rc_facts *environment, const rc_facts *facts)
{
    for (size_t i = 0; i < facts->count; i++)
        if (strncmp(facts->items[i].key, RC_FACT_PROCESS, strlen(RC_FACT_PROCESS)) != 0)
            rc_facts_set(environment, facts->items[i].key, facts->items[i].value);
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const rc_fact *)a)->key, ((const rc_fact *)b)->key);
}

void rc_summary_init(rc_summary *summary, const rc_run *run)
{
    *summary = (rc_summary){.first_step = rc_run_part(run, 0)->first_step,
                            .window = RC_WINDOW_ALL,
                            .lists_inputs = true,
                            .training = rc_run_training(run)};
    for (uint32_t i = 0; i < rc_run_part_count(run); i++) {
        add_part(summary, rc_run_part(run, i));
        match_parts(summary, rc_run_part(run, 0), rc_run_part(run, i));
    }
    for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
        add_process(summary, rc_run_process(run, i));
        add_packages(&summary->inputs, &rc_run_process(run, i)->facts);
    }
    rc_run_inputs_tidy(&summary->inputs);
    summary->is_cut |= summary->failures.count > 0;
    add_ranks(summary, run);
    add_facts(&summary->environment, &rc_run_part(run, 0)->facts);
    const rc_process *leader = leading_process(run, &summary->leader);
    if (leader)
        add_facts(&summary->environment, &leader->facts);
    RC_SORT(&summary->environment, by_key);
}

void rc_summary_clear(rc_summary *summary)
{
    rc_counts_clear(&summary->unseen);
    rc_strings_clear(&summary->gaps);
    free(summary->cures.items);
    rc_strings_clear(&summary->cautions);
    rc_strings_clear(&summary->failures);
    rc_strings_clear(&summary->refusals);
    rc_facts_clear(&summary->environment);
    rc_run_inputs_clear(&summary->inputs);
}
