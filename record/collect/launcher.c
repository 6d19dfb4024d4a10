#include "record/collect/launcher.h"

#include "base/memory.h"

#include <string.h>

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

const char *rc_launcher_part(char *const *command)
{
    for (size_t i = 0; i < RC_COUNT(sources); i++) {
        const char *value =
            sources[i].variable ? getenv(sources[i].variable) : option_value(command, sources[i].option);
        if (sources[i].companion && !getenv(sources[i].companion))
            continue;
        if (value && *value && !value[strspn(value, "0123456789")])
            return value;
    }
    return NULL;
}

char *rc_launcher_job(void)
{
    const char *job = getenv("SLURM_JOB_ID"), *restarts = getenv("SLURM_RESTART_COUNT");
    return job ? rc_string_format("%s.%s", job, restarts ? restarts : "0") : rc_string_copy("");
}
