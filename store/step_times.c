#include "store/step_times.h"

#include "store/database.h"

void rc_step_time_encode(rc_bytes *out, const rc_step_time *step_time, const rc_step_time_entry *entries,
                         size_t count)
{
    rc_bytes list = {0};
    for (size_t i = 0; i < count; i++) {
        rc_bytes_put_number(&list, entries[i].site);
        rc_bytes_put_number(&list, entries[i].calls);
        rc_bytes_put_number(&list, entries[i].inside);
        rc_bytes_put_number(&list, entries[i].before);
    }
    out->size = 0;
    rc_bytes_put_number(out, step_time->end);
    rc_bytes_put_number(out, step_time->key);
    for (int i = 0; i < RC_ACTIVITY_COUNT; i++)
        rc_bytes_put_number(out, step_time->activities[i]);
    rc_bytes_put_number(out, step_time->own);
    rc_bytes_put_number(out, step_time->running);
    rc_bytes_put_number(out, step_time->queueing);
    rc_bytes_put_number(out, step_time->probe);
    rc_bytes_put_number(out, list.size);
    rc_bytes_put(out, list.data, list.size);
    if (out->failed || list.failed)
        rc_memory_exhausted();
    rc_bytes_clear(&list);
}

bool rc_step_times_next(rc_step_time_reader *reader, rc_step_time *step_time)
{
    rc_cursor *in = &reader->step_times;
    if (reader->malformed || reader->taken == rc_run_process(reader->run, reader->process)->step_times)
        return false;
    if (reader->taken % RC_BLOCK_STEP_TIMES == 0) {
        if (!rc_run_step_times(reader->run, reader->process, reader->taken / RC_BLOCK_STEP_TIMES,
                               &reader->block, &reader->first_site))
            return false;
        *in = (rc_cursor){.at = reader->block.data, .left = reader->block.size};
    }
    reader->taken++;
    step_time->end = (rc_step_time_end)rc_cursor_below(in, RC_STEP_TIME_END_COUNT);
    step_time->key = rc_cursor_number(in);
    for (int i = 0; i < RC_ACTIVITY_COUNT; i++)
        step_time->activities[i] = rc_cursor_number(in);
    step_time->own = rc_cursor_number(in);
    step_time->running = rc_cursor_number(in);
    step_time->queueing = rc_cursor_number(in);
    step_time->probe = rc_cursor_number(in);
    size_t size = rc_cursor_number(in);
    reader->entries = (rc_cursor){.at = rc_cursor_take(in, size), .left = size};
    reader->malformed = in->failed;
    return !reader->malformed;
}

bool rc_step_times_next_entry(rc_step_time_reader *reader, rc_step_time_entry *entry)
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

bool rc_step_times_close(rc_step_time_reader *reader, rc_error *error)
{
    rc_bytes_clear(&reader->block);
    return rc_run_check(reader->run, error) &&
           (!reader->malformed ||
            RC_FAIL(error, "the run '%s' is damaged: its times are malformed", rc_run_path(reader->run)));
}
