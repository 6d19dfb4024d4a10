/* Module names are paths with dots. Where there are too many, each is cut to the same depth. If that leaves
 * too few, as with one list of a thousand layers, neighbours one level deeper share a row instead. */
#include "diff/charts/spread.h"
#include "trace/hash.h"

enum {
    DEPTH_LIMIT = 16,                /* of the cuts that are tried; at this one a name stays whole */
    FEWEST_ROWS = RC_SPREAD_ROWS / 4 /* fewer would not show where a difference is */
};

static uint64_t hash_of(rc_name name)
{
    return rc_hash_bytes(name.text, name.length);
}

void rc_rows_meet(rc_rows *rows, rc_name name)
{
    if (rc_map_add(&rows->row_of, hash_of(name)))
        RC_PUSH(&rows->names, name);
}

static rc_name cut(rc_name name, int depth)
{
    for (size_t i = 0; i < name.length && depth < DEPTH_LIMIT; i++)
        if (name.text[i] == '.' && !--depth)
            return (rc_name){name.text, i};
    return name;
}

static size_t count_at(const rc_rows *rows, int depth)
{
    rc_map distinct = {0};
    for (size_t i = 0; i < rows->names.count; i++)
        rc_map_add(&distinct, hash_of(cut(rows->names.items[i], depth)));
    size_t count = distinct.count;
    rc_map_clear(&distinct);
    return count;
}

static int choose_depth(const rc_rows *rows)
{
    size_t above = 0;
    for (int depth = 1; rows->names.count > RC_SPREAD_ROWS && depth <= DEPTH_LIMIT; depth++) {
        size_t count = count_at(rows, depth);
        if (count > RC_SPREAD_ROWS)
            return above >= FEWEST_ROWS ? depth - 1 : depth;
        above = count;
    }
    return DEPTH_LIMIT;
}

static char *copy(rc_name name)
{
    return rc_string_format("%.*s", (int)name.length, name.text);
}

void rc_rows_fold(rc_rows *rows, rc_spread *spread)
{
    int depth = choose_depth(rows);
    size_t sharing = (count_at(rows, depth) + RC_SPREAD_ROWS - 1) / RC_SPREAD_ROWS;
    rc_map order = {0}; /* 1 + the position of each cut name */
    for (size_t i = 0; sharing && i < rows->names.count; i++) {
        rc_name name = cut(rows->names.items[i], depth);
        uint64_t *position = rc_map_at(&order, hash_of(name));
        if (!*position) {
            *position = order.count;
            if ((order.count - 1) % sharing == 0) {
                RC_PUSH(&spread->rows, (rc_spread_row){.name = copy(name)});
            } else {
                rc_spread_row *row = &spread->rows.items[spread->rows.count - 1];
                free(row->last_name);
                row->last_name = copy(name);
            }
        }
        *rc_map_at(&rows->row_of, hash_of(rows->names.items[i])) = (*position - 1) / sharing;
    }
    rc_map_clear(&order);
}

rc_spread_row *rc_rows_find(const rc_rows *rows, rc_name name, const rc_spread *spread)
{
    const uint64_t *row = rc_map_find(&rows->row_of, hash_of(name));
    return row ? &spread->rows.items[*row] : NULL;
}

void rc_rows_clear(rc_rows *rows)
{
    free(rows->names.items);
    rc_map_clear(&rows->row_of);
}
