/* The walk holds pairs of values that play the same role and differ. For each:
 *
 * 1. The same operator wrote both: follow the operands that differ. If none does, this is a candidate.
 * 2. Different operators wrote them: compare their regions. Resume at the earliest twins in them, if any;
 *    otherwise the regions are a candidate.
 * 3. One region is empty: extra work if the other computes from its value, else they read different values.
 * 4. The reads differ, and no kernel's write explains it: the reader is a candidate.
 *
 * A small write into a very large tensor may have no digest. It explains a difference only if its inputs or
 * arguments do, so its reader is a weak candidate too.
 *
 * A kernel whose result the other run has reproduced is in no region, and rule 1 does not pair two such.
 *
 * Rule 1 costs time in proportion to the kernels that differ. Rule 2 costs a value's ancestors, which go back
 * to where the weights began to differ. So it is left out for a value that only inherits what it has found,
 * and past a budget it is used only while there is no candidate. Memory is the frontier and a few blocks. */
#include "diff/walk/walk.h"

#include "diff/frameworks/operators.h"
#include "diff/walk/collectives.h"
#include "diff/walk/frontier.h"
#include "diff/walk/inputs.h"
#include "diff/walk/regions.h"
#include "diff/walk/window.h"
#include "trace/hash.h"

enum {
    HOP_LIMIT = 4, /* between processes, so that two which feed each other are not followed for ever */
    REGION_BUDGET = 1 << 25 /* in rc_regions_work's units: the budget for rule 2 above */
};

typedef struct walk {
    rc_differ *differ;
    rc_frontier frontier;
    rc_candidate_set candidates;
    rc_regions *regions;
    rc_senders senders[2];
    rc_ref_list writers[2];
    rc_collectives *collectives;
    rc_pairs sources, reads;
    rc_map visited_collectives;
} walk;

static rc_operand operand_at(const walk *state, int side, rc_ref at)
{
    const rc_event *event = rc_differ_node(state->differ, side, &at).event;
    return event->operands[at.operand];
}

static const rc_site *site_at(const walk *state, int side, rc_ref at)
{
    return rc_run_node(state->differ->runs[side], at.process, at.event).site;
}

static bool is_undigested_scatter(const walk *state, int side, rc_ref write)
{
    const rc_site *site = site_at(state, side, write);
    return operand_at(state, side, write).sight == RC_DEFERRED && !rc_operator_is_on_device(site) &&
           !(site->flags & RC_OPERATOR_COLLECTIVE) && site->read_count &&
           operand_at(state, side, (rc_ref){.process = write.process, .event = write.event}).sight ==
               RC_DEFERRED;
}

static uint64_t time_of(rc_pair pair)
{
    return pair.at[0].event + pair.at[1].event;
}

/* `last` are the kernels that it ranks by. */
static void propose(walk *state, const rc_lead *lead, rc_candidate candidate, rc_pair last)
{
    rc_pair placed = lead->hops ? lead->anchor : last;
    bool is_inherited = lead->hops; /* a worker's dataset may come from the training process after all */
    RC_EACH_SIDE (side)
        is_inherited &= last.at[side].process == lead->anchor.at[side].process;
    placed = is_inherited ? last : placed;
    candidate.writes = lead->writes;
    candidate.readers = lead->readers;
    RC_EACH_SIDE (side) {
        rc_node node = rc_differ_node(state->differ, side, &placed.at[side]);
        uint64_t step = rc_process_pairs_step(state->differ, side, node.process, node.event->step);
        if (candidate.relation == RC_EXTRA_WORK ? side == candidate.culprit : !side || step < candidate.step)
            candidate.step = step;
        candidate.rank = rc_process_rank(rc_run_process(state->differ->runs[side], node.process));
        candidate.written[side] = lead->written[side];
    }
    candidate.order[0] = time_of(placed);
    candidate.order[1] = lead->hops && !is_inherited ? time_of(last) : UINT64_MAX;
    rc_candidates_add(&state->candidates, state->differ, candidate);
}

