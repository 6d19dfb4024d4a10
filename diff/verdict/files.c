/* Compares the files that two runs wrote. Checkpoints, array files and those given with --result are
 * outcomes. Others are only listed where they differ, since logs hold times.
 *
 * Two runs often write into different folders, and put a step or a date in a file's name. So a file is known
 * by its path, failing that by its content, and failing that by its name and the line that saved it. */
#include "base/files.h"
#include "diff/describe.h"
#include "diff/verdict/series.h"
#include "trace/hash.h"

#include <inttypes.h>

#define SETTLE_WITH_RESULT "If they are one result, write it to one path, or name each with --result."

typedef struct comparison {
    rc_differ *differ;
    rc_ledger *ledger;
    rc_map last_match[2]; /* by the key of a checkpoint's line and name, 1 + the latest step that matched */
    rc_map reported[2];   /* by sample: those that need no listing */
} comparison;

/* A sample's `at` holds the part and the index, and its key the line that saved it. */
static const rc_file *file_of(const comparison *state, int side, const rc_sample *sample)
{
    return &rc_run_part(state->differ->runs[side], sample->at.process)->files.items[sample->at.event];
}

static const rc_site *site_of(const comparison *state, int side, const rc_sample *sample)
{
    if (!(sample->flags & RC_FILE_CHECKPOINT))
        return NULL;
    return rc_run_file_site(state->differ->runs[side], sample->at.process, file_of(state, side, sample));
}

/* Those that have one of the `wanted` flags and none of the `unwanted`. */
static void gather(const comparison *state, rc_samples files[2], uint64_t wanted, uint64_t unwanted,
                   bool by_bytes)
{
    RC_EACH_SIDE (side) {
        rc_run *run = state->differ->runs[side];
        files[side].count = 0;
        for (uint32_t part = 0; part < rc_run_part_count(run); part++) {
            for (size_t i = 0; i < rc_run_part(run, part)->files.count; i++) {
                const rc_file *file = &rc_run_part(run, part)->files.items[i];
                rc_sample sample = {.digest = by_bytes ? file->bytes : file->content,
                                    .step = file->step,
                                    .at = {i, part, 0},
                                    .flags = (uint32_t)file->flags,
                                    .rank = file->rank};
                bool is_saved = file->flags & RC_FILE_CHECKPOINT;
                if (!(file->flags & wanted) || file->flags & unwanted ||
                    (is_saved && file->step < state->differ->finding->first_step))
                    continue;
                sample.key = is_saved ? rc_site_key(site_of(state, side, &sample)) : 1;
                RC_PUSH(&files[side], sample);
            }
        }
    }
}

static uint64_t by_path(void *context, int side, const rc_sample *file)
{
    const char *path = file_of(context, side, file)->path;
    return *path ? rc_hash_mix_string(0, path) : 0;
}

static uint64_t by_path_and_content(void *context, int side, const rc_sample *file)
{
    return by_path(context, side, file) ? rc_hash_mix(by_path(context, side, file), file->digest) : 0;
}

static uint64_t by_name(void *context, int side, const rc_sample *file)
{
    const char *path = file_of(context, side, file)->path, *slash = strrchr(path, '/');
    return *path ? rc_hash_mix_string(file->key, slash ? slash + 1 : path) : 0;
}

/* A line that has a match saves at intervals, and its other files may be of other steps. */
static uint64_t by_unmatched_name(void *context, int side, const rc_sample *file)
{
    const comparison *state = context;
    bool has_match = file->flags & RC_FILE_CHECKPOINT && rc_map_find(&state->last_match[side], file->key);
    return has_match || file->flags & RC_FILE_GONE ? 0 : by_name(context, side, file);
}

static uint64_t by_order(void *context, int side, const rc_sample *file)
{
    (void)context, (void)side, (void)file;
    return 1;
}

static rc_path describe(const comparison *state, int side, const rc_sample *file)
{
    const char *path = file_of(state, side, file)->path;
    const rc_site *site = site_of(state, side, file);
    return *path ? rc_path_format("%s", path)
                 : rc_path_format("what was last saved%s", site ? rc_describe_at(site).text : "");
}

