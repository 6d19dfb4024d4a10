#include "certify/outcomes.h"

#include "base/words.h"
#include "certify/selection.h"
#include "trace/hash.h"

#include <inttypes.h>

#define SAME_PROGRAM "Run the certified program, with the certified settings."

typedef struct check {
    const rc_digests *digests;
    rc_finding *finding;
    rc_ledger *ledger;
    const char *name; /* of the run */
    rc_tally tally;
    bool is_old;   /* the run has format 1, and the certificate more */
    bool is_whole; /* the run is, and has the certified steps */
    bool spans_saw_values;
    rc_map taken;    /* the keys of the run's places that have been held against something */
    rc_window steps; /* among which the first difference is, or empty */
    char *what;
    bool is_in_a_file;
} check;

static rc_verdict judge(rc_rollup certified, rc_rollup found)
{
    return certified.shape != found.shape     ? RC_INCONCLUSIVE
           : certified.digest != found.digest ? RC_DIVERGED
                                              : RC_IDENTICAL;
}

static rc_verdict judge_weights(const check *state, rc_rollup certified, rc_rollup found, bool agree_by_use)
{
    rc_verdict verdict = judge(certified, found);
    return verdict == RC_DIVERGED && agree_by_use && !state->digests->as_format_1 ? RC_IDENTICAL : verdict;
}

/* Keeps the difference that is certain to have happened soonest. */
static bool enter_conflict(check *state, rc_topic topic, rc_window steps, const char *what)
{
    rc_ledger_conflict(state->ledger, topic);
    if (state->what && state->steps.to <= steps.to)
        return false;
    free(state->what);
    state->what = rc_string_copy(what);
    state->steps = steps;
    state->is_in_a_file = false;
    return true;
}

static void check_spans(check *state, const rc_tally *spanned)
{
    const rc_digests *digests = state->digests;
    for (size_t i = 0; i < digests->spans.count; i++) {
        const rc_span_tally *certified = &digests->spans.items[i], *found = &spanned->spans[i];
        uint64_t from = i * digests->stride, to = from + digests->stride;
        uint64_t steps_end = to < digests->steps ? to : digests->steps;
        rc_verdict weights = state->ledger->conflicts[RC_WEIGHTS]
                                 ? RC_ABSENT
                                 : judge_weights(state, certified->weights, found->weights,
                                                 certified->weights_by_use == found->weights_by_use);
        if (weights == RC_IDENTICAL)
            rc_ledger_match(state->ledger, RC_COMPARED_STEP, steps_end - from);
        if (weights == RC_DIVERGED) {
            state->finding->weights_step = rc_tally_own_step(&state->tally, from);
            enter_conflict(state, RC_WEIGHTS, (rc_window){from, steps_end},
                           "The weights or their optimizer state differ");
        }
        if (judge(certified->values, found->values) == RC_DIVERGED) {
            state->spans_saw_values = true;
            enter_conflict(state, RC_METRICS,
                           (rc_window){from, to <= digests->steps ? to : digests->steps + 1},
                           "A value that the program read back differs");
        }
    }
}

static void check_steps(check *state)
{
    const rc_digests *digests = state->digests;
    const rc_tally *tally = &state->tally;
    uint64_t certified = state->finding->summaries[0].steps,
             idle = certified > digests->steps ? certified - digests->steps : 0;
    rc_verdict verdict = judge_weights(state, digests->weights, tally->weights,
                                       digests->weights_by_use == tally->weights_by_use);
    if (verdict == RC_IDENTICAL)
        rc_ledger_match(state->ledger, RC_COMPARED_STEP, idle < tally->idle.count ? idle : tally->idle.count);
    if (verdict == RC_DIVERGED && !state->ledger->conflicts[RC_WEIGHTS])
        enter_conflict(state, RC_WEIGHTS, (rc_window){0, digests->steps},
                       "The weights or their optimizer state differ");
    if (verdict == RC_INCONCLUSIVE && !state->ledger->open.count)
        rc_ledger_open(state->ledger, RC_RUNS, SAME_PROGRAM,
                       "The processes of %s did not take the same steps as the certified ones.", state->name);
}

/* A line that was edited has another key. It is known by having all the certified values. */
static const rc_place_tally *find_place(check *state, const rc_certified_place *place)
{
    const rc_tally *tally = &state->tally;
    const rc_place_tally *found = rc_tally_find(tally, place->key);
    for (size_t i = 0; !found && i < tally->places.count; i++) {
        const rc_place_tally *other = &tally->places.items[i];
        if (rc_rollup_equal(place->values, rc_place_rollup(place, other)) &&
            rc_map_add(&state->taken, other->key))
            found = other;
    }
    return found;
}

static bool has_own_leftovers(const check *state)
{
    for (size_t i = 0; i < state->tally.places.count; i++)
        if (state->tally.places.items[i].kind == RC_PLACE_LEFT &&
            !rc_map_find(&state->taken, state->tally.places.items[i].key))
            return true;
    return false;
}

