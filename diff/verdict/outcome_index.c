#include "diff/verdict/outcome_index.h"

#include "diff/verdict/equal_prefix.h"
#include "store/bundles.h"
#include "trace/hash.h"

enum {
    STRETCH = 4096,      /* samples a hash: fewer make more hashes, and all are held if it differs */
    SPARE_STRETCHES = 64 /* that one pass may hold, beyond one for each place */
};

typedef struct stretch {
    uint64_t digests; /* rolled up */
    uint64_t count, firm_count;
} stretch;

/* What one run has at one place. */
typedef struct trail {
    uint64_t count, visited;
    uint64_t steps; /* of its samples, rolled up */
    RC_ARRAY(stretch) stretches;
    uint32_t process, thread;
    bool unordered;
} trail;

typedef struct place {
    trail trails[2];
    uint64_t key;
    uint32_t flags; /* of any of its samples */
    bool is_irregular, is_wanted;
    size_t first_stretch, next_stretch; /* those that the last pass read, the second excluded */
    size_t reach;                       /* how many more than one the next pass should read */
    size_t conflicts;
} place;

struct rc_outcome_index {
    rc_differ *differ;
    RC_ARRAY(place) list;
    rc_map index;     /* by key, 1 + the position in `list` */
    rc_map agreed[2]; /* by process, how many outcomes need no reading */
    rc_samples *samples, *weights;
};

typedef void sample_visitor(rc_outcome_index *places, int side, const rc_sample *sample);

typedef struct visitor {
    rc_outcome_index *places;
    int side;
    uint32_t process;
    uint64_t rank;
    sample_visitor *visit;
} visitor;

static void visit_outcome(void *context, const rc_outcome *outcome)
{
    const visitor *at = context;
    rc_sample sample = {.key = rc_hash_mix(outcome->key, at->rank << 1 | (outcome->flags & RC_OUTCOME_FINAL)),
                        .digest = outcome->digest,
                        .step = outcome->step,
                        .at = {outcome->event, at->process, (uint32_t)outcome->operand},
                        .thread = (uint32_t)outcome->thread,
                        .flags = (uint32_t)outcome->flags,
                        .rank = at->rank,
                        .count = outcome->count,
                        .firm_count = rc_outcome_firm_count(outcome),
                        .writer = outcome->writer,
                        .source = outcome->source,
                        .firm = rc_outcome_firm(outcome),
                        .value = outcome->value};
    if (sample.step >= at->places->differ->finding->first_step)
        at->visit(at->places, at->side, &sample);
}

static void visit_outcomes(rc_outcome_index *places, sample_visitor *visit)
{
    const rc_differ *differ = places->differ;
    RC_EACH_SIDE (side) {
        rc_run *run = differ->runs[side];
        for (uint32_t process = 0; process < rc_run_process_count(run); process++) {
            const rc_process *manifest = rc_run_process(run, process);
            visitor at = {places, side, process, rc_process_rank(manifest), visit};
            rc_outcome_view view = {rc_map_get(&places->agreed[side], process), differ->window,
                                    rc_process_pairs_lone_steps(differ, side, process), differ->as_format_1};
            if (!rc_process_is_loader(manifest))
                rc_bundles_read(run, process, &view, visit_outcome, &at);
        }
    }
}

static bool is_last_weight(const rc_sample *sample)
{
    return sample->flags & RC_OUTCOME_LAST && sample->flags & RC_OUTCOME_WEIGHT;
}

/* A kernel's write that is an outcome, in a step where one run has no kernels. */
static bool is_outside_window(const rc_differ *differ, const rc_sample *sample)
{
    return (sample->flags & (RC_OUTCOME_FINAL | RC_OUTCOME_LAST)) == RC_OUTCOME_FINAL &&
           !rc_window_holds(differ->window, sample->step);
}

static bool belongs_to_a_place(const rc_differ *differ, const rc_sample *sample)
{
    return !(sample->flags & RC_OUTCOME_UNSEEN) && !is_last_weight(sample) &&
           !is_outside_window(differ, sample);
}