static void add_origin(const comparison *state, const rc_sample *a, const rc_sample *b)
{
    rc_differ *differ = state->differ;
    const rc_site *site = site_of(state, 0, a);
    bool both_saved = site && b->flags & RC_FILE_CHECKPOINT;
    const rc_summary *summary = &differ->finding->summaries[0];
    rc_origin origin;
    rc_origin_init_unrecorded(
        &origin, both_saved ? (a->step < b->step ? a->step : b->step) : summary->first_step + summary->steps,
        site ? a->rank : RC_RANK_UNKNOWN);
    origin.rank = summary->ranks > 1 ? origin.rank : 0;
    rc_path names[2] = {describe(state, 0, a), describe(state, 1, b)};
    bool one_name = strcmp(names[0].text, names[1].text) == 0;
    rc_say(&origin.evidence, "%s %s differs%s%s.",
           (a->flags | b->flags) & RC_FILE_RESULT ? "The result"
           : site                                 ? "The checkpoint"
                                                  : "The array file",
           names[0].text, one_name ? "" : " from ", one_name ? "" : names[1].text);
    bool at_other_steps = both_saved && a->step != b->step;
    if (at_other_steps)
        rc_say(&origin.evidence, "It was last saved after %s in %s, and after %" PRIu64 " in %s.",
               rc_words_count(a->step, "step").text, rc_differ_name(differ, 0), b->step,
               rc_differ_name(differ, 1));
    if (site)
        rc_origin_add_source(&origin, rc_describe_line(site), "call");
    origin.in_pytorch = rc_differ_is_of_pytorch(differ);
    rc_origin_set_remedy(&origin, at_other_steps ? RC_REMEDY_SAVE_ALIKE : RC_REMEDY_FIND_FILE_WRITER);
    RC_PUSH(&differ->file_origins, origin);
}

static uint64_t identity(const rc_sample *file)
{
    return rc_hash_mix(file->at.process, file->at.event);
}

static void enter_pair(void *context, const rc_sample *a, const rc_sample *b)
{
    comparison *state = context;
    const rc_sample *pair[2] = {a, b};
    if (a->digest == b->digest) {
        rc_ledger_match(state->ledger, RC_COMPARED_FILE, 1);
    } else {
        rc_ledger_conflict(state->ledger, RC_METRICS);
        add_origin(state, a, b);
    }
    RC_EACH_SIDE (side) {
        if (a->digest != b->digest) {
            rc_map_add(&state->reported[side], identity(pair[side]));
            continue;
        }
        uint64_t *last = rc_map_at(&state->last_match[side], pair[side]->key);
        *last = pair[side]->step >= *last ? pair[side]->step + 1 : *last;
    }
}

/* With several parts, it is enough that one wrote it. */
static void doubt_results(comparison *state)
{
    rc_samples all[2] = {0};
    gather(state, all, RC_FILE_RESULT, 0, false);
    RC_EACH_SIDE (side) {
        rc_map written = {0};
        for (size_t i = 0; i < all[side].count; i++)
            if (all[side].items[i].flags == RC_FILE_RESULT)
                rc_map_add(&written, by_path(state, side, &all[side].items[i]));
        for (size_t i = 0; i < all[side].count; i++)
            if (!rc_map_find(&written, by_path(state, side, &all[side].items[i])))
                rc_ledger_add_result(state->ledger, rc_differ_name(state->differ, side),
                                     file_of(state, side, &all[side].items[i]));
        rc_map_clear(&written);
        free(all[side].items);
    }
}

/* A result that only one run was given is held against the file that the other wrote there. */
static void compare_results(comparison *state)
{
    rc_samples results[2] = {0}, written[2] = {0};
    doubt_results(state);
    gather(state, results, RC_FILE_RESULT, RC_FILE_GONE | RC_FILE_STALE | RC_FILE_UNREAD, false);
    gather(state, written, RC_FILE_WRITTEN | RC_FILE_CHANGED, RC_FILE_GONE | RC_FILE_UNREAD, true);
    rc_samples_pair(results, by_path, enter_pair, state);
    RC_EACH_SIDE (side) {
        rc_samples mixed[2];
        mixed[side] = results[side];
        mixed[!side] = written[!side];
        rc_samples_pair(mixed, by_path, enter_pair, state);
        results[side] = mixed[side];
    }
    rc_samples_pair(results, by_order, enter_pair, state);
    RC_EACH_SIDE (side) {
        for (size_t i = 0; i < results[side].count; i++)
            rc_ledger_open(state->ledger, RC_METRICS, "Record both with --result.",
                           "Only %s has the result %s.", rc_differ_name(state->differ, side),
                           file_of(state, side, &results[side].items[i])->path);
        free(results[side].items);
        free(written[side].items);
    }
}

