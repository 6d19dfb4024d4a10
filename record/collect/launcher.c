#include "record/collect/launcher.h"

#include "base/memory.h"

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/* The innermost launcher comes first. Options belong to a launcher that the command itself starts. */
static const struct {
    const char *variable, *option;
    const char *companion; /* must be set too, where the name has other uses */
} sources[] = {{.variable = "RANK", .companion = "WORLD_SIZE"},
               {.option = "--node-rank"},
               {.option = "--node_rank"},
               {.option = "--machine_rank"},
               {.variable = "OMPI_COMM_WORLD_RANK"},
               {.variable = "PMIX_RANK"},
               {.variable = "PMI_RANK"},
               {.variable = "PET_NODE_RANK"},
               {.variable = "NODE_RANK"},
               {.variable = "GROUP_RANK"},
               {.variable = "SLURM_PROCID"},
               {.variable = "SLURM_NODEID"}};

static const char *option_value(char *const *words, const char *option)
{
    for (size_t length = strlen(option); *words; words++)
        if (strncmp(*words, option, length) == 0 && (!(*words)[length] || (*words)[length] == '='))
            return (*words)[length] ? *words + length + 1 : words[1];
    return NULL;
}

static const char *if_number(const char *value)
{
    return value && *value && !value[strspn(value, "0123456789")] ? value : NULL;
}

/* A batch script's RANK or --node_rank is the same for every task of the srun in it. Only a launcher between
 * Slurm and this collector knows better. */
static const char *task_of_srun(void)
{
    const char *tasks = if_number(getenv("SLURM_STEP_NUM_TASKS"));
    tasks = tasks ? tasks : if_number(getenv("SLURM_NTASKS"));
    bool is_inside_launcher =
        getenv("TORCHELASTIC_RUN_ID") || getenv("OMPI_COMM_WORLD_RANK") || getenv("MPI_LOCALRANKID");
    return tasks && strtoul(tasks, NULL, 10) > 1 && !is_inside_launcher ? if_number(getenv("SLURM_PROCID"))
                                                                        : NULL;
}

/* torchrun then gives the nodes their ranks itself. */
static bool has_dynamic_rendezvous(char *const *command)
{
    const char *backend = option_value(command, "--rdzv-backend");
    backend = backend ? backend : option_value(command, "--rdzv_backend");
    return backend && strcmp(backend, "static") != 0;
}

static bool has_several_nodes(char *const *command)
{
    const char *nodes = option_value(command, "--nnodes");
    return has_dynamic_rendezvous(command) && nodes && strcmp(nodes, "1") != 0 && strcmp(nodes, "1:1") != 0;
}

const char *rc_launcher_part(char *const *command)
{
    const char *part = task_of_srun();
    for (size_t i = 0; i < RC_COUNT(sources) && !part; i++) {
        if ((sources[i].companion && !getenv(sources[i].companion)) ||
            (sources[i].option && has_dynamic_rendezvous(command)))
            continue;
        part = if_number(sources[i].option     ? option_value(command, sources[i].option)
                         : sources[i].variable ? getenv(sources[i].variable)
                                               : NULL);
    }
    /* Nodes that nothing numbers still share the run. */
    static char host[64];
    if (!part && has_several_nodes(command) && gethostname(host, sizeof host - 1) == 0)
        part = host;
    return part;
}

char *rc_launcher_job(void)
{
    const char *job = getenv("SLURM_JOB_ID"), *restarts = getenv("SLURM_RESTART_COUNT");
    return job ? rc_string_format("%s.%s", job, restarts ? restarts : "0") : rc_string_copy("");
}
