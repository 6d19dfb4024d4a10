/* The rule for a random draw from generators in different states. It compares the two chains of states that
 * led there, and names where they part: an extra draw, or a jump where one was seeded or restored. */
#include "diff/causes/causes.h"

enum {
    SEARCHED_EVENTS = 1 << 18 /* before the origin, so that a long run is not searched to its start */
};

/* Draws from one generator, the latest first: that is the one that differs. */
typedef struct chain {
    RC_ARRAY(rc_node) draws;
    rc_map by_before; /* 1 + the index of the latest draw that began in each state */
} chain;

static chain read_chain(const rc_case *facts, int side)
{
    chain found = {0};
    rc_node origin = facts->nodes[side];
    uint64_t first = origin.index > SEARCHED_EVENTS ? origin.index - SEARCHED_EVENTS : 0;
    for (uint64_t i = origin.index + 1; i-- > first;) {
        rc_node node = rc_run_node(facts->differ->runs[side], origin.process, i);
        if (!node.event->drew || node.event->draw.seed != origin.event->draw.seed)
            continue;
        RC_PUSH(&found.draws, node);
        uint64_t *latest = rc_map_at(&found.by_before, node.event->draw.before);
        *latest = *latest ? *latest : found.draws.count;
    }
    return found;
}

static void explain_extra_draw(rc_case *facts, int side, const rc_node *extra, size_t count)
{
    RC_EVIDENCE(facts, "%s made %s that %s did not, starting with %s%s.", facts->names[side],
                rc_words_count(count, "random draw").text, facts->names[!side], extra->site->name,
                rc_describe_at(extra->site).text);
    const rc_line *library = rc_site_line(extra->site, RC_LINE_LIBRARY);
    if (library)
        RC_EVIDENCE(facts, "That draw is made in %s, at %s:%" PRIu32 ".", library->function,
                    rc_describe_file(library->file), library->number);
    facts->remedy = RC_REMEDY_ISOLATE_EXTRA_DRAW;
    rc_case_set_clue(facts, extra->site, "draw");
}

/* Whether draw `i` began where the one before it ended. */
static bool is_continuous(const chain *of, size_t i)
{
    return i + 1 >= of->draws.count ||
           of->draws.items[i].event->draw.before == of->draws.items[i + 1].event->draw.after;
}

static bool explain_jump(rc_case *facts, const chain chains[2], const size_t shared[2])
{
    RC_EACH_SIDE (side) {
        for (size_t i = shared[side]; i--;) {
            if (is_continuous(&chains[side], i))
                continue;
            const rc_site *next = chains[side].draws.items[i].site;
            RC_EVIDENCE(
                facts,
                "In %s the generator was seeded or restored before %s%s, to another state than %s had.",
                facts->names[side], next->name, rc_describe_at(next).text, facts->names[!side]);
            facts->remedy = RC_REMEDY_SEED_AT_SAME_POINTS;
            rc_case_set_clue(facts, next, "draw");
            return true;
        }
    }
    return false;
}

/* `shared` are the latest draws that began in the same state. */
static void explain_outside_mismatch(rc_case *facts, const chain chains[2], const size_t shared[2])
{
    const rc_node *draws[2] = {&chains[0].draws.items[shared[0]], &chains[1].draws.items[shared[1]]};
    bool alike = draws[0]->event->draw.after == draws[1]->event->draw.after;
    int more = shared[1] > shared[0];
    /* A draw that both made from the same state, and that ended alike, is not where they part. */
    if (alike && shared[!more] && explain_jump(facts, chains, shared))
        return;
    bool continuous = true;
    for (size_t i = 0; i < shared[more]; i++)
        continuous &= is_continuous(&chains[more], i);
    if (!shared[!more] && !continuous && explain_jump(facts, chains, shared))
        return;
    if (shared[0] != shared[1]) {
        explain_extra_draw(facts, more, draws[more], shared[more] - shared[!more]);
        return;
    }
    RC_EVIDENCE(facts, "The generators part at %s%s, which draws another amount in each run.",
                draws[0]->site->name, rc_describe_at(draws[0]->site).text);
    facts->remedy = RC_REMEDY_ISOLATE_UNEVEN_DRAW;
    rc_case_set_clue(facts, draws[0]->site, "draw");
}

/* The draws that began in the same state with the fewest draws after them. */
static bool find_shared(const chain chains[2], size_t shared[2])
{
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < chains[0].draws.count && i < fewest; i++) {
        size_t j = rc_map_get(&chains[1].by_before, chains[0].draws.items[i].event->draw.before);
        if (j && i + j - 1 < fewest) {
            fewest = i + j - 1;
            shared[0] = i;
            shared[1] = j - 1;
        }
    }
    return fewest != SIZE_MAX;
}

bool rc_rule_generator(rc_case *facts)
{
    const rc_event *a = facts->nodes[0].event, *b = facts->nodes[1].event;
    if (!a->drew || !b->drew || a->draw.before == b->draw.before)
        return false;
    if (a->draw.seed != b->draw.seed) {
        RC_EVIDENCE(facts, "Its generator has the seed %" PRIu64 " in %s and %" PRIu64 " in %s.",
                    a->draw.seed, facts->names[0], b->draw.seed, facts->names[1]);
        RC_EACH_SIDE (side)
            if (rc_process_is_loader(rc_run_process(facts->differ->runs[side], facts->nodes[side].process)))
                facts->remedy = RC_REMEDY_SEED_WORKERS;
        return true;
    }
    RC_EVIDENCE(facts, "Its generator has the same seed in both runs, but is in another state.");
    chain chains[2] = {read_chain(facts, 0), read_chain(facts, 1)};
    size_t shared[2] = {0, 0};
    if (chains[0].draws.count && chains[1].draws.count && find_shared(chains, shared))
        explain_outside_mismatch(facts, chains, shared);
    else
        facts->remedy = RC_REMEDY_DRAW_ALIKE;
    RC_EACH_SIDE (side) {
        free(chains[side].draws.items);
        rc_map_clear(&chains[side].by_before);
    }
    return true;
}
