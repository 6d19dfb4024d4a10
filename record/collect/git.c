#include "record/collect/git.h"

#include "base/files.h"
#include "base/program.h"
#include "base/table.h"
#include "base/words.h"
#include "trace/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    SECONDS = 5 /* so that a huge or remote repository does not hold up the command */
};

#define ASK(...)                                                                                             \
    rc_program_output((const char *[]){"git", "--no-optional-locks", "-c", "core.quotePath=false", "-c",     \
                                       "diff.relative=false", __VA_ARGS__, NULL},                            \
                      SECONDS, &(rc_error){0})

static char *first_line(char *text)
{
    if (text)
        text[strcspn(text, "\n")] = 0;
    return text;
}

static void add_path(rc_map *paths, const char *root, const char *inside)
{
    rc_map_add(paths, rc_hash_mix_string(0, rc_path_format("%s/%s", root, inside).text));
}

static bool add_changed(rc_git *git, const char *root, const char *commit)
{
    char *lines = ASK("-C", root, "diff", "--name-only", "--no-renames", commit, "--");
    bool has_answer = lines;
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
        add_path(&git->changed, root, line);
    free(lines);
    return has_answer;
}

/* A submodule's files count as they are in the commit that this one pins. */
static bool add_committed(rc_git *git, const char *root, const char *commit)
{
    char *lines = ASK("-C", root, "ls-tree", "-r", commit);
    bool has_answer = lines;
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        char *about = strsep(&line, "\t"), pinned[65];
        if (!line)
            continue;
        add_path(&git->committed, root, line);
        if (sscanf(about, "160000 commit %64s", pinned) != 1)
            continue;
        rc_path inner = rc_path_format("%s/%s", root, line);
        if (rc_file_size(rc_path_format("%s/.git", inner.text).text) >= 0 &&
            add_changed(git, inner.text, pinned))
            add_committed(git, inner.text, pinned);
    }
    free(lines);
    return has_answer;
}

void rc_git_read(rc_git *git, rc_facts *facts)
{
    *git = (rc_git){0};
    char *commit = first_line(ASK("rev-parse", "--verify", "HEAD"));
    if (!commit)
        return;
    char *changes = ASK("diff-index", "--patch", "--full-index", commit);
    rc_facts_set(facts, "git.commit", commit);
    rc_facts_set(facts, "git.state",
                 !changes ? "unknown"
                 : *changes
                     ? rc_words_format("modified (%016" PRIx64 ")", rc_hash_mix_string(0, changes)).text
                     : "clean");
    git->root = changes ? first_line(ASK("rev-parse", "--show-toplevel")) : NULL;
    if (!git->root || !add_committed(git, git->root, commit) ||
        (*changes && !add_changed(git, git->root, commit)))
        rc_git_clear(git);
    free(changes);
    free(commit);
}

void rc_git_clear(rc_git *git)
{
    free(git->root);
    rc_map_clear(&git->committed);
    rc_map_clear(&git->changed);
    *git = (rc_git){0};
}

const char *rc_git_state(const rc_git *git, const char *path)
{
    uint64_t key = rc_hash_mix_string(0, path);
    return !git->root                           ? ""
           : !rc_path_inside(git->root, path)   ? RC_GIT_OUTSIDE
           : !rc_map_find(&git->committed, key) ? RC_GIT_UNTRACKED
           : rc_map_find(&git->changed, key)    ? RC_GIT_CHANGED
                                                : RC_GIT_COMMITTED;
}

void rc_git_revise_state(rc_part *part)
{
    const char *state = rc_facts_get(&part->facts, "git.state");
    for (size_t i = 0; state && strcmp(state, "clean") == 0 && i < part->inputs.count; i++) {
        const rc_run_input *input = &part->inputs.items[i];
        if (rc_run_input_is(input, RC_INPUT_SOURCE) && strcmp(input->git, RC_GIT_COMMITTED) != 0) {
            rc_facts_set(&part->facts, "git.state", *input->git ? "uncommitted sources" : "unknown");
            return;
        }
    }
}
