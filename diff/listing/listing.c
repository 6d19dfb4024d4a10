/* Lines are aligned by their longest common subsequence, at a cost of the product of their numbers. */
#include "diff/listing/listing.h"

#include "diff/lcs.h"
#include "trace/hash.h"

enum {
    CONTEXT = 3,        /* rows around a difference, as in diff -u */
    SHORT_LISTING = 60, /* is shown whole */
    LINE_BYTES = 400    /* generated code can have very long lines */
};

void rc_listing_add(rc_listing_lines *lines, const char *text, size_t length, uint64_t key, bool notable)
{
    if (lines->total++ < RC_LISTING_LINES)
        RC_PUSH(lines, (rc_listing_line){
                           rc_string_format("%.*s", length < LINE_BYTES ? (int)length : LINE_BYTES, text),
                           key, notable});
}

/* Lines that replace each other share a row. */
static void add_changes(rc_listing *listing, size_t done[2], size_t i, size_t j)
{
    bool has_both = listing->sides[0].count && listing->sides[1].count;
    while (done[0] < i || done[1] < j) {
        rc_listing_row row = {{done[0] < i ? ++done[0] : 0, done[1] < j ? ++done[1] : 0}, has_both, 0};
        listing->differing += row.differs;
        RC_PUSH(&listing->rows, row);
    }
}

static void pair_lines(rc_listing *listing)
{
    const rc_listing_line *a = listing->sides[0].items, *b = listing->sides[1].items;
    size_t n = listing->sides[0].count, m = listing->sides[1].count, done[2] = {0, 0};
    rc_lcs lcs = rc_lcs_find(a, n, b, m, sizeof *a, offsetof(rc_listing_line, key));
    for (size_t i = 0, j = 0; i < n && j < m;) {
        if (a[i].key == b[j].key) {
            add_changes(listing, done, i, j);
            done[0] = ++i;
            done[1] = ++j;
            RC_PUSH(&listing->rows, (rc_listing_row){.lines = {i, j}});
        } else if (rc_lcs_skips_first(lcs, i, j)) {
            i++;
        } else {
            j++;
        }
    }
    add_changes(listing, done, n, m);
    free(lcs.lengths);
}

static bool is_notable(const rc_listing *listing, const rc_listing_row *row)
{
    for (int side = 0; side < 2; side++)
        if (row->lines[side] && listing->sides[side].items[row->lines[side] - 1].notable)
            return true;
    return false;
}

/* Keeps the rows around those that differ, or are notable, or both, as far as there is room. */
static void keep_around(const rc_listing *listing, bool differs, bool notable, bool *kept, size_t *room)
{
    for (size_t i = 0; i < listing->rows.count; i++) {
        const rc_listing_row *row = &listing->rows.items[i];
        if ((differs && !row->differs) || (notable && !is_notable(listing, row)))
            continue;
        for (size_t j = i < CONTEXT ? 0 : i - CONTEXT; j <= i + CONTEXT && j < listing->rows.count && *room;
             j++) {
            *room -= !kept[j];
            kept[j] = true;
        }
    }
}

static void skip_rows(rc_listing *listing)
{
    bool *kept = rc_memory_new(listing->rows.count, sizeof *kept);
    size_t room = RC_LISTING_ROWS, count = 0;
    keep_around(listing, true, true, kept, &room);
    keep_around(listing, listing->differing, !listing->differing, kept, &room);
    if (room == RC_LISTING_ROWS || listing->rows.count <= SHORT_LISTING)
        keep_around(listing, false, false, kept, &room);
    for (size_t i = 0; i < listing->rows.count; i++) {
        if (kept[i])
            listing->rows.items[count++] = listing->rows.items[i];
        else if (i && !kept[i - 1])
            listing->rows.items[count - 1].skipped++;
        else
            listing->rows.items[count++] = (rc_listing_row){.skipped = 1};
    }
    listing->rows.count = count;
    free(kept);
}

void rc_listing_align(rc_listing *listing)
{
    pair_lines(listing);
    skip_rows(listing);
}

static void add_source(rc_run *run, const rc_site *site, rc_listing_lines *lines)
{
    rc_bytes text = {0};
    bool found = rc_run_code(run, site->source, &text);
    for (size_t at = 0; found && at < text.size;) {
        const char *start = (const char *)text.data + at, *end = memchr(start, '\n', text.size - at);
        size_t length = end ? (size_t)(end - start) : text.size - at, indent = 0;
        at += length + 1;
        while (indent < length && start[indent] == ' ')
            indent++;
        rc_listing_add(lines, start, length, rc_hash_bytes(start + indent, length - indent), false);
    }
    rc_bytes_clear(&text);
}

void rc_origin_code_read(rc_run *const runs[2], const rc_origin *origin, rc_instruction_lister *list,
                         rc_origin_code *code)
{
    *code = (rc_origin_code){0};
    for (int side = 0; side < 2; side++) {
        const rc_site *site = origin->sides[side].site;
        add_source(runs[side], site, &code->source.sides[side]);
        if (site->code || site->launch_count)
            list(runs[side], site, &code->instructions.sides[side], &code->facts[side]);
    }
    rc_listing_align(&code->source);
    rc_listing_align(&code->instructions);
}

static void clear(rc_listing *listing)
{
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < listing->sides[side].count; i++)
            free(listing->sides[side].items[i].text);
        free(listing->sides[side].items);
    }
    free(listing->rows.items);
}

void rc_origin_code_clear(rc_origin_code *code)
{
    clear(&code->source);
    clear(&code->instructions);
    *code = (rc_origin_code){0};
}