static void take_apart(rc_outcome_index *places, int side, const rc_sample *sample)
{
    rc_differ *differ = places->differ;
    bool is_unreported = (sample->flags & (RC_OUTCOME_WEIGHT | RC_OUTCOME_STEPPED)) == RC_OUTCOME_WEIGHT;
    if (is_outside_window(differ, sample) && is_unreported)
        rc_ledger_open(rc_differ_ledger(differ), RC_WEIGHTS, "Record both at level kernel.",
                       "A weight that no optimizer reports was last updated in a step without kernels.");
    else if (is_outside_window(differ, sample))
        rc_ledger_excuse(rc_differ_ledger(differ), "%s, which only level kernel has.",
                         sample->flags & RC_OUTCOME_STEPPED
                             ? "a change to a tensor after its optimizer's last step"
                             : "some results that were left unread");
    else if (sample->flags & RC_OUTCOME_UNSEEN)
        rc_ledger_open(rc_differ_ledger(differ), rc_topic_of(sample->flags),
                       "Keep it in a plain tensor, on the CPU or CUDA.",
                       "A result of %s could not be digested.", rc_differ_name(differ, side));
    else
        RC_PUSH(&places->weights[side], *sample);
}

static place *find_place(const rc_outcome_index *places, uint64_t key)
{
    uint64_t index = rc_map_get(&places->index, key);
    return index ? &places->list.items[index - 1] : NULL;
}

static void roll_up(rc_outcome_index *places, int side, const rc_sample *sample)
{
    if (!belongs_to_a_place(places->differ, sample)) {
        take_apart(places, side, sample);
        return;
    }
    uint64_t *index = rc_map_at(&places->index, sample->key);
    if (!*index) {
        RC_PUSH(&places->list, (place){.key = sample->key});
        *index = places->list.count;
    }
    place *at = &places->list.items[*index - 1];
    trail *own = &at->trails[side];
    own->unordered |= own->count && (own->process != sample->at.process || own->thread != sample->thread);
    own->process = sample->at.process;
    own->thread = sample->thread;
    own->steps = rc_hash_mix(own->steps, sample->step);
    if (own->count++ % STRETCH == 0)
        RC_PUSH(&own->stretches, (stretch){0});
    stretch *last = &own->stretches.items[own->stretches.count - 1];
    last->digests = rc_hash_mix(last->digests, sample->digest);
    last->count += sample->count;
    last->firm_count += sample->firm_count;
    at->flags |= sample->flags;
}

static void forget_survey(rc_outcome_index *places)
{
    for (size_t i = 0; i < places->list.count; i++)
        RC_EACH_SIDE (side)
            free(places->list.items[i].trails[side].stretches.items);
    places->list.count = 0;
    rc_map_clear(&places->index);
    RC_EACH_SIDE (side) {
        rc_map_clear(&places->agreed[side]);
        places->weights[side].count = 0;
    }
}

void rc_outcome_index_free(rc_outcome_index *places)
{
    forget_survey(places);
    free(places->list.items);
    free(places);
}

/* Moves on to a stretch that differs, in trails of one length. False if none is left. */
static bool find_stretch(place *at)
{
    const trail *a = &at->trails[0], *b = &at->trails[1];
    while (at->next_stretch < a->stretches.count &&
           a->stretches.items[at->next_stretch].digests == b->stretches.items[at->next_stretch].digests)
        at->next_stretch++;
    return at->next_stretch < a->stretches.count;
}

static bool is_irregular(place *at)
{
    const trail *a = &at->trails[0], *b = &at->trails[1];
    return a->count != b->count || (find_stretch(at) && (at->flags & RC_OUTCOME_FINAL || a->unordered ||
                                                         b->unordered || a->steps != b->steps));
}

/* Returns how many of the outcomes that it passes over count as compared. */
static uint64_t pass_over_agreed(rc_outcome_index *places)
{
    uint64_t tally = 0;
    for (size_t i = 0; i < places->differ->process_pairs.count; i++) {
        const rc_process_pair *process_pair = &places->differ->process_pairs.items[i];
        rc_equal_prefix agreed = rc_equal_prefix_find(places->differ, process_pair, RC_OUTCOMES);
        tally += agreed.tally;
        RC_EACH_SIDE (side)
            if (agreed.count)
                *rc_map_at(&places->agreed[side], process_pair->process[side]) = agreed.count;
    }
    return tally;
}