/* A scatter's destination may hold leftovers that later scatters all overwrite. */
static void propose_read(walk *state, const rc_lead *lead, rc_pair reads, bool weak)
{
    if (!weak && reads.at[0].operand == 0 && rc_operator_is_scatter(site_at(state, 0, reads.at[0]))) {
        rc_writers_of(state->differ->runs[0], reads.at[0], NULL, &state->writers[0]);
        weak = state->writers[0].count && site_at(state, 0, state->writers[0].items[0])->kind == RC_ALLOCATE;
    }
    /* The lead's writes concern these reads only if it came from them. */
    rc_lead own = *lead;
    RC_EACH_SIDE (side)
        own.written[side] &= reads.at[side].event > lead->writes.at[side].event;
    propose(state, &own, (rc_candidate){.relation = RC_DIFFERENT_READ, .named = reads, .weak = weak}, reads);
}

static void push(walk *state, rc_lead lead)
{
    bool crosses = false, both = lead.written[0] && lead.written[1];
    RC_EACH_SIDE (side) {
        if (!lead.written[side])
            lead.writes.at[side] = lead.readers.at[side];
        crosses |= lead.writes.at[side].process != lead.readers.at[side].process;
    }
    if (crosses && !lead.hops++)
        lead.anchor = lead.readers;
    if (lead.hops > HOP_LIMIT)
        return;
    /* One visit serves all the results of a pair of like kernels, unless each has inputs of its own. */
    bool alike = both && !rc_operator_takes_lists(site_at(state, 0, lead.writes.at[0])) &&
                 rc_site_key(site_at(state, 0, lead.writes.at[0])) ==
                     rc_site_key(site_at(state, 1, lead.writes.at[1]));
    lead.key = lead.twins;
    RC_EACH_SIDE (side) {
        rc_ref at = lead.writes.at[side];
        lead.key = rc_hash_mix(rc_hash_mix(lead.key, at.event),
                               (uint64_t)at.process << 32 | (alike ? 0 : at.operand));
    }
    lead.time = time_of(lead.writes);
    rc_frontier_push(&state->frontier, &lead);
}

/* Leaves only the kernels' writes that the other side has no equal of. Returns how many agreed. */
static size_t drop_agreeing(walk *state)
{
    rc_map supply[2] = {0};
    size_t agreed = 0;
    RC_EACH_SIDE (side) {
        for (size_t i = 0; i < state->writers[side].count; i++) {
            rc_operand write = operand_at(state, side, state->writers[side].items[i]);
            if (write.sight == RC_SEEN)
                rc_map_add(&supply[side], write.digest);
        }
    }
    RC_EACH_SIDE (side) {
        rc_ref_list *writers = &state->writers[side];
        size_t kept = 0;
        for (size_t i = 0; i < writers->count; i++) {
            rc_operand write = operand_at(state, side, writers->items[i]);
            uint64_t *left = write.sight == RC_SEEN ? rc_map_find(&supply[!side], write.digest) : NULL;
            if (left && *left) {
                --*left;
                agreed++;
            } else if (write.sight != RC_IGNORED &&
                       site_at(state, side, writers->items[i])->kind == RC_KERNEL) {
                writers->items[kept++] = writers->items[i];
            }
        }
        writers->count = kept;
    }
    rc_map_clear(&supply[0]);
    rc_map_clear(&supply[1]);
    return agreed;
}

/* How well the kernels' writes explain a difference. */
typedef enum explanation {
    UNEXPLAINED,
    PERHAPS,
    EXPLAINED
} explanation;

static explanation explain_by_writers(const walk *state)
{
    explanation found = state->writers[0].count ? PERHAPS : UNEXPLAINED;
    if (state->writers[0].count != state->writers[1].count)
        return EXPLAINED;
    RC_EACH_SIDE (side) {
        for (size_t i = 0; i < state->writers[side].count; i++)
            if (!is_undigested_scatter(state, side, state->writers[side].items[i]))
                return EXPLAINED;
    }
    return found;
}

