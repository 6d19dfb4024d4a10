/* Lists what two runs read back, pairs it, and guesses which is the loss. One pass over the outcomes. */
#include "diff/charts/curves.h"
#include "diff/verdict/readbacks.h"
#include "trace/hash.h"

#include <ctype.h>

enum {
    QUANTITY_LIMIT = 1 << 14, /* bounds the memory, since only a few of them are drawn */
    REAL_SCORE = 32           /* a count or a flag is never the loss */
};

typedef enum clue_place {
    READER_LINE,
    WRITER_NAME,
    WRITER_LINE
} clue_place;

/* Of the clues in one text, the first that is found counts, and the first against. */
static const struct {
    const char *word;
    clue_place place;
    int score;
} clues[] = {
    {"loss", WRITER_NAME, 4},      {"entropy", WRITER_NAME, 4},     {"kl_div", WRITER_NAME, 4},
    {"loss", READER_LINE, 3},      {"cost", READER_LINE, 1},        {"loss", WRITER_LINE, 3},
    {"criterion", WRITER_LINE, 3}, {"val", READER_LINE, -2},        {"eval", READER_LINE, -2},
    {"valid", READER_LINE, -2},    {"validation", READER_LINE, -2}, {"test", READER_LINE, -2},
    {"norm", READER_LINE, -1},
};

/* "val" is in "val_loss", and not in "value". */
static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strcasestr(at, word)); at++)
        if ((at == text || !isalpha((unsigned char)at[-1])) && !isalpha((unsigned char)at[strlen(word)]))
            return true;
    return false;
}

static const char *line_text(const rc_site *site)
{
    const rc_line *line = site ? rc_readings_line(site) : NULL;
    return line ? line->text : "";
}

static void score(rc_quantity *quantity)
{
    const rc_site *site = quantity->site, *writer = quantity->writer;
    const char *texts[] = {line_text(site), writer ? writer->name : "", line_text(writer)};
    int found[RC_COUNT(texts)][2] = {0};
    for (size_t i = 0; i < RC_COUNT(clues); i++) {
        const char *text = texts[clues[i].place];
        bool against = clues[i].score < 0;
        if (!found[clues[i].place][against] &&
            (against ? has_word(text, clues[i].word) : strcasestr(text, clues[i].word) != NULL))
            found[clues[i].place][against] = clues[i].score;
    }
    bool is_real = site->scalar_count && site->scalars[site->scalar_count - 1].type == RC_SCALAR_REAL;
    quantity->score = is_real ? REAL_SCORE : 0;
    for (size_t i = 0; i < RC_COUNT(texts); i++)
        quantity->score += found[i][0] + found[i][1];
    /* A line that reads several quantities does not say which of them it calls the loss. */
    quantity->is_loss = is_real && (found[WRITER_NAME][0] || found[WRITER_LINE][0] ||
                                    (found[READER_LINE][0] && !quantity->shares_line));
}

typedef struct census {
    const rc_differ *differ;
    rc_quantities list;
    rc_map by_identity; /* 1 + the index in `list` */
    bool bundled;
} census;

static uint64_t identity(uint64_t owner, uint64_t key, uint32_t strand)
{
    return rc_hash_mix(rc_hash_mix(owner, key), strand);
}

static rc_quantity *find(census *state, uint64_t owner, uint64_t key, uint32_t strand)
{
    uint64_t index = rc_map_get(&state->by_identity, identity(owner, key, strand));
    return index ? &state->list.items[index - 1] : NULL;
}

static void count_process(census *state, int side, uint32_t process)
{
    rc_run *run = state->differ->runs[side];
    uint64_t process_pair = rc_map_get(&state->differ->process_pair_of[side], process);
    uint64_t owner = process_pair ? process_pair : (uint64_t)(side + 1) << 32 | process;
    rc_readings readings = {.run = run, .process = process, .end = rc_run_process(run, process)->outcomes};
    for (rc_reading reading; rc_readings_next(&readings, &reading);) {
        uint64_t key = reading.outcome.key;
        if (!find(state, owner, key, reading.strand) && state->list.count < QUANTITY_LIMIT &&
            reading.strand + 1 < RC_STRAND_LIMIT) {
            RC_PUSH(&state->list, (rc_quantity){.owner = owner,
                                                .rank = rc_process_rank(rc_run_process(run, process)),
                                                .strand = reading.strand,
                                                .site = rc_run_site(run, reading.outcome.site)});
            *rc_map_at(&state->by_identity, identity(owner, key, reading.strand)) = state->list.count;
        }
        rc_quantity *quantity = find(state, owner, key, reading.strand), *head = find(state, owner, key, 0);
        if (!quantity || !head)
            continue;
        rc_quantity_side *own = &quantity->sides[side];
        if (!own->count++) {
            own->process = process;
            own->first = reading;
            own->start = head->sides[side].first.index;
            if (!quantity->writer)
                quantity->writer = rc_readings_writer(run, process, &reading.outcome);
        }
        quantity->varies |=
            reading.outcome.digest != quantity->sides[!quantity->sides[0].count].first.outcome.digest;
        own->steps += own->count == 1 || own->last_step != reading.outcome.step;
        own->end = reading.index + 1;
        own->last_step = reading.outcome.step;
        if (reading.strand)
            quantity->shares_line = head->shares_line = true;
    }
    state->bundled |= readings.bundled;
    rc_readings_clear(&readings);
}