static rc_phrase describe(const rc_certified_place *place)
{
    bool is_named =
        place->kind == RC_PLACE_WEIGHTS || (place->kind == RC_PLACE_FILES && !strchr(place->where, ':'));
    if (is_named)
        return rc_words_format("%s", place->where);
    if (place->kind == RC_PLACE_LEFT && !place->final)
        return rc_words_format("the tensors left at the end");
    return rc_words_format("the certified %s at %s", place->kind == RC_PLACE_FILES ? "files saved" : "values",
                           place->where);
}

static rc_topic topic_of(const rc_certified_place *place)
{
    return rc_place_counts_as(place->kind) == RC_COMPARED_WEIGHT ? RC_WEIGHTS : RC_METRICS;
}

/* Steps vouch for a result that the run reads or lets go, where the certified runs left it unread. */
static void enter_lack(check *state, const rc_certified_place *place, bool has_some)
{
    const rc_summary *run = &state->finding->summaries[1];
    bool lacks_kernels = place->final && run->outlined;
    bool is_vouched = !state->digests->as_format_1 && state->digests->steps &&
                      (place->kind == RC_PLACE_LEFT
                           ? lacks_kernels || (!has_own_leftovers(state) && (place->final || !has_some))
                           : lacks_kernels && place->added);
    if (is_vouched || (state->is_old && place->added))
        rc_ledger_excuse(state->ledger, "%s, which %s does not hold.", describe(place).text, state->name);
    else if (state->is_whole && !state->what)
        rc_ledger_open(state->ledger, topic_of(place),
                       lacks_kernels                      ? "Record it at level kernel."
                       : strstr(place->where, "--result") ? "Name the certified results with --result."
                                                          : SAME_PROGRAM,
                       "%s %s %s.", state->name,
                       !has_some                        ? "lacks"
                       : place->kind == RC_PLACE_VALUES ? "does not read back, in the same steps, as many as"
                                                        : "has other names or another number than",
                       describe(place).text);
    else
        state->ledger->is_open[topic_of(place)] = true;
}

static void check_place(check *state, const rc_certified_place *place, const rc_place_tally *found)
{
    bool is_named = place->kind == RC_PLACE_WEIGHTS || place->kind == RC_PLACE_FILES;
    rc_verdict verdict = found ? judge(place->values, rc_place_rollup(place, found)) : RC_INCONCLUSIVE;
    if (found && is_named && verdict == RC_INCONCLUSIVE) {
        verdict = judge(place->nameless, found->unordered);
        /* Of several files, another may now have the name that matters. */
        if (verdict == RC_IDENTICAL && place->kind == RC_PLACE_FILES && found->count > 1)
            verdict = RC_INCONCLUSIVE;
    }
    /* What a run ends with means nothing if it ends elsewhere. */
    if (!found || verdict == RC_INCONCLUSIVE || (is_named && !state->is_whole)) {
        enter_lack(state, place, found);
    } else if (verdict == RC_IDENTICAL) {
        rc_ledger_match(state->ledger, rc_place_counts_as(place->kind),
                        place->timings ? found->firm_count : found->count);
    } else if (place->kind == RC_PLACE_VALUES) {
        rc_say(&state->finding->notes, "The values at %s differ.", place->where);
        if (!(place->ordered && state->spans_saw_values))
            enter_conflict(state, RC_METRICS, (rc_window){found->first_step, found->last_step + 1},
                           "A value that the program computed differs");
    } else if (enter_conflict(state, topic_of(place), (rc_window){found->first_step, found->last_step + 1},
                              rc_words_format("Among %s, one differs", describe(place).text).text)) {
        state->is_in_a_file = place->kind == RC_PLACE_FILES;
    }
}

/* The run's places that are neither certified by themselves nor left out. */
static rc_place_tally gather_rest(check *state)
{
    rc_place_tally rest = {0};
    for (size_t i = 0; i < state->tally.places.count; i++) {
        const rc_place_tally *place = &state->tally.places.items[i];
        if (rc_place_fits_rest(place) && !rc_map_find(&state->digests->left_out, place->key) &&
            rc_map_add(&state->taken, place->key))
            rc_tally_add_to_rest(&rest, place);
    }
    return rest;
}

/* They are extra, unless they change what the certificate covers. */
static void enter_uncovered(check *state)
{
    for (size_t i = 0; i < state->tally.places.count; i++) {
        const rc_place_tally *place = &state->tally.places.items[i];
        if (rc_map_find(&state->taken, place->key))
            continue;
        bool is_weight = place->kind == RC_PLACE_WEIGHTS
                             ? state->tally.unused_weights < state->digests->unused_weights
                             : place->flags & RC_OUTCOME_STEPPED;
        bool is_edited =
            place->flags & RC_OUTCOME_EDITED && rc_map_find(&state->taken, rc_hash_mix(place->writer, 0));
        if ((is_weight || is_edited) && !state->digests->as_format_1)
            rc_ledger_open(state->ledger, is_weight ? RC_WEIGHTS : RC_METRICS, SAME_PROGRAM,
                           "%s changes %s, and the certified runs did not.", state->name,
                           is_weight ? "a weight outside any step" : "a tensor through NumPy or DLPack");
        else
            rc_ledger_extra(state->ledger, "%s also has values that the certificate does not cover.",
                            state->name);
    }
}

