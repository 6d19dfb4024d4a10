#include "diff/places.h"

#include "diff/agreed.h"
#include "store/bundles.h"
#include "trace/hash.h"

enum {
    STRETCH = 4096,
    SPARE_STRETCHES = 64 /* that one pass may hold, beyond one for each place */
};

/* What one run has at one place. */
typedef struct trail {
    uint64_t count, visited;
    uint64_t steps;               /* of its samples, rolled up */
    RC_ARRAY(uint64_t) stretches; /* the digests of each, rolled up */
    uint32_t process, thread;
    bool unordered;
} trail;

typedef struct place {
    trail trails[2];
    uint64_t metrics, weights; /* how many of A's samples count towards each verdict */
    bool is_final, is_irregular, is_wanted;
    size_t first_stretch, next_stretch; /* those that the last pass read, the second excluded */
    size_t reach;                       /* how many more than one the next pass should read */
    size_t conflicts;
} place;

struct rc_places {
    rc_differ *differ;
    RC_ARRAY(place) list;
    rc_map index;     /* by key, 1 + the position in `list` */
    rc_map agreed[2]; /* by process, how many outcomes need no reading */
    rc_samples *samples;
};

typedef void sample_visitor(rc_places *places, int side, const rc_sample *sample);

typedef struct visitor {
    rc_places *places;
    int side;
    uint32_t process;
    uint64_t rank;
    sample_visitor *visit;
} visitor;

static void visit_outcome(void *context, const rc_outcome *outcome)
{
    const visitor *at = context;
    const rc_differ *differ = at->places->differ;
    rc_sample sample = {rc_hash_mix(outcome->key, at->rank << 1 | (outcome->flags & RC_OUTCOME_FINAL)),
                        outcome->digest,
                        rc_teams_step(differ, at->side, at->process, outcome->step),
                        {outcome->event, at->process, (uint32_t)outcome->operand},
                        (uint32_t)outcome->thread,
                        (uint32_t)outcome->flags};
    if (sample.step >= differ->finding->first_step)
        at->visit(at->places, at->side, &sample);
}

static void visit_outcomes(rc_places *places, sample_visitor *visit)
{
    RC_EACH_SIDE (side) {
        rc_run *run = places->differ->runs[side];
        for (uint32_t process = 0; process < rc_run_process_count(run); process++) {
            const rc_process *manifest = rc_run_process(run, process);
            visitor at = {places, side, process, rc_process_rank(manifest), visit};
            if (!rc_process_is_loader(manifest))
                rc_bundles_read(run, process, rc_map_get(&places->agreed[side], process),
                                places->differ->window, visit_outcome, &at);
        }
    }
}

static place *find_place(const rc_places *places, uint64_t key)
{
    uint64_t index = rc_map_get(&places->index, key);
    return index ? &places->list.items[index - 1] : NULL;
}

static void roll_up(rc_places *places, int side, const rc_sample *sample)
{
    if (sample->flags & RC_OUTCOME_UNSEEN) {
        rc_say(&places->differ->finding->doubts, "A result of %s could not be digested.",
               rc_differ_name(places->differ, side));
        rc_verdict_raise(rc_places_verdict(places->differ, sample->flags), RC_INCONCLUSIVE);
        return;
    }
    uint64_t *index = rc_map_at(&places->index, sample->key);
    if (!*index) {
        RC_PUSH(&places->list, (place){.is_final = sample->flags & RC_OUTCOME_FINAL});
        *index = places->list.count;
    }
    place *at = &places->list.items[*index - 1];
    trail *own = &at->trails[side];
    own->unordered |= own->count && (own->process != sample->at.process || own->thread != sample->thread);
    own->process = sample->at.process;
    own->thread = sample->thread;
    own->steps = rc_hash_mix(own->steps, sample->step);
    if (own->count++ % STRETCH == 0)
        RC_PUSH(&own->stretches, 0);
    uint64_t *stretch = &own->stretches.items[own->stretches.count - 1];
    *stretch = rc_hash_mix(*stretch, sample->digest);
    if (side == 0 && !(sample->flags & RC_OUTCOME_INCIDENTAL))
        ++*(sample->flags & RC_OUTCOME_WEIGHT ? &at->weights : &at->metrics);
}

