#include "store/step_times.h"

#include "store/database.h"

void rc_lap_encode(rc_bytes *out, const rc_lap *lap, const rc_lap_entry *entries, size_t count)
{
    rc_bytes list = {0};
    for (size_t i = 0; i < count; i++) {
        rc_bytes_put_number(&list, entries[i].site);
        rc_bytes_put_number(&list, entries[i].calls);
        rc_bytes_put_number(&list, entries[i].inside);
        rc_bytes_put_number(&list, entries[i].before);
    }
    out->size = 0;
    rc_bytes_put_number(out, lap->end);
    rc_bytes_put_number(out, lap->key);
    for (int i = 0; i < RC_ACTIVITY_COUNT; i++)
        rc_bytes_put_number(out, lap->parts[i]);
    rc_bytes_put_number(out, lap->own);
    rc_bytes_put_number(out, lap->running);
    rc_bytes_put_number(out, lap->queueing);
    rc_bytes_put_number(out, lap->probe);
    rc_bytes_put_number(out, list.size);
    rc_bytes_put(out, list.data, list.size);
    if (out->failed || list.failed)
        rc_memory_exhausted();
    rc_bytes_clear(&list);
}

bool rc_laps_next(rc_lap_reader *reader, rc_lap *lap)
{
    rc_cursor *in = &reader->laps;
    if (reader->malformed || reader->taken == rc_run_process(reader->run, reader->process)->laps)
        return false;
    if (reader->taken % RC_BLOCK_LAPS == 0) {
        if (!rc_run_laps(reader->run, reader->process, reader->taken / RC_BLOCK_LAPS, &reader->block,
                         &reader->first_site))
            return false;
        *in = (rc_cursor){.at = reader->block.data, .left = reader->block.size};
    }
    reader->taken++;
    lap->end = (rc_lap_end)rc_cursor_below(in, RC_LAP_END_COUNT);
    lap->key = rc_cursor_number(in);
    for (int i = 0; i < RC_ACTIVITY_COUNT; i++)
        lap->parts[i] = rc_cursor_number(in);
    lap->own = rc_cursor_number(in);
    lap->running = rc_cursor_number(in);
    lap->queueing = rc_cursor_number(in);
    lap->probe = rc_cursor_number(in);
    size_t size = rc_cursor_number(in);
    reader->entries = (rc_cursor){.at = rc_cursor_take(in, size), .left = size};
    reader->malformed = in->failed;
    return !reader->malformed;
}

bool rc_laps_next_entry(rc_lap_reader *reader, rc_lap_entry *entry)
{
    rc_cursor *in = &reader->entries;
    if (reader->malformed || !in->left)
        return false;
    entry->site = reader->first_site + rc_cursor_number(in);
    entry->calls = rc_cursor_number(in);
    entry->inside = rc_cursor_number(in);
    entry->before = rc_cursor_number(in);
    reader->malformed = in->failed;
    return !reader->malformed;
}

bool rc_laps_close(rc_lap_reader *reader, rc_error *error)
{
    rc_bytes_clear(&reader->block);
    return rc_run_check(reader->run, error) &&
           (!reader->malformed ||
            RC_FAIL(error, "the run '%s' is damaged: its times are malformed", rc_run_path(reader->run)));
}
