/* All that touches the driver is done by reprocheck-probe, in processes that may hang or die. */
#include "base/files.h"
#include "base/program.h"
#include "store/run.h"
#include "tools/command/checkup.h"
#include "tools/command/installation.h"

#include <inttypes.h>
#include <stdio.h>

#define WATCHDOG_VARIABLE "REPROCHECK_WATCHDOG"

enum {
    WATCHDOG_SECONDS = 30, /* a probe that the driver deadlocks must not hang `doctor` */
    WORKLOAD_KERNELS = 3   /* the fill and two launches of run_workload in cupti/probe/main.c */
};

static int watchdog(void)
{
    const char *chosen = getenv(WATCHDOG_VARIABLE);
    int seconds = chosen ? (int)strtol(chosen, NULL, 10) : 0;
    return seconds > 0 ? seconds : WATCHDOG_SECONDS;
}

/* Reads the line that ends a probe's output. The detail points into it. */
static rc_health read_outcome(char *line, const char **detail)
{
    const char *word = strsep(&line, "\t");
    *detail = line ? strsep(&line, "\n") : "it gave no answer";
    return strcmp(word, "passed") == 0    ? RC_HEALTH_OK
           : strcmp(word, "skipped") == 0 ? RC_HEALTH_ABSENT
                                          : RC_HEALTH_FAILED;
}

void rc_checkup_cuda(rc_checkup *checkup)
{
    static const char gpu_line[] = "gpu\t";
    char *probe = rc_installation_find(RC_INSTALLED_PROBE);
    if (!probe) {
        rc_checkup_add(checkup, "gpu", RC_HEALTH_ABSENT,
                       "This reprocheck was built without its CUDA recorder.");
        return;
    }
    rc_error error;
    char *output = rc_program_output((const char *[]){probe, "about", NULL}, watchdog(), &error),
         *rest = output;
    if ((checkup->has_gpu = output && strncmp(output, gpu_line, strlen(gpu_line)) == 0))
        rc_checkup_add(checkup, "gpu", RC_HEALTH_OK, "%s", strsep(&rest, "\n") + strlen(gpu_line));
    const char *detail = error.message;
    rc_health health = rest ? read_outcome(rest, &detail) : RC_HEALTH_FAILED;
    if (!checkup->has_gpu)
        rc_checkup_add(checkup, "gpu", health, "Nothing is recorded on a GPU: %s.", detail);
    else if (health == RC_HEALTH_OK)
        rc_checkup_add(checkup, "cupti", health, "Every launch, copy and fill is recorded, through %s",
                       detail);
    else
        rc_checkup_add(checkup, "cupti", health, "Only operator scopes are recorded on the GPU: %s.", detail);
    free(output);
    free(probe);
}

static void run_probe(rc_checkup *checkup, const char *probe, const char *name, const char *claim)
{
    rc_error error;
    char *output = rc_program_output((const char *[]){probe, name, NULL}, watchdog(), &error);
    const char *detail = error.message;
    rc_health health = output ? read_outcome(output, &detail) : RC_HEALTH_FAILED;
    rc_checkup_add(checkup, name, health, "%s%s%s.", claim,
                   !*detail                     ? ""
                   : health == RC_HEALTH_FAILED ? "? No: "
                                                : ": ",
                   detail);
    free(output);
}

static bool check_recording(const char *path, rc_error *error)
{
    rc_run *run = rc_run_open(path, error);
    if (!run)
        return false;
    const rc_process *process = rc_run_process_count(run) == 1 ? rc_run_process(run, 0) : NULL;
    bool good = false;
    if (!process)
        rc_error_set(error, "the driver did not load the recorder");
    else if (process->unseen.count)
        rc_error_set(error, "it missed %s", process->unseen.items[0].reason);
    else if (!(good = process->ended && process->kernels == WORKLOAD_KERNELS && process->outcomes == 1))
        rc_error_set(error, "it holds %" PRIu64 " of %d kernels", process->kernels, WORKLOAD_KERNELS);
    rc_run_close(run);
    return good;
}

static void record_workload(rc_checkup *checkup, const char *probe)
{
    static const char claim[] = "The driver loads the recorder, which records a small program in full";
    rc_error error = {.message = "it cannot find its own program"};
    char *self = realpath("/proc/self/exe", NULL), *output = NULL, *path = NULL;
    char *folder = self ? rc_tree_make_scratch(&error) : NULL;
    if (folder) {
        path = rc_string_format("%s/run", folder);
        const char *arguments[] = {self, "record", "-o", path, "--", probe, "workload", NULL};
        output = rc_program_output(arguments, watchdog(), &error);
    }
    if (output && check_recording(path, &error))
        rc_checkup_add(checkup, "recording", RC_HEALTH_OK, "%s.", claim);
    else
        rc_checkup_add(checkup, "recording", RC_HEALTH_FAILED, "%s? No: %s.", claim, error.message);
    rc_tree_remove(folder);
    free(output);
    free(path);
    free(self);
    free(folder);
}

void rc_checkup_gpu(rc_checkup *checkup)
{
    rc_error error = {.message = "there is no GPU"};
    char *probe = checkup->has_gpu ? rc_installation_find(RC_INSTALLED_PROBE) : NULL;
    char *list = probe ? rc_program_output((const char *[]){probe, "list", NULL}, watchdog(), &error) : NULL;
    if (!list)
        rc_checkup_add(checkup, "probes", probe ? RC_HEALTH_FAILED : RC_HEALTH_ABSENT,
                       "They were skipped: %s.", error.message);
    for (char *rest = list, *claim; (claim = strsep(&rest, "\n")) && *claim;) {
        const char *name = strsep(&claim, "\t");
        run_probe(checkup, probe, name, claim ? claim : "");
    }
    if (list)
        record_workload(checkup, probe);
    free(list);
    free(probe);
}