static void forget_survey(rc_places *places)
{
    for (size_t i = 0; i < places->list.count; i++)
        RC_EACH_SIDE (side)
            free(places->list.items[i].trails[side].stretches.items);
    places->list.count = 0;
    rc_map_clear(&places->index);
    RC_EACH_SIDE (side)
        rc_map_clear(&places->agreed[side]);
}

void rc_places_free(rc_places *places)
{
    forget_survey(places);
    free(places->list.items);
    free(places);
}

void rc_places_count_compared(const rc_differ *differ, uint32_t flags, uint64_t count)
{
    if (!count || flags & RC_OUTCOME_INCIDENTAL)
        return;
    differ->finding->values_compared += count;
    rc_verdict_raise(rc_places_verdict(differ, flags), RC_IDENTICAL);
}

/* Moves on to a stretch that differs, in trails of one length. False if none is left. */
static bool find_stretch(place *at)
{
    const trail *a = &at->trails[0], *b = &at->trails[1];
    while (at->next_stretch < a->stretches.count &&
           a->stretches.items[at->next_stretch] == b->stretches.items[at->next_stretch])
        at->next_stretch++;
    return at->next_stretch < a->stretches.count;
}

static bool is_irregular(place *at)
{
    const trail *a = &at->trails[0], *b = &at->trails[1];
    return a->count != b->count ||
           (find_stretch(at) && (at->is_final || a->unordered || b->unordered || a->steps != b->steps));
}

/* Returns how many of the outcomes that it passes over count as compared. */
static uint64_t pass_over_agreed(rc_places *places)
{
    uint64_t tally = 0;
    for (size_t i = 0; i < places->differ->teams.count; i++) {
        const rc_team *team = &places->differ->teams.items[i];
        rc_agreed agreed = rc_agreed_marks(places->differ, team, RC_OUTCOMES);
        tally += agreed.tally;
        RC_EACH_SIDE (side)
            if (agreed.count)
                *rc_map_at(&places->agreed[side], team->process[side]) = agreed.count;
    }
    return tally;
}

rc_places *rc_places_survey(rc_differ *differ)
{
    rc_places *places = rc_memory_new(1, sizeof *places);
    places->differ = differ;
    uint64_t passed_over = pass_over_agreed(places);
    visit_outcomes(places, roll_up);
    /* What to say of an irregular read-back depends on all its samples. */
    bool needs_all = false;
    for (size_t i = 0; i < places->list.count; i++)
        needs_all |= !places->list.items[i].is_final && is_irregular(&places->list.items[i]);
    if (needs_all && places->agreed[0].count) {
        passed_over = 0;
        forget_survey(places);
        visit_outcomes(places, roll_up);
    }
    rc_places_count_compared(differ, 0, passed_over);
    for (size_t i = 0; i < places->list.count; i++) {
        place *at = &places->list.items[i];
        at->is_irregular = is_irregular(at);
        rc_places_count_compared(differ, 0, at->is_irregular ? 0 : at->metrics);
        rc_places_count_compared(differ, RC_OUTCOME_WEIGHT, at->is_irregular ? 0 : at->weights);
    }
    return places;
}

static void keep_if_wanted(rc_places *places, int side, const rc_sample *sample)
{
    place *at = sample->flags & RC_OUTCOME_UNSEEN ? NULL : find_place(places, sample->key);
    if (!at || !at->is_wanted)
        return;
    uint64_t stretch = at->trails[side].visited++ / STRETCH;
    if (at->is_irregular || (at->first_stretch <= stretch && stretch < at->next_stretch))
        RC_PUSH(&places->samples[side], *sample);
}

static bool read_wanted(rc_places *places, rc_samples samples[2])
{
    bool any = false;
    for (size_t i = 0; i < places->list.count; i++)
        any |= places->list.items[i].is_wanted;
    places->samples = samples;
    if (any)
        visit_outcomes(places, keep_if_wanted);
    return any && !rc_differ_is_damaged(places->differ);
}

void rc_places_read_irregular(rc_places *places, rc_samples samples[2])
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

bool rc_places_read_stretches(rc_places *places, rc_samples samples[2])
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

void rc_places_count_conflict(rc_places *places, uint64_t key)
{
    place *at = find_place(places, key);
    if (at) {
        at->conflicts++;
        at->reach = 0;
    }
}
