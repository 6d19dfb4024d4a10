#include "replay/runner.h"

#include "replay/archive.h"
#include "replay/description.h"
#include "replay/supervisor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define PYTHON_VARIABLE "REPROCHECK_PYTHON"
#define LOG "results/log"

/* The folder to run in holds a capsule's files, so it is taken off the path. */
#define PYTHON_PROGRAM                                                                                       \
    "import sys; sys.path[:] = [sys.argv[1], *filter(None, sys.path)]; "                                     \
    "from reprocheck_torch import rerun; rerun.main(*sys.argv[2:])"

static char *choose_python(const cJSON *described, bool own)
{
    const char *chosen = getenv(PYTHON_VARIABLE), *recorded = rc_description_text(described, "python");
    if (!chosen || !*chosen)
        return rc_string_copy(own && access(recorded, X_OK) == 0 ? recorded : "python3");
    char *here = strchr(chosen, '/') && *chosen != '/' ? getcwd(NULL, 0) : NULL;
    char *python = rc_string_format("%s%s%s", here ? here : "", here ? "/" : "", chosen);
    free(here);
    return python;
}

static bool prepare_pytorch(rc_runner *runner, const rc_host *host, const cJSON *described, bool own,
                            rc_error *error)
{
    char *package = host->find(RC_HOST_PYTHON);
    if (!package)
        return RC_FAIL(error, "../" RC_HOST_PYTHON " is missing beside the reprocheck command");
    rc_strings *command = &runner->recipe.command;
    RC_PUSH(command, choose_python(described, own));
    RC_PUSH(command, rc_string_copy("-c"));
    RC_PUSH(command, rc_string_copy(PYTHON_PROGRAM));
    RC_PUSH(command, package);
    runner->summary = rc_string_format(
        "%s%s in %s", cJSON_HasObjectItem(described, "operators") ? "its machine code for " : "",
        rc_description_text(described, cJSON_HasObjectItem(described, "target") ? "target" : "name"),
        command->items[0]);
    return true;
}

static bool prepare_cuda(rc_runner *runner, const rc_host *host, const cJSON *described, bool own,
                         rc_error *error)
{
    (void)described, (void)own;
    char *program = host->find(RC_HOST_RERUN);
    if (!program)
        return RC_FAIL(error, "it is a CUDA launch, and this reprocheck was built without CUDA");
    RC_PUSH(&runner->recipe.command, program);
    runner->summary = rc_string_copy("its cubins on the GPU");
    return true;
}

static const struct {
    const char *name;
    bool (*prepare)(rc_runner *runner, const rc_host *host, const cJSON *described, bool own,
                    rc_error *error);
} front_ends[] = {
    {"pytorch", prepare_pytorch},
    {"cuda", prepare_cuda},
};

bool rc_runner_init(rc_runner *runner, const rc_host *host, const char *folder, rc_repeats repeats, bool own,
                    rc_error *error)
{
    *runner = (rc_runner){0};
    rc_recipe_init(&runner->recipe, (char *[]){NULL});
    free(runner->recipe.directory);
    runner->recipe.directory = rc_string_copy(folder);
    cJSON *described = rc_description_read(folder, RC_CAPSULE_KERNEL, error);
    if (!described)
        return false;
    const cJSON *variable, *variables = cJSON_GetObjectItem(described, "environment");
    cJSON_ArrayForEach (variable, variables)
        if (variable->string)
            rc_recipe_set(&runner->recipe, variable->string, cJSON_GetStringValue(variable));
    bool good = RC_FAIL(error, "it is damaged, or for a front end that this version lacks");
    for (size_t i = 0; i < RC_COUNT(front_ends); i++)
        if (strcmp(front_ends[i].name, rc_description_text(described, "front_end")) == 0)
            good = front_ends[i].prepare(runner, host, described, own, error);
    RC_PUSH(&runner->recipe.command, rc_string_copy(folder));
    RC_PUSH(&runner->recipe.command, rc_string_format("%" PRIu64, repeats.count));
    RC_PUSH(&runner->recipe.command, rc_string_format("%g", repeats.patience));
    cJSON_Delete(described);
    return good;
}

static bool run_command(void *context, char *const *command, rc_error *error)
{
    (void)context;
    if (!rc_tree_make("results", 0700, error))
        return false;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, LOG, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child;
    int status = 0, reason = posix_spawnp(&child, command[0], &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    bool is_python = strcmp(command[1], "-c") == 0;
    const char *advice = is_python ? ". " PYTHON_VARIABLE " chooses the Python, which needs PyTorch" : "";
    if (reason)
        return RC_FAIL(error, "cannot run '%s': %s%s", command[0], strerror(reason), advice);
    if (waitpid(child, &status, 0) != child)
        return RC_FAIL(error, "%s was interrupted", command[0]);
    if (WIFSIGNALED(status))
        return RC_FAIL(error,
                       "%s died of the signal '%s'. The kernel's code may be for another processor or "
                       "library",
                       command[0], strsignal(WTERMSIG(status)));
    char *words = rc_session_last_words(LOG);
    rc_error_set(error, "%s failed, saying: %s%s", command[0], words, advice);
    free(words);
    return status == 0;
}

bool rc_runner_run(const rc_runner *runner, rc_error *error)
{
    return rc_supervisor_run(&(rc_supervised){.recipe = &runner->recipe, .work = run_command}, error);
}

void rc_runner_adopt_environment(rc_runner *runner, const rc_recipe *recipe)
{
    rc_strings_clear(&runner->recipe.environment);
    for (size_t i = 0; i < recipe->environment.count; i++)
        RC_PUSH(&runner->recipe.environment, rc_string_copy(recipe->environment.items[i]));
}

void rc_runner_clear(rc_runner *runner)
{
    rc_recipe_clear(&runner->recipe);
    free(runner->summary);
    *runner = (rc_runner){0};
}