/* As for the verdict, a reworded line pairs by what computed its value. */
static void pair_reworded(census *state, rc_fallback kind)
{
    rc_map alone = {0};
    RC_EACH_SIDE (side) {
        for (size_t i = 0; i < state->list.count; i++) {
            rc_quantity *quantity = &state->list.items[i];
            rc_quantity_side *own = &quantity->sides[side];
            if (!own->count || quantity->sides[!side].count)
                continue;
            rc_ref read = {own->first.outcome.event, own->process, (uint32_t)own->first.outcome.operand};
            uint64_t key = rc_readback_key(state->differ->runs[side], read, 0, kind);
            rc_differ_trim(state->differ);
            if (!key)
                continue;
            uint64_t *partner = rc_map_at(&alone, rc_hash_mix(key, quantity->owner));
            if (side == 0 && !*partner) {
                *partner = i + 1;
            } else if (side == 1 && *partner) {
                state->list.items[*partner - 1].sides[1] = *own;
                state->list.items[*partner - 1].varies = true;
                own->count = *partner = 0;
            }
        }
    }
    rc_map_clear(&alone);
}

static uint64_t points_of(const rc_quantity *quantity)
{
    return quantity->sides[!quantity->sides[0].count].steps;
}

static int best_first(const void *left, const void *right, void *rank)
{
    const rc_quantity *a = left, *b = right;
    const int orders[] = {
        RC_ORDER(b->is_loss, a->is_loss),
        RC_ORDER(b->sides[0].count && b->sides[1].count, a->sides[0].count && a->sides[1].count),
        RC_ORDER(points_of(b) > 1, points_of(a) > 1),
        a->is_loss ? RC_ORDER(points_of(b), points_of(a)) : 0,
        RC_ORDER(b->score, a->score),
        RC_ORDER(points_of(b), points_of(a)),
        RC_ORDER(b->rank == *(uint64_t *)rank, a->rank == *(uint64_t *)rank),
        RC_ORDER(a->rank, b->rank),
        RC_ORDER(a->sides[0].first.index, b->sides[0].first.index),
        RC_ORDER(a->sides[1].first.index, b->sides[1].first.index),
    };
    for (size_t i = 0; i < RC_COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

/* An `if` on a tensor reads it back too, and nearly always gets the same answer. */
static bool is_worth_drawing(const rc_quantity *quantity)
{
    bool is_flag = quantity->site->slot_count && quantity->site->slots[0].dtype == RC_BOOL;
    return (quantity->sides[0].count || quantity->sides[1].count) && (quantity->varies || !is_flag);
}

rc_quantities rc_quantities_list(const rc_differ *differ, uint64_t rank, bool *bundled)
{
    census state = {.differ = differ};
    RC_EACH_SIDE (side)
        for (uint32_t i = 0; i < rc_run_process_count(differ->runs[side]); i++)
            if (!rc_process_is_loader(rc_run_process(differ->runs[side], i)))
                count_process(&state, side, i);
    for (rc_fallback kind = 0; kind < RC_FALLBACK_COUNT; kind++)
        pair_reworded(&state, kind);
    size_t kept = 0;
    for (size_t i = 0; i < state.list.count; i++) {
        score(&state.list.items[i]);
        if (is_worth_drawing(&state.list.items[i]))
            state.list.items[kept++] = state.list.items[i];
    }
    state.list.count = kept;
    if (kept)
        qsort_r(state.list.items, kept, sizeof *state.list.items, best_first, &rank);
    rc_map_clear(&state.by_identity);
    *bundled = state.bundled;
    return state.list;
}
