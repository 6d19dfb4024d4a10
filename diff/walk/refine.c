#include "diff/walk/refine.h"

#include "diff/walk/writers.h"

enum {
    SEARCHED_EVENTS = 1 << 16 /* of a step, since a run without an optimizer is one step */
};

static rc_ref_list list_overflow_checks(const rc_differ *differ, int side, rc_ref state)
{
    rc_ref_list checks = {0};
    uint64_t first, end;
    rc_run_step_events(differ->runs[side], state.process, rc_differ_node(differ, side, &state).event->step,
                       &first, &end);
    for (uint64_t i = first; i < end; i++) {
        if (rc_run_node(differ->runs[side], state.process, i).site->flags & RC_OPERATOR_UNSCALES)
            RC_PUSH(&checks, (rc_ref){i, state.process, 0});
        rc_run_trim(differ->runs[side]);
    }
    return checks;
}

static void add_differing_reads(const rc_differ *differ, rc_pair kernels, rc_pairs *reads)
{
    rc_node a = rc_differ_node(differ, 0, &kernels.at[0]), b = rc_differ_node(differ, 1, &kernels.at[1]);
    for (uint32_t i = 0; a.site->read_count == b.site->read_count && i < a.site->read_count; i++) {
        kernels.at[0].operand = kernels.at[1].operand = i;
        if (a.event->operands[i].sight == RC_SEEN && b.event->operands[i].sight == RC_SEEN &&
            a.event->operands[i].digest != b.event->operands[i].digest)
            RC_PUSH(reads, kernels);
    }
}

void rc_refine_skipped_batches(rc_differ *differ)
{
    uint64_t step = differ->finding->weights_step;
    rc_pairs reads = {0};
    for (size_t i = 0; i < differ->mismatches.count; i++) {
        rc_pair states = differ->mismatches.items[i].pair;
        if (differ->mismatches.items[i].step != step ||
            rc_differ_node(differ, 0, &states.at[0]).site->kind != RC_STATE)
            continue;
        rc_ref_list a = list_overflow_checks(differ, 0, states.at[0]),
                    b = list_overflow_checks(differ, 1, states.at[1]);
        for (size_t j = 0; a.count != b.count && j < a.count && j < b.count && !reads.count; j++)
            add_differing_reads(differ, (rc_pair){{a.items[j], b.items[j]}}, &reads);
        free(a.items);
        free(b.items);
        break;
    }
    size_t kept = 0;
    for (size_t i = 0; i < differ->mismatches.count; i++)
        if (!reads.count || differ->mismatches.items[i].step < step)
            differ->mismatches.items[kept++] = differ->mismatches.items[i];
    differ->mismatches.count = kept;
    for (size_t i = 0; i < reads.count; i++)
        RC_PUSH(&differ->mismatches, (rc_mismatch){reads.items[i], step, false});
    free(reads.items);
}

static rc_ref first_reader(rc_run *run, rc_ref read)
{
    const rc_event *event = rc_run_follow(run, &read).event;
    rc_operand sought = event->operands[read.operand];
    uint64_t first, end;
    rc_run_step_events(run, read.process, event->step, &first, &end);
    first = read.event > first + SEARCHED_EVENTS ? read.event - SEARCHED_EVENTS : first;
    if (sought.writer_count && sought.writers[sought.writer_count - 1].process == read.process &&
        sought.writers[sought.writer_count - 1].event >= first)
        first = sought.writers[sought.writer_count - 1].event + 1;
    for (uint64_t i = first; i < read.event && sought.sight == RC_SEEN && sought.buffer; i++) {
        rc_node node = rc_run_node(run, read.process, i);
        for (uint32_t j = 0; node.site->kind == RC_KERNEL && j < node.site->read_count; j++) {
            const rc_operand *operand = &node.event->operands[j];
            if (operand->buffer == sought.buffer && operand->sight == RC_SEEN &&
                operand->digest == sought.digest)
                return (rc_ref){i, read.process, j};
        }
        rc_run_trim(run);
    }
    return read;
}

void rc_refine_first_readers(const rc_differ *differ, rc_candidates *candidates)
{
    enum {
        REFINED = 128 /* more than a report lists */
    };
    for (size_t i = 0; i < candidates->count && i < REFINED; i++) {
        rc_candidate *candidate = &candidates->items[i];
        if (candidate->relation != RC_DIFFERENT_READ)
            continue;
        rc_pair first;
        uint64_t keys[2], sooner = 0;
        RC_EACH_SIDE (side) {
            first.at[side] = first_reader(differ->runs[side], candidate->named.at[side]);
            keys[side] =
                rc_site_key(rc_differ_node(differ, side, &first.at[side]).site) + first.at[side].operand;
            sooner += candidate->named.at[side].event - first.at[side].event;
        }
        if (keys[0] != keys[1] || first.at[0].event == candidate->named.at[0].event ||
            first.at[1].event == candidate->named.at[1].event)
            continue;
        candidate->named = first;
        candidate->order[candidate->order[1] != UINT64_MAX] -= sooner;
    }
    RC_SORT(candidates, rc_candidate_order);
}

static bool differs_at(const rc_node nodes[2], uint32_t slot)
{
    const rc_operand *a = &nodes[0].event->operands[slot], *b = &nodes[1].event->operands[slot];
    return a->sight != RC_IGNORED && (a->sight != RC_SEEN || b->sight != RC_SEEN || a->digest != b->digest);
}

/* Follows the difference forward for as long as both runs run the same kernels. */
bool rc_refine_is_unused(const rc_differ *differ, const rc_candidate *candidate)
{
    const rc_ref *from = candidate->named.at;
    rc_map carriers = {0}, read = {0}; /* events of A whose results differ, and those that were read since */
    bool is_cut_off = false, escapes = false;
    rc_map_add(&carriers, from[0].event);
    for (uint64_t ahead = 1; ahead < SEARCHED_EVENTS && !escapes && read.count < carriers.count + !is_cut_off;
         ahead++) {
        rc_node nodes[2];
        RC_EACH_SIDE (side)
            escapes |=
                from[side].event + ahead >= rc_run_process(differ->runs[side], from[side].process)->events;
        if (escapes)
            break;
        RC_EACH_SIDE (side)
            nodes[side] = rc_run_node(differ->runs[side], from[side].process, from[side].event + ahead);
        const rc_site *site = nodes[0].site;
        escapes = rc_site_key(site) != rc_site_key(nodes[1].site) ||
                  site->slot_count != nodes[1].site->slot_count || site->phase == RC_PHASE_BACKWARD ||
                  site->kind == RC_STATE;
        bool inherits = false, passes_on = site->kind != RC_KERNEL;
        for (uint32_t i = 0; !escapes && i < site->slot_count; i++) {
            const rc_operand *operand = &nodes[0].event->operands[i];
            passes_on |= i >= site->read_count && differs_at(nodes, i);
            for (uint32_t j = 0; j < operand->writer_count; j++) {
                if (!rc_map_find(&carriers, operand->writers[j].event))
                    continue;
                rc_map_add(&read, operand->writers[j].event);
                *(differs_at(nodes, i) ? &inherits : &is_cut_off) = true;
            }
        }
        is_cut_off |= inherits && !passes_on;
        if (inherits && passes_on)
            rc_map_add(&carriers, nodes[0].index);
        rc_differ_trim(differ);
    }
    bool is_unused = is_cut_off && read.count == carriers.count;
    rc_map_clear(&carriers);
    rc_map_clear(&read);
    return is_unused;
}