static void check_all(check *state, rc_run *run)
{
    const rc_digests *digests = state->digests;
    rc_span_plan plan = {.steps = digests->steps, .stride = digests->stride};
    const rc_place_tally *found[RC_PLACE_LIMIT];
    rc_place_tally rest;
    for (size_t i = 0; i < digests->places.count; i++)
        rc_map_add(&state->taken, digests->places.items[i].key);
    for (size_t i = 0; i < digests->places.count; i++) {
        const rc_certified_place *place = &digests->places.items[i];
        if (place->kind == RC_PLACE_REST)
            rest = gather_rest(state);
        found[i] = place->kind == RC_PLACE_REST ? &rest : find_place(state, place);
        if (found[i] && rc_place_is_in_spans(place, digests))
            *rc_map_at(&plan.places, found[i]->key) = place->key;
    }
    rc_tally spanned;
    rc_tally_init(&spanned, run, digests->as_format_1, &plan);
    check_spans(state, &spanned);
    check_steps(state);
    state->is_whole = !state->ledger->open.count;
    for (size_t i = 0; i < digests->places.count; i++)
        check_place(state, &digests->places.items[i], found[i]);
    enter_uncovered(state);
    rc_tally_clear(&spanned);
    rc_map_clear(&plan.places);
}

static void add_origin(const check *state)
{
    rc_finding *finding = state->finding;
    rc_window steps = {rc_tally_own_step(&state->tally, state->steps.from),
                       rc_tally_own_step(&state->tally, state->steps.to - 1) + 1};
    const char *undo = finding->environment.count ? "Undo what has changed in the environment. " : "";
    rc_origin origin;
    rc_origin_init_unrecorded(&origin, steps.from, finding->summaries[0].ranks > 1 ? RC_RANK_UNKNOWN : 0);
    if (state->is_in_a_file) {
        rc_say(&origin.evidence, "%s from the certificate.", state->what);
        origin.remedy =
            rc_string_format("%sLook at the code that writes it, and at what that code reads.", undo);
        RC_PUSH(&finding->origins, origin);
        return;
    }
    if (steps.to - steps.from > 1)
        rc_say(&origin.evidence,
               "%s from the certificate, first in one of the steps %" PRIu64 " to %" PRIu64
               ", which it does not tell apart.",
               state->what, steps.from, steps.to - 1);
    else
        rc_say(&origin.evidence, "%s from the certificate in this step.", state->what);
    origin.zoom = (rc_window){steps.from - (steps.from > 0), steps.to};
    origin.remedy = rc_string_format(
        "%sTo name the kernel, record with --steps %" PRIu64 ":%" PRIu64
        " here and where the certificate was made, and compare the two with `reprocheck diff`.",
        undo, origin.zoom.from, origin.zoom.to);
    RC_PUSH(&finding->origins, origin);
}

void rc_certified_outcomes_check(const rc_digests *digests, rc_run *run, rc_finding *finding)
{
    check state = {.digests = digests,
                   .finding = finding,
                   .ledger = &finding->ledger,
                   .name = finding->paths[1],
                   .is_old = rc_run_format(run) == 1 && !digests->as_format_1};
    const rc_summary *certified = &finding->summaries[0], *own = &finding->summaries[1];
    rc_tally_init(&state.tally, run, digests->as_format_1, NULL);
    if (state.tally.steps != digests->steps)
        rc_ledger_open(state.ledger, RC_RUNS, SAME_PROGRAM,
                       "%s stops after %s, and the certificate covers %" PRIu64 ".", state.name,
                       rc_words_count(own->first_step + own->steps, "step").text, certified->steps);
    if (state.tally.unseen)
        rc_ledger_open(state.ledger, RC_RUNS,
                       own->outlined ? "Record it at level kernel."
                                     : "Keep them in plain tensors, on the CPU or CUDA.",
                       "Some outcomes of %s could not be digested.", state.name);
    if (digests->as_format_1)
        rc_ledger_excuse(state.ledger,
                         "files, the last values of weights, sizes and shared memory. The certificate "
                         "is from runs of format 1, which did not hold them.");
    /* Such a run cannot say which of the steps before it, or of its own, changed nothing. */
    if (certified->steps > digests->steps && (own->first_step || state.is_old))
        rc_ledger_open(state.ledger, RC_RUNS, "Record a whole run with this reprocheck.",
                       "The steps of %s cannot be lined up with the certified ones.", state.name);
    else
        check_all(&state, run);
    if (state.what)
        add_origin(&state);
    if (!state.ledger->open.count && !rc_ledger_has_outcomes(state.ledger))
        rc_ledger_open(state.ledger, RC_RUNS, "Record it again with this reprocheck.",
                       "%s has no outcome in common with the certificate.", state.name);
    free(state.what);
    rc_tally_clear(&state.tally);
    rc_map_clear(&state.taken);
}