/* One that a later match at its line has superseded is no leftover. */
static const rc_sample *find_leftover(const comparison *state, int side, const rc_samples *files)
{
    for (size_t i = files->count; i--;) {
        const rc_sample *file = &files->items[i];
        if (!(file->flags & RC_FILE_CHECKPOINT) ||
            file->step + 1 >= rc_map_get(&state->last_match[side], file->key))
            return file;
    }
    return NULL;
}

static void compare_checkpoints(comparison *state)
{
    static rc_sample_keyer *const keys[] = {by_path_and_content, by_path, rc_sample_digest,
                                            by_unmatched_name};
    rc_samples files[2] = {0};
    gather(state, files, RC_FILE_CHECKPOINT | RC_FILE_ARRAY, 0, false);
    for (size_t i = 0; i < RC_COUNT(keys); i++)
        rc_samples_pair(files, keys[i], enter_pair, state);
    const rc_sample *a = find_leftover(state, 0, &files[0]), *b = find_leftover(state, 1, &files[1]);
    if (a && b)
        rc_ledger_open(state->ledger, RC_METRICS, SETTLE_WITH_RESULT,
                       "Each run saved something that the other did not: %s in %s, and %s in %s.",
                       describe(state, 0, a).text, rc_differ_name(state->differ, 0),
                       describe(state, 1, b).text, rc_differ_name(state->differ, 1));
    free(files[0].items);
    free(files[1].items);
}

static void list_pair(void *context, const rc_sample *a, const rc_sample *b)
{
    comparison *state = context;
    const char *path = file_of(state, 0, a)->path;
    if ((a->flags | b->flags) & RC_FILE_UNREAD)
        rc_ledger_excuse(state->ledger,
                         "%s, which is too large or cannot be read. --result compares any size.", path);
    else if (a->digest != b->digest && !rc_map_find(&state->reported[0], identity(a)))
        rc_say(&state->differ->finding->differing_files, "%s%s", path,
               a->flags & RC_FILE_CHECKPOINT ? " (outside the values compared)" : "");
}

static void list_other_files(comparison *state)
{
    static rc_sample_keyer *const keys[] = {by_path, rc_sample_digest, by_name};
    rc_samples files[2] = {0};
    gather(state, files, RC_FILE_WRITTEN | RC_FILE_CHANGED, RC_FILE_GONE, true);
    for (size_t i = 0; i < RC_COUNT(keys); i++)
        rc_samples_pair(files, keys[i], list_pair, state);
    RC_EACH_SIDE (side) {
        rc_run *run = state->differ->runs[side];
        /* One that merely changed in the folder may be another job's. */
        for (size_t i = 0; i < files[side].count; i++)
            if (files[side].items[i].flags & RC_FILE_WRITTEN)
                rc_say(&state->differ->finding->differing_files, "%s (in one run only)",
                       file_of(state, side, &files[side].items[i])->path);
        for (uint32_t part = 0; part < rc_run_part_count(run); part++)
            if (rc_run_part(run, part)->further_files)
                rc_ledger_excuse(state->ledger, "%s of %s, past the limit.",
                                 rc_words_count(rc_run_part(run, part)->further_files, "file").text,
                                 rc_differ_name(state->differ, side));
        free(files[side].items);
    }
}

void rc_files_compare(rc_differ *differ)
{
    comparison state = {.differ = differ, .ledger = rc_differ_ledger(differ)};
    if (differ->end_apart)
        return;
    compare_results(&state);
    if (!differ->as_format_1) {
        compare_checkpoints(&state);
        if (!rc_run_training(differ->runs[0]) && !rc_run_training(differ->runs[1]))
            list_other_files(&state);
    }
    RC_EACH_SIDE (side) {
        rc_map_clear(&state.last_match[side]);
        rc_map_clear(&state.reported[side]);
    }
}
