#include "tools/command/check_reruns.h"

#include "base/files.h"

#include <inttypes.h>
#include <string.h>

#define START_AFRESH "Have the command remove that first, or write to a new folder each time."

static const rc_files *files_of(const rc_run *run)
{
    return &rc_run_part(run, 0)->files;
}

/* A file that the first run wrote and the second read, a checkpoint if there is one. */
static const rc_file *find_inherited(rc_run *const runs[2])
{
    const rc_files *written = files_of(runs[0]), *read = files_of(runs[1]);
    const rc_file *found = NULL;
    for (size_t i = 0; i < read->count; i++) {
        for (size_t j = 0; read->items[i].flags & RC_FILE_READ && j < written->count; j++) {
            const rc_file *file = &written->items[j];
            if (file->flags & (RC_FILE_WRITTEN | RC_FILE_CHANGED) &&
                strcmp(file->path, read->items[i].path) == 0 &&
                (!found || (file->flags & RC_FILE_CHECKPOINT && !(found->flags & RC_FILE_CHECKPOINT))))
                found = file;
        }
    }
    return found;
}

static const rc_file *find_with(const rc_run *run, uint64_t flags)
{
    const rc_files *files = files_of(run);
    for (size_t i = 0; i < files->count; i++)
        if ((files->items[i].flags & (flags | RC_FILE_GONE)) == flags)
            return &files->items[i];
    return NULL;
}

static bool has_fact(const rc_run *run, const char *key)
{
    for (uint32_t i = 0; i < rc_run_process_count(run); i++)
        if (rc_facts_get(&rc_run_process(run, i)->facts, key))
            return true;
    return false;
}

/* An evaluation loads a checkpoint and takes no step either. Only an optimizer shows that more was meant,
 * and a script that computes gradients may be applying them by hand. */
static void examine_untrained(const rc_run *run, rc_finding *finding, rc_strings *warnings)
{
    const rc_file *loaded = find_with(run, RC_FILE_READ | RC_FILE_PICKLED);
    loaded = loaded ? loaded : find_with(run, RC_FILE_READ | RC_FILE_CHECKPOINT);
    rc_path read =
        loaded ? rc_path_format(" It read %s, which was there before.", loaded->path) : (rc_path){0};
    if (has_fact(run, RC_FACT_OPTIMIZER) && !has_fact(run, RC_FACT_BACKWARD))
        rc_ledger_open(
            &finding->ledger, RC_RUNS,
            "Move away what makes it skip. If it is only meant to evaluate, use `record` and `diff`.",
            "The script skipped its training: it made an optimizer, and took no step.%s", read.text);
    else if (loaded)
        rc_say(warnings,
               "No training was checked: the script took no optimizer step, and may have skipped them.%s",
               read.text);
}

static bool has_resumed(rc_run *const runs[2], const rc_finding *finding)
{
    const rc_file *inherited = find_inherited(runs);
    const rc_summary *first = &finding->summaries[0], *later = &finding->summaries[1];
    return inherited &&
           (inherited->flags & RC_FILE_CHECKPOINT || (later->steps < first->steps && !later->is_cut));
}

static void examine(rc_run *const runs[2], rc_finding *finding, rc_strings *warnings)
{
    const rc_summary *first = &finding->summaries[0], *later = &finding->summaries[1];
    const char *const *names = finding->paths;
    const rc_file *inherited = find_inherited(runs),
                  *left = inherited ? inherited : find_with(runs[0], RC_FILE_CHECKPOINT);
    left = left ? left : find_with(runs[0], RC_FILE_WRITTEN);
    if (!first->steps && !later->steps && finding->verdict == RC_IDENTICAL)
        examine_untrained(runs[0], finding, warnings);
    if (finding->verdict == RC_IDENTICAL || later->failures.count)
        return;
    if (first->steps && !later->steps && !later->is_cut)
        rc_say(warnings, "%s skipped its training: it took no step, where %s took %" PRIu64 ". %s", names[1],
               names[0], first->steps,
               left ? rc_path_format("It %s %s, which %s left. " START_AFRESH,
                                     inherited ? "read" : "may have found", left->path, names[0])
                          .text
                    : "Have each run start afresh.");
    else if (inherited && has_resumed(runs, finding))
        rc_say(warnings,
               "%s seems to have resumed from %s: it read that file, which %s left. So the two are not "
               "repeats of one training. " START_AFRESH,
               names[1], inherited->path, names[0]);
    else if (inherited)
        rc_say(warnings, "%s read %s, which %s left, so the two did not start alike. " START_AFRESH, names[1],
               inherited->path, names[0]);
}

void rc_reruns_examine(rc_run *const runs[2], rc_finding *finding, rc_strings *warnings)
{
    examine(runs, finding, warnings);
    /* Whatever kernel shows it first, nothing else is worth trying before this. */
    rc_origin *origin = finding->origins.count ? finding->origins.items : NULL;
    const rc_file *inherited = find_inherited(runs);
    if (origin && inherited && has_resumed(runs, finding)) {
        free(origin->remedy);
        origin->remedy = rc_string_format(
            "Have the command remove %s first, or write to a new folder each time.", inherited->path);
    }
}
