#include "record/collect/path_kinds.h"

#include "base/files.h"
#include "base/secrets.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

static bool matches(const char *const *patterns, const char *path)
{
    while (*patterns && fnmatch(*patterns, path, 0) != 0)
        patterns++;
    return *patterns;
}

/* With its first slash. */
static const char *below(const char *folder, const char *path)
{
    const char *inside = rc_path_inside(folder, path);
    return inside ? inside - 1 : path;
}

bool rc_path_is_housekeeping(const char *folder, const char *path)
{
    static const char *const caches[] = {"TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "REPROCHECK_CACHE"};
    static const char *const parts[] = {"/__pycache__/", "/torchinductor_", "/.cache/", "/.config/",
                                        "/.triton/", "-packages/", "/reprocheck-",
                                        /* of Hugging Face's cache, wherever it is */
                                        "/models--", "/datasets--", "/.locks/", "/xet/logs/",
                                        "/stored_tokens"};
    for (size_t i = 0; i < RC_COUNT(caches); i++)
        if (rc_path_inside(getenv(caches[i]), path))
            return true;
    for (size_t i = 0; i < RC_COUNT(parts); i++)
        if (strstr(below(folder, path), parts[i]))
            return true;
    return rc_path_inside("/proc", path) || rc_path_inside("/sys", path);
}

bool rc_path_is_run_or_environment(const char *path)
{
    static const char *const markers[] = {"reprocheck-run", "pyvenv.cfg", "conda-meta"};
    for (size_t i = 0; i < RC_COUNT(markers); i++)
        if (access(rc_path_format("%s/%s", path, markers[i]).text, F_OK) == 0)
            return true;
    return false;
}

static bool is_in_an_environment(const char *folder, const char *path)
{
    for (const char *at = below(folder, path); (at = strchr(at + 1, '/'));)
        if (rc_path_is_run_or_environment(rc_path_format("%.*s", (int)(at - path), path).text))
            return true;
    return false;
}

bool rc_path_may_be_data(const char *folder, const char *path)
{
    static const char *const downloads[] = {"*/.cache/torch/hub/checkpoints/*",
                                            "*/.cache/clip/*",
                                            "*/.cache/whisper/*",
                                            "*/.cache/kagglehub/*",
                                            "*/.data/*",
                                            NULL};
    static const char *const systems[] = {"/etc/*",  "/usr/*",     "/dev/*", "/run/*",
                                          "/lib*/*", "/var/run/*", NULL};
    static const char *const others[] = {"*/.[!.]*",
                                         "*/lib/python3*",
                                         "*.dist-info/*",
                                         "*.egg-info/*",
                                         "*.so",
                                         "*.lock",
                                         "*.pem",
                                         "*.key",
                                         "*.env",
                                         "*/secrets[./]*",
                                         "*/kaggle.json",
                                         "*/id_rsa*",
                                         "*/service[-_]account*",
                                         NULL};
    const char *rest = below(folder, path), *name = rc_path_name(path);
    if (matches(downloads, rest))
        return true;
    return !rc_path_is_housekeeping(folder, path) && !(rest == path && matches(systems, path)) &&
           !matches(others, rest) && !rc_secrets_is_name(name, strcspn(name, ".")) &&
           !is_in_an_environment(folder, path);
}
