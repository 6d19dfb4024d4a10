#include "diff/causes/seeding.h"

#include "diff/causes/history.h"

static uint64_t count_earlier(rc_actions at)
{
    uint64_t count = 0;
    while (rc_actions_previous(&at))
        count++;
    return count;
}

bool rc_seeding_is_inherited(rc_case *facts, int side, const char *generator)
{
    rc_run *run = facts->differ->runs[side];
    uint32_t process = facts->nodes[side].process;
    bool follows_training = rc_run_first_event(run, process);
    if (!follows_training &&
        !(rc_run_part_of(run, process)->in_process && !rc_run_process(run, process)->forked))
        return false;
    RC_EVIDENCE(facts, "Nothing in %s has seeded %s by then, so it goes on from the state that %s left.",
                facts->names[side], generator,
                follows_training ? "the earlier trainings" : "earlier code in the process");
    return true;
}

rc_seeding rc_seeding_compare(rc_case *facts, const rc_actions seeds[2], const char *generator,
                              rc_remedy seed)
{
    const rc_site *a = seeds[0].site, *b = seeds[1].site;
    bool inherits = false;
    RC_EACH_SIDE (side)
        inherits |= !seeds[side].site && rc_seeding_is_inherited(facts, side, generator);
    if (inherits)
        return (rc_seeding){true, RC_REMEDY_SEED_EACH_TRAINING, a ? a : b};
    if (!a || !b) {
        RC_EVIDENCE(facts, "No recorded call gave %s its seed%s%s.", generator, a || b ? " in " : "",
                    a || b ? facts->names[a != NULL] : "");
        return (rc_seeding){true, seed, a ? a : b};
    }
    uint64_t earlier[2] = {count_earlier(seeds[0]), count_earlier(seeds[1])};
    bool is_one_call = a->line_key == b->line_key && seeds[0].action.step == seeds[1].action.step;
    if (earlier[0] != earlier[1] && !(is_one_call && seeds[0].action.value != seeds[1].action.value)) {
        int side = seeds[0].action.step != seeds[1].action.step ? seeds[1].action.step > seeds[0].action.step
                                                                : earlier[1] > earlier[0];
        RC_EVIDENCE(facts,
                    "%s seeds it again in step %" PRIu64 "%s. %s last seeded it in step %" PRIu64 "%s.",
                    facts->names[side], seeds[side].action.step, rc_case_describe_call(seeds[side].site).text,
                    facts->names[!side], seeds[!side].action.step, rc_describe_at(seeds[!side].site).text);
        return (rc_seeding){true, RC_REMEDY_DO_NOT_SEED_AGAIN, seeds[side].site};
    }
    if (is_one_call && seeds[0].action.value == seeds[1].action.value)
        return (rc_seeding){0};
    RC_EACH_SIDE (side)
        RC_EVIDENCE(facts, "%s seeds it with %" PRIu64 " in step %" PRIu64 "%s.", facts->names[side],
                    seeds[side].action.value, seeds[side].action.step,
                    rc_case_describe_call(seeds[side].site).text);
    if (seeds[0].action.value == seeds[1].action.value)
        return (rc_seeding){true, RC_REMEDY_SEED_AT_SAME_POINTS, b};
    const rc_line *library = rc_site_line(b, RC_LINE_LIBRARY);
    return (rc_seeding){true, library && !rc_pytorch_owns_line(library) ? RC_REMEDY_SAME_SEED : seed, b};
}