/* Queues the writes behind two reads. */
static explanation follow_reads(walk *state, const rc_lead *from, rc_pair reads)
{
    RC_EACH_SIDE (side) {
        rc_writers_of(state->differ->runs[side], reads.at[side], &state->senders[side],
                      &state->writers[side]);
        rc_window_sift_writers(state->differ, side, &state->writers[side]);
    }
    bool overlays = drop_agreeing(state) > 0;
    const rc_ref_list *a = &state->writers[0], *b = &state->writers[1];
    size_t most = a->count > b->count ? a->count : b->count, fewest = a->count + b->count - most;
    for (size_t i = 0; i < most; i++) {
        if (i >= fewest && i + 1 < most && (i || fewest))
            continue;
        rc_lead lead = {.readers = reads, .overlays = overlays, .hops = from->hops, .anchor = from->anchor};
        RC_EACH_SIDE (side) {
            const rc_ref_list *writers = &state->writers[side];
            lead.written[side] = writers->count;
            if (writers->count)
                lead.writes.at[side] = writers->items[i < writers->count ? i : writers->count - 1];
        }
        push(state, lead);
    }
    return explain_by_writers(state);
}

static bool follow_delivery(walk *state, rc_pair reads)
{
    rc_lead lead = {.readers = reads, .written = {true, true}, .twins = true};
    bool delivered = rc_collectives_delivered(state->collectives, reads, &lead.writes);
    if (delivered)
        push(state, lead);
    return delivered;
}

/* Whether a difference comes from the kernels' inputs. */
static explanation follow_inputs(walk *state, const rc_lead *lead, rc_pair kernels)
{
    explanation best = UNEXPLAINED;
    rc_inputs_pair(state->differ, kernels, &state->reads);
    for (size_t i = 0; i < state->reads.count; i++) {
        rc_pair reads = state->reads.items[i];
        rc_operand a = operand_at(state, 0, reads.at[0]), b = operand_at(state, 1, reads.at[1]);
        bool seen = a.sight == RC_SEEN && b.sight == RC_SEEN;
        if (a.sight == RC_IGNORED || b.sight == RC_IGNORED || (seen && a.digest == b.digest))
            continue;
        explanation found = follow_reads(state, lead, reads);
        found = !found && follow_delivery(state, reads) ? EXPLAINED : found;
        if (seen && found != EXPLAINED)
            propose_read(state, lead, reads, found == PERHAPS);
        found = seen ? EXPLAINED : found;
        best = found > best ? found : best;
    }
    return best;
}

/* A collective reads what every rank gave it. It is the origin only if none of that differs. */
static void visit_collective(walk *state, const rc_lead *lead)
{
    /* Only here can the walk move forward in time, and so come round again. */
    if (!rc_map_add(&state->visited_collectives, lead->key))
        return;
    bool exact = rc_collectives_sources(state->collectives, lead->writes, &state->sources), inherits = false;
    for (size_t i = 0; i < state->sources.count; i++)
        inherits |= follow_inputs(state, &(rc_lead){0}, state->sources.items[i]) == EXPLAINED;
    if (!inherits || !exact)
        propose(state, lead,
                (rc_candidate){.relation = RC_SAME_OPERATOR, .named = lead->writes, .weak = inherits},
                lead->writes);
}

/* Points at the first results that differ. False if only by-products do, which may be leftovers. */
static bool find_differing_result(const walk *state, rc_pair *kernels)
{
    rc_node a = rc_differ_node(state->differ, 0, &kernels->at[0]),
            b = rc_differ_node(state->differ, 1, &kernels->at[1]);
    for (uint32_t i = a.site->read_count, j = b.site->read_count;
         i < a.site->slot_count && j < b.site->slot_count; i++, j++) {
        const rc_operand *x = &a.event->operands[i], *y = &b.event->operands[j];
        if (!(a.site->slots[i].flags & RC_TENSOR_SECONDARY) && x->sight == RC_SEEN && y->sight == RC_SEEN &&
            x->digest != y->digest) {
            kernels->at[0].operand = i;
            kernels->at[1].operand = j;
            return true;
        }
    }
    /* A write that changed nothing on one side has no digest there. */
    return (a.site->slots[kernels->at[0].operand].flags & RC_TENSOR_IF_CHANGED) != 0;
}

static bool is_called_otherwise(const walk *state, rc_pair kernels)
{
    rc_node a = rc_differ_node(state->differ, 0, &kernels.at[0]),
            b = rc_differ_node(state->differ, 1, &kernels.at[1]);
    bool differs = a.site->scalar_count != b.site->scalar_count ||
                   strcmp(a.site->arguments, b.site->arguments) != 0 ||
                   (a.event->drew && b.event->drew && a.event->draw.before != b.event->draw.before);
    for (uint32_t i = 0; !differs && i < a.site->scalar_count; i++)
        differs =
            a.site->scalars[i].type == b.site->scalars[i].type && a.event->scalars[i] != b.event->scalars[i];
    return differs;
}

