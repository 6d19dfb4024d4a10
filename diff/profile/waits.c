/* Outcomes are cheap to read, and are kept at every level, so they count the read-backs of many more steps
 * than the sample has. The sample adds what is no outcome: read-backs inside an optimizer, copies to the
 * host, and operators whose result has a size that only the device knows. */
#include "diff/frameworks/operators.h"
#include "diff/profile/run_profile.h"
#include "store/bundles.h"
#include "trace/hash.h"

enum {
    OUTCOME_BUDGET = 1 << 19, /* the first ones stand for the rest, so that `show` is quick on a long run */
    WAIT_LIMIT = 1 << 10      /* places that are counted, which bounds the memory and the report */
};

static bool reads_device(const rc_site *site)
{
    for (uint32_t i = 0; i < site->read_count; i++)
        if (site->slots[i].device != RC_HOST)
            return true;
    /* A copy from a device may have been digested where it arrived. */
    return site->kind == RC_READBACK && site->flags & RC_OPERATOR_LAUNCH;
}

static bool is_waiting_kernel(const rc_site *site)
{
    if (!reads_device(site))
        return false;
    /* A copy that does not wait leaves its digest to whoever reads it. */
    for (uint32_t i = site->read_count; i < site->slot_count; i++)
        if (site->slots[i].device == RC_HOST && site->slots[i].span && site->read_count == 1 &&
            !(site->slots[i].flags & (RC_TENSOR_DEFERRED | RC_TENSOR_WORKSPACE | RC_TENSOR_SECONDARY)))
            return true;
    return rc_operator_counts_results(site);
}

static uint64_t place_of(const rc_site *site)
{
    uint64_t key = rc_site_key(site);
    for (uint32_t i = 0; i < site->line_count; i++)
        key = rc_hash_mix(key, site->lines[i].number);
    return key;
}

static void count(rc_wait_finder *finder, const rc_site *site, uint64_t step, uint64_t times,
                  rc_run_profile *profile)
{
    /* Data loaders' indices and optimizers' counters stay on the host, even in a run on a GPU. */
    if ((site->phase == RC_PHASE_DATA || site->phase == RC_PHASE_OPTIMIZER) && !reads_device(site))
        return;
    uint64_t place = place_of(site);
    if (!rc_map_find(&finder->by_place, place) && profile->waits.count < WAIT_LIMIT) {
        RC_PUSH(&profile->waits, (rc_wait){.site = site});
        *rc_map_at(&finder->by_place, place) = profile->waits.count;
    }
    uint64_t index = rc_map_get(&finder->by_place, place);
    if (index <= finder->outcomes)
        return;
    rc_wait *wait = &profile->waits.items[index - 1];
    wait->busy_steps += !wait->busy_steps || wait->last_step != step;
    wait->count += times;
    wait->last_step = step;
    wait->on_device |= reads_device(site);
}

void rc_wait_finder_begin(rc_wait_finder *finder, rc_run *run, uint32_t process, rc_run_profile *profile)
{
    const rc_process *manifest = rc_run_process(run, process);
    uint64_t first_step = rc_run_part_of(run, process)->first_step, end = UINT64_MAX, steps = manifest->steps;
    if (manifest->outcomes > OUTCOME_BUDGET) {
        /* What a run leaves at its end is out of the order of steps. */
        rc_outcome beyond = rc_run_outcome(run, process, OUTCOME_BUDGET);
        end = beyond.flags & RC_OUTCOME_FINAL ? end : beyond.step > first_step ? beyond.step : first_step + 1;
        steps = end - first_step < steps ? end - first_step : steps;
    }
    for (uint64_t i = 0; i < manifest->outcomes && i < OUTCOME_BUDGET && !rc_run_is_damaged(run); i++) {
        rc_outcome outcome = rc_run_outcome(run, process, i);
        if (!(outcome.flags & (RC_OUTCOME_FINAL | RC_OUTCOME_ADDED)) && outcome.step < end)
            count(finder, rc_run_site(run, outcome.site), outcome.step, outcome.count, profile);
        rc_run_trim(run);
    }
    finder->outcomes = profile->waits.count;
    for (size_t i = 0; i < finder->outcomes; i++)
        profile->waits.items[i].steps = steps ? steps : 1;
}

void rc_wait_finder_add(rc_wait_finder *finder, rc_node node, rc_run_profile *profile)
{
    if (node.site->kind == RC_READBACK || (node.site->kind == RC_KERNEL && is_waiting_kernel(node.site)))
        count(finder, node.site, node.event->step, 1, profile);
}

static int most_frequent_first(const void *left, const void *right)
{
    const rc_wait *a = left, *b = right;
    int order = RC_ORDER(b->on_device, a->on_device);
    order =
        order ? order
              : RC_ORDER((double)b->busy_steps / (double)b->steps, (double)a->busy_steps / (double)a->steps);
    order =
        order ? order : RC_ORDER((double)b->count / (double)b->steps, (double)a->count / (double)a->steps);
    order = order ? order : RC_ORDER(a->last_step, b->last_step);
    return order ? order : RC_ORDER(place_of(a->site), place_of(b->site));
}

void rc_wait_finder_end(rc_wait_finder *finder, rc_run_profile *profile)
{
    for (size_t i = finder->outcomes; i < profile->waits.count; i++)
        profile->waits.items[i].steps = profile->steps ? profile->steps : 1;
    RC_SORT(&profile->waits, most_frequent_first);
    rc_map_clear(&finder->by_place);
}
