#include "certify/selection.h"

#include "certify/scrub.h"
#include "diff/describe.h"
#include "diff/finding.h"

char *rc_selection_where(const rc_place_tally *place)
{
    const rc_site *site = place->site;
    return rc_scrub_text(!site ? place->name : site->line_count ? rc_describe_place(site).text : site->name);
}

static void leave_out(rc_agreement *agreement, const rc_place_tally *place, const char *which)
{
    char *where = rc_selection_where(place);
    if (place->site && place->site->line_count)
        rc_say(&agreement->not_certified, "%s at %s", place->kind == RC_PLACE_FILES ? "files saved" : which,
               where);
    else
        rc_say(&agreement->not_certified, "%s", place->site ? "some tensors left at the end" : where);
    free(where);
}

/* False if the runs do not have it alike. */
static bool describe(const rc_agreement *agreement, const rc_tally *tallies, const rc_place_tally *first,
                     rc_certified_place *place)
{
    bool ordered = true, unordered = true, firm = first->firm_count;
    for (size_t i = 1; i < agreement->count; i++) {
        const rc_place_tally *other = rc_tally_find(&tallies[i], first->key);
        ordered &= other && rc_rollup_equal(other->ordered, first->ordered);
        unordered &= other && rc_rollup_equal(other->unordered, first->unordered);
        firm &= other && rc_rollup_equal(other->firm, first->firm);
    }
    *place = (rc_certified_place){.key = first->key,
                                  .kind = first->kind,
                                  .ordered = ordered,
                                  .final = !rc_place_fits_rest(first),
                                  .timings = !unordered,
                                  .added = first->flags & RC_OUTCOME_ADDED,
                                  .nameless = first->unordered};
    place->values = rc_place_rollup(place, first);
    return unordered || firm;
}

/* Weights and files come first, so that the limit on places never costs those. */
static void choose_places(rc_agreement *agreement, const rc_tally *tallies, rc_map *chosen)
{
    rc_digests *digests = &agreement->digests;
    rc_place_tally rest = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < tallies[0].places.count; i++) {
            const rc_place_tally *first = &tallies[0].places.items[i];
            bool has_room = digests->places.count < RC_PLACE_LIMIT - 1;
            rc_certified_place place;
            if ((rc_place_counts_as(first->kind) == RC_COMPARED_VALUE) != pass ||
                !describe(agreement, tallies, first, &place) || (!has_room && (place.timings || place.final)))
                continue;
            rc_map_add(chosen, first->key);
            agreement->certified[has_room ? rc_place_counts_as(first->kind) : RC_COMPARED_VALUE] +=
                place.timings ? first->firm_count : first->count;
            if (place.timings)
                leave_out(agreement, first, "timings");
            place.where = has_room ? rc_selection_where(first) : NULL;
            if (has_room)
                RC_PUSH(&digests->places, place);
            else
                rc_tally_add_to_rest(&rest, first);
        }
    }
    if (rest.count)
        RC_PUSH(&digests->places, (rc_certified_place){.where = rc_string_copy("further lines"),
                                                       .kind = RC_PLACE_REST,
                                                       .values = rest.unordered});
}

static void list_left_out(rc_agreement *agreement, const rc_tally *tallies, rc_map *chosen)
{
    rc_digests *digests = &agreement->digests;
    bool has_rest = digests->places.count == RC_PLACE_LIMIT;
    for (size_t i = 0; i < agreement->count; i++) {
        for (size_t j = 0; j < tallies[i].places.count; j++) {
            const rc_place_tally *place = &tallies[i].places.items[j];
            if (!rc_map_add(chosen, place->key))
                continue;
            agreement->places_left_out++;
            if (agreement->not_certified.count <= RC_PLACE_LIMIT)
                leave_out(agreement, place, place->firm_count ? "values" : "timings");
            if (has_rest && digests->left_out.count < RC_PLACE_LIMIT)
                rc_map_add(&digests->left_out, place->key);
        }
    }
}

void rc_selection_make(rc_agreement *agreement, const rc_tally *tallies)
{
    rc_digests *digests = &agreement->digests;
    rc_map chosen = {0};
    choose_places(agreement, tallies, &chosen);
    list_left_out(agreement, tallies, &chosen);
    rc_map_clear(&chosen);

    size_t idle = tallies[0].idle.count;
    for (size_t i = 1; i < agreement->count; i++)
        idle = tallies[i].idle.count < idle ? tallies[i].idle.count : idle;
    agreement->certified[RC_COMPARED_STEP] = tallies[0].steps + idle;

    rc_span_plan plan = {.steps = tallies[0].steps, .stride = tallies[0].steps / RC_SPAN_LIMIT + 1};
    for (size_t i = 0; i < digests->places.count; i++)
        if (rc_place_is_in_spans(&digests->places.items[i], digests))
            *rc_map_at(&plan.places, digests->places.items[i].key) = digests->places.items[i].key;
    rc_tally spanned;
    rc_tally_init(&spanned, agreement->runs[0], digests->as_format_1, &plan);
    digests->steps = plan.steps;
    digests->stride = plan.stride;
    digests->weights = spanned.weights;
    digests->weights_by_use = spanned.weights_by_use;
    digests->unused_weights = spanned.unused_weights;
    for (uint64_t i = 0; i < rc_span_count(&plan); i++)
        RC_PUSH(&digests->spans, spanned.spans[i]);
    rc_tally_clear(&spanned);
    rc_map_clear(&plan.places);
}