static void count_equal_stretches(const place *at, rc_matches *tally)
{
    for (size_t i = 0; i < at->trails[0].stretches.count; i++) {
        const stretch *own = &at->trails[0].stretches.items[i];
        if (own->digests == at->trails[1].stretches.items[i].digests)
            rc_matches_add(tally, &(rc_sample){.key = at->key,
                                               .flags = at->flags,
                                               .count = own->count,
                                               .firm_count = own->firm_count});
    }
}

rc_outcome_index *rc_outcome_index_new(rc_differ *differ, rc_matches *tally, rc_samples weights[2])
{
    rc_outcome_index *places = rc_memory_new(1, sizeof *places);
    places->differ = differ;
    places->weights = weights;
    uint64_t passed_over = pass_over_agreed(places);
    visit_outcomes(places, roll_up);
    /* What to say of an irregular read-back, or of one with timings, depends on all its samples. */
    bool needs_all = false;
    for (size_t i = 0; i < places->list.count; i++) {
        place *at = &places->list.items[i];
        needs_all |= !(at->flags & RC_OUTCOME_FINAL) &&
                     (is_irregular(at) || (at->flags & RC_OUTCOME_LOOSE && find_stretch(at)));
    }
    if (needs_all && places->agreed[0].count) {
        passed_over = 0;
        forget_survey(places);
        visit_outcomes(places, roll_up);
    }
    tally->firm += passed_over;
    for (size_t i = 0; i < places->list.count; i++) {
        place *at = &places->list.items[i];
        if (!(at->is_irregular = is_irregular(at)))
            count_equal_stretches(at, tally);
    }
    return places;
}

static void keep_if_wanted(rc_outcome_index *places, int side, const rc_sample *sample)
{
    place *at = belongs_to_a_place(places->differ, sample) ? find_place(places, sample->key) : NULL;
    if (!at || !at->is_wanted)
        return;
    uint64_t index = at->trails[side].visited++ / STRETCH;
    if (at->is_irregular ||
        (at->first_stretch <= index && index < at->next_stretch && index < at->trails[0].stretches.count &&
         at->trails[0].stretches.items[index].digests != at->trails[1].stretches.items[index].digests))
        RC_PUSH(&places->samples[side], *sample);
}

static bool read_wanted(rc_outcome_index *places, rc_samples samples[2])
{
    bool any = false;
    for (size_t i = 0; i < places->list.count; i++)
        any |= places->list.items[i].is_wanted;
    places->samples = samples;
    if (any)
        visit_outcomes(places, keep_if_wanted);
    return any && !rc_differ_is_damaged(places->differ);
}

void rc_outcome_index_read_irregular(rc_outcome_index *places, rc_samples samples[2])
{
    for (size_t i = 0; i < places->list.count; i++)
        places->list.items[i].is_wanted = places->list.items[i].is_irregular;
    read_wanted(places, samples);
}

/* Each pass reads all the outcomes, and a logged timing differs in every stretch without ever counting. So a
 * place gets twice as many stretches after each pass that counted no conflict there. */
static void take_stretches(place *at, size_t *spare)
{
    size_t further = at->reach < *spare ? at->reach : *spare;
    *spare -= further;
    at->first_stretch = at->next_stretch;
    at->next_stretch += 1 + further;
    at->reach = 2 * further + 1;
}

bool rc_outcome_index_read_stretches(rc_outcome_index *places, rc_samples samples[2])
{
    size_t enough = places->differ->exhaustive ? RC_SERIES_CONFLICT_LIMIT : 1, spare = SPARE_STRETCHES;
    for (size_t i = 0; i < places->list.count; i++) {
        place *at = &places->list.items[i];
        at->is_wanted = !at->is_irregular && at->conflicts < enough && find_stretch(at);
        if (at->is_wanted)
            take_stretches(at, &spare);
        at->trails[0].visited = at->trails[1].visited = 0;
    }
    return read_wanted(places, samples);
}

void rc_outcome_index_count_conflict(rc_outcome_index *places, uint64_t key)
{
    place *at = find_place(places, key);
    if (at) {
        at->conflicts++;
        at->reach = 0;
    }
}
