#include "tools/command/installation.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

char *rc_installation_find(const char *relative)
{
    char *self = realpath("/proc/self/exe", NULL);
    char *path = self ? rc_string_format("%s/" RC_HOME "%s", dirname(dirname(self)), relative) : NULL;
    free(self);
    if (path && access(path, R_OK) == 0)
        return path;
    free(path);
    return NULL;
}

bool rc_installation_miss(const char *relative, rc_error *error)
{
    return RC_FAIL(error,
                   "../" RC_HOME "%s is missing beside the reprocheck command. Install it "
                   "again, and link to the command instead of copying it",
                   relative);
}

bool rc_installation_inject(rc_facts *variables, rc_error *error)
{
    char *python = rc_installation_find(RC_INSTALLED_PYTHON);
    if (!python)
        return rc_installation_miss(RC_INSTALLED_PYTHON, error);
    if (strchr(python, ':')) {
        rc_error_set(error,
                     "PYTHONPATH cannot hold %s, because of its colon. Install reprocheck in another folder",
                     python);
        free(python);
        return false;
    }
    rc_facts_set(variables, "REPROCHECK_PYTHON", python); /* for pytorch/reprocheck.pth */
    const char *before = getenv("PYTHONPATH");
    if (before && *before)
        rc_string_append(&python, ":%s", before);
    rc_facts_set(variables, "PYTHONPATH", python);
    free(python);
    char *cuda = rc_installation_find(RC_INSTALLED_CUDA);
    if (cuda)
        rc_facts_set(variables, "CUDA_INJECTION64_PATH", cuda);
    free(cuda);
    return true;
}
