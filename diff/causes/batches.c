/* Rules for runs that have the same values at other times, or batches of other shapes. */
#include "diff/causes/choosers.h"
#include "diff/causes/history.h"
#include "diff/frameworks/operators.h"
#include "diff/walk/inputs.h"
#include "trace/hash.h"

enum {
    SEARCHED_EVENTS = 1 << 19, /* at the start of a process, and to each side of the origin */
    LEAST_BYTES = 16           /* shorter values recur by chance */
};

#define NEVER UINT64_MAX

/* The values that pass one operand of one operator, on one line and in one module. */
typedef struct stream {
    uint64_t key;
    const char *operand;
    uint64_t searched; /* events */
    uint64_t sum;      /* of all that was seen */
    uint64_t found;    /* the first step in which it has the other run's value */
    bool is_whole;
} stream;

static uint64_t stream_key(const rc_site *site)
{
    return rc_hash_mix_string(rc_site_key(site), site->module);
}

static void scan(rc_case *facts, int side, uint32_t process, stream *own, uint64_t sought)
{
    uint64_t events = rc_run_process(facts->differ->runs[side], process)->events,
             moment = process == facts->nodes[side].process ? facts->nodes[side].index : 0;
    own->is_whole &= moment <= 2 * (uint64_t)SEARCHED_EVENTS && events <= moment + SEARCHED_EVENTS;
    own->searched += events;
    for (uint64_t i = 0; i < events && i < moment + SEARCHED_EVENTS; i++, rc_case_trim(facts)) {
        i = i == SEARCHED_EVENTS && moment > 2 * i ? moment - SEARCHED_EVENTS : i;
        rc_node node = rc_run_node(facts->differ->runs[side], process, i);
        for (uint32_t j = 0; j < node.site->read_count && (j || stream_key(node.site) == own->key); j++) {
            const rc_operand *operand = &node.event->operands[j];
            if (operand->sight != RC_SEEN || strcmp(node.site->slots[j].name, own->operand) != 0)
                continue;
            own->sum += rc_hash_mix(0, operand->digest);
            own->found = operand->digest == sought && own->found == NEVER ? node.event->step : own->found;
        }
    }
}

/* Which worker makes a batch is a matter of chance, so all those of a rank are taken together. */
static bool read_streams(rc_case *facts, stream streams[2])
{
    uint64_t digests[2] = {rc_case_operand(facts, 0)->digest, rc_case_operand(facts, 1)->digest};
    if (rc_case_operand(facts, 0)->sight != RC_SEEN || rc_case_operand(facts, 1)->sight != RC_SEEN ||
        digests[0] == digests[1])
        return false;
    RC_EACH_SIDE (side) {
        rc_run *run = facts->differ->runs[side];
        const rc_process *own = rc_run_process(run, facts->nodes[side].process);
        stream *found = &streams[side];
        *found = (stream){.key = stream_key(facts->nodes[side].site),
                          .operand = rc_case_slot(facts, side)->name,
                          .found = NEVER,
                          .is_whole = true};
        for (uint32_t i = 0; i < rc_run_process_count(run); i++) {
            const rc_process *process = rc_run_process(run, i);
            if (process != own && !(rc_process_is_loader(own) && rc_process_is_loader(process) &&
                                    rc_process_rank(process) == rc_process_rank(own)))
                continue;
            if (found->searched < 2 * (uint64_t)SEARCHED_EVENTS)
                scan(facts, side, i, found, digests[!side]);
            else
                found->is_whole = false;
        }
    }
    return true;
}

/* A worker counts no steps. */
static void state_other_time(rc_case *facts, int side, const stream streams[2])
{
    uint64_t step = streams[!side].found;
    RC_EVIDENCE(facts, "What %s has here, %s has %s.", facts->names[side], facts->names[!side],
                rc_case_is_in_worker(facts)
                    ? "at another time"
                    : rc_words_format("%sin step %" PRIu64,
                                      step == facts->origin->step ? "at another point " : "", step)
                          .text);
}