/* Whether kernels whose inputs differ were also given other numbers, options or random states. Once the
 * weights differ, so does all that Python works out, and sizes follow from the inputs. */
static bool has_own_fault(const walk *state, rc_pair kernels)
{
    const rc_differ *differ = state->differ;
    rc_node a = rc_differ_node(differ, 0, &kernels.at[0]), b = rc_differ_node(differ, 1, &kernels.at[1]);
    if (!differ->exhaustive ||
        rc_process_pairs_step(differ, 0, a.process, a.event->step) > differ->finding->weights_step ||
        a.site->read_count != b.site->read_count || a.site->scalar_count != b.site->scalar_count ||
        strcmp(a.site->variant, b.site->variant) != 0)
        return false;
    for (uint32_t i = 0; i < a.site->read_count; i++)
        if (a.site->slots[i].layout != b.site->slots[i].layout)
            return false;
    return is_called_otherwise(state, kernels);
}

static void visit_same_operator(walk *state, const rc_lead *lead)
{
    if (site_at(state, 0, lead->writes.at[0])->flags & RC_OPERATOR_COLLECTIVE) {
        visit_collective(state, lead);
        return;
    }
    explanation found = follow_inputs(state, lead, lead->writes);
    bool inherits = found == EXPLAINED;
    if (inherits && !has_own_fault(state, lead->writes))
        return;
    bool is_undigested = is_undigested_scatter(state, 0, lead->writes.at[0]) &&
                         is_undigested_scatter(state, 1, lead->writes.at[1]);
    bool has_own_reason = is_called_otherwise(state, lead->writes);
    if (is_undigested && !has_own_reason && !rc_operator_is_atomic(site_at(state, 0, lead->writes.at[0])))
        return;
    /* A gather only copies, so a source that was too large to digest must be what differs. */
    rc_pair sources = lead->writes;
    sources.at[0].operand = sources.at[1].operand = 0;
    if (!inherits && rc_operator_is_gather(site_at(state, 0, sources.at[0])) &&
        operand_at(state, 0, sources.at[0]).sight == RC_DEFERRED) {
        propose_read(state, lead, sources, found == PERHAPS);
        return;
    }
    rc_candidate candidate = {.relation = RC_SAME_OPERATOR, .named = lead->writes, .inherits = inherits};
    bool shows = find_differing_result(state, &candidate.named);
    candidate.weak = is_undigested || found == PERHAPS ? !has_own_reason : !shows;
    propose(state, lead, candidate, lead->writes);
}

static void visit_one_region(walk *state, const rc_lead *lead, const rc_region_pair *regions)
{
    int side = regions->kernels[1].count > 0;
    if (!regions->kernels[side].count || !(regions->uses_other[side] || lead->overlays)) {
        /* A list in another order makes pairs of kernels that have nothing to do with each other. */
        bool is_stray = !regions->kernels[side].count && lead->written[0] && lead->written[1] &&
                        site_at(state, 0, lead->readers.at[0])->phase != RC_PHASE_OTHER &&
                        rc_regions_call(state->regions, 0, lead->readers.at[0]) !=
                            rc_regions_call(state->regions, 1, lead->readers.at[1]);
        propose_read(state, lead, lead->readers, is_stray);
        return;
    }
    rc_candidate candidate = {.relation = RC_EXTRA_WORK, .named = lead->readers, .culprit = side};
    candidate.named.at[side] = lead->writes.at[side];
    propose(state, lead, candidate, candidate.named);
}