bool rc_rule_data_position(rc_case *facts)
{
    int side = facts->resume.side;
    stream streams[2];
    if (!facts->resume.exists)
        return false;
    bool are_imported = rc_case_writer(facts, 0, RC_IMPORT).site &&
                        rc_case_writer(facts, 1, RC_IMPORT).site &&
                        rc_case_writer(facts, !side, RC_IMPORT).event->step >= facts->resume.step,
         is_sliced = rc_case_operand(facts, 0)->offset != rc_case_operand(facts, 1)->offset,
         is_loaded = facts->nodes[side].site->phase == RC_PHASE_DATA;
    const rc_site *writer = rc_case_writer(facts, side, RC_KIND_COUNT).site;
    if (!are_imported && !is_sliced && !is_loaded && !(writer && writer->phase == RC_PHASE_DATA))
        return false;
    bool recurs = rc_case_slot(facts, side)->span >= LEAST_BYTES && read_streams(facts, streams) &&
                  streams[!side].found != NEVER;
    rc_case_state_resume(facts);
    RC_EVIDENCE(facts, "It goes on with other data than %s.", facts->names[!side]);
    if (recurs)
        state_other_time(facts, side, streams);
    bool is_made_outside = are_imported && writer && !recurs && !is_loaded && writer->phase != RC_PHASE_DATA;
    if (is_made_outside) {
        RC_EVIDENCE(facts, "That comes from outside PyTorch%s.", rc_describe_at(writer).text);
        rc_case_set_clue(facts, writer, "imported");
    }
    facts->remedy = is_made_outside ? RC_REMEDY_RESTORE_OUTSIDE_STATE : RC_REMEDY_RESTORE_DATA_POSITION;
    rc_choosers_lost_in_resume(facts);
    return true;
}

bool rc_rule_values_in_other_order(rc_case *facts)
{
    stream streams[2];
    if (!read_streams(facts, streams) || streams[0].found == NEVER || streams[1].found == NEVER)
        return false;
    if (streams[0].is_whole && streams[1].is_whole && streams[0].sum == streams[1].sum) {
        RC_EVIDENCE(facts, "Over the whole run, both have the same %s here, in another order.",
                    rc_case_is_in_worker(facts) ? "data" : "values");
    } else if (rc_case_slot(facts, 0)->span < LEAST_BYTES) {
        return false;
    } else {
        RC_EVIDENCE(facts, "Each run has the other's value too, in another order.");
    }
    RC_EACH_SIDE (side)
        state_other_time(facts, side, streams);
    if (rc_case_writer(facts, 0, RC_KIND_COUNT).site)
        rc_case_set_clue(facts, rc_case_writer(facts, 0, RC_KIND_COUNT).site, "written");
    facts->remedy = RC_REMEDY_FIX_ORDER;
    rc_choosers_of_order(facts);
    return true;
}

bool rc_rule_list_in_other_order(rc_case *facts)
{
    rc_pairs reads = {0};
    bool is_reordered = rc_inputs_pair(facts->differ, facts->candidate->named, &reads);
    free(reads.items);
    if (!is_reordered)
        return false;
    RC_EVIDENCE(facts, "Both runs give it the same tensors, in another order.");
    facts->remedy = RC_REMEDY_FIX_ORDER;
    rc_choosers_of_order(facts);
    return true;
}

bool rc_case_explain_shapes(rc_case *facts)
{
    const rc_slot *a = rc_case_slot(facts, 0), *b = rc_case_slot(facts, 1);
    uint32_t differing = 0, dimension = 0;
    for (uint32_t i = a->rank == b->rank ? a->rank : 0; i--;) {
        differing += a->sizes[i] != b->sizes[i];
        dimension = a->sizes[i] != b->sizes[i] ? i : dimension;
    }
    const rc_site *site = facts->nodes[0].site;
    if (differing != 1 || (a->flags | b->flags) & RC_TENSOR_PARAMETER || rc_pytorch_initialises(site) ||
        site->phase >= RC_PHASE_BACKWARD || !facts->origin->in_pytorch)
        return false;
    bool is_padded = dimension || strstr(site->name, "pad"),
         is_batched = !is_padded && (a->rank > 1 || site->phase == RC_PHASE_DATA);
    RC_EVIDENCE(facts, "Its dimension %" PRIu32 " is %" PRId64 " in %s and %" PRId64 " in %s%s.", dimension,
                a->sizes[dimension], facts->names[0], b->sizes[dimension], facts->names[1],
                is_padded    ? ", as with padding to another length"
                : is_batched ? ", as with another batch size, or a short last batch"
                             : "");
    facts->remedy = is_padded    ? RC_REMEDY_SAME_PADDING
                    : is_batched ? RC_REMEDY_SAME_BATCH_SIZE
                                 : RC_REMEDY_SAME_SIZE;
    return true;
}

bool rc_rule_region_shapes(rc_case *facts)
{
    const rc_site *a = facts->nodes[0].site, *b = facts->nodes[1].site;
    return rc_site_key(a) == rc_site_key(b) && !rc_operator_is_reduction(a) && rc_case_explain_shapes(facts);
}