static void visit_regions(walk *state, const rc_lead *lead)
{
    if (lead->written[0] && lead->written[1] &&
        rc_regions_are_inherited(state->regions, lead->writes, lead->readers))
        return;
    if (rc_regions_work(state->regions) > REGION_BUDGET && state->candidates.list.count) {
        rc_say(&state->differ->finding->notes,
               "The runs differ so much in structure that the search was cut short.");
        return;
    }
    const rc_region_pair *regions =
        rc_regions_find(state->regions, lead->writes, lead->written, lead->readers);
    rc_lead twins = *lead;
    twins.twins = true;
    if (!regions->kernels[0].count || !regions->kernels[1].count) {
        visit_one_region(state, lead, regions);
    } else if (rc_regions_twins(state->regions, &twins.writes)) {
        rc_regions_note_heirs(state->regions, twins.writes);
        push(state, twins);
    } else {
        rc_regions_narrow(state->regions);
        rc_pair named = {{rc_regions_name(state->regions, 0), rc_regions_name(state->regions, 1)}}, last;
        RC_EACH_SIDE (side)
            last.at[side] = regions->kernels[side].items[regions->kernels[side].count - 1];
        rc_regions_note_heirs(state->regions, named);
        propose(state, lead, (rc_candidate){.relation = RC_REGIONS, .named = named}, last);
    }
}

/* How many of the two writes the other run has made too. None, if each lies as far before its reader. */
static int count_reproduced(walk *state, const rc_lead *lead)
{
    const rc_ref *writes = lead->writes.at, *readers = lead->readers.at;
    if (lead->twins || readers[0].event - writes[0].event == readers[1].event - writes[1].event)
        return 0;
    return rc_regions_is_reproduced(state->regions, 0, writes[0], lead->readers) +
           rc_regions_is_reproduced(state->regions, 1, writes[1], lead->readers);
}

static uint64_t age_of(const walk *state, const rc_lead *lead, int side)
{
    rc_ref write = lead->writes.at[side], reader = lead->readers.at[side];
    return rc_differ_node(state->differ, side, &reader).event->step -
           rc_differ_node(state->differ, side, &write).event->step;
}

static void visit(walk *state, const rc_lead *lead)
{
    const rc_site *a = site_at(state, 0, lead->writes.at[0]), *b = site_at(state, 1, lead->writes.at[1]);
    bool same_form = lead->written[0] && lead->written[1] && rc_operator_form(a) == rc_operator_form(b);
    bool same_sizes = same_form && rc_operator_sizes(a) == rc_operator_sizes(b);
    int reproduced = same_form ? count_reproduced(state, lead) : 0;
    /* On another line, the same operator may be doing another job. Its regions tell. */
    if (reproduced == 2 || (reproduced && age_of(state, lead, 0) != age_of(state, lead, 1)) ||
        !(lead->twins || (same_form && a->line_key == b->line_key &&
                          (same_sizes || !rc_regions_is_split(state->regions, lead->writes)))))
        visit_regions(state, lead);
    else
        visit_same_operator(state, lead);
}

static void start(walk *state, rc_pair outcome)
{
    rc_lead lead = {.writes = outcome, .readers = outcome, .written = {true, true}};
    if (outcome.at[0].operand >= site_at(state, 0, outcome.at[0])->read_count) {
        push(state, lead);
        return;
    }
    explanation found = follow_reads(state, &lead, outcome);
    if (found != EXPLAINED)
        propose_read(state, &lead, outcome, found == PERHAPS);
}

rc_candidates rc_walk(rc_differ *differ, bool incidental, uint64_t last_step)
{
    walk state = {
        .differ = differ, .regions = rc_regions_new(differ), .collectives = rc_collectives_new(differ)};
    const rc_mismatch *first = NULL;
    for (size_t i = 0; i < differ->mismatches.count; i++) {
        const rc_mismatch *mismatch = &differ->mismatches.items[i];
        if (mismatch->incidental == incidental && mismatch->step <= last_step) {
            first = first && first->step <= mismatch->step ? first : mismatch;
            start(&state, mismatch->pair);
            rc_differ_trim(differ);
        }
    }
    for (rc_lead lead; !rc_differ_is_damaged(differ) && rc_frontier_pop(&state.frontier, &lead);) {
        visit(&state, &lead);
        rc_differ_trim(differ);
    }
    if (first && !state.candidates.list.count)
        propose_read(&state, &(rc_lead){.readers = first->pair}, first->pair, false);
    RC_EACH_SIDE (side) {
        rc_senders_clear(&state.senders[side]);
        free(state.writers[side].items);
    }
    rc_frontier_clear(&state.frontier);
    rc_regions_free(state.regions);
    rc_collectives_free(state.collectives);
    free(state.sources.items);
    free(state.reads.items);
    rc_map_clear(&state.visited_collectives);
    return rc_candidates_take(&state.candidates, differ);
}
