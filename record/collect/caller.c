#include "record/collect/caller.h"

#include "base/words.h"

#include <cjson/cJSON.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OURS "REPROCHECK_"

static int socket_to_caller(void)
{
    const char *text = getenv(RC_CALLER_VARIABLE);
    return text && *text ? (int)strtol(text, NULL, 10) : -1;
}

pid_t rc_caller_pid(void)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    int socket = socket_to_caller();
    return socket >= 0 && getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : 0;
}

double rc_caller_age(void)
{
    enum {
        START = 22 /* the field's number in proc(5) */
    };
    char line[1024] = "";
    FILE *file = fopen(rc_words_format("/proc/%d/stat", rc_caller_pid()).text, "re");
    if (!file)
        return 0;
    line[fread(line, 1, sizeof line - 1, file)] = 0;
    fclose(file);
    const char *at = strrchr(line, ')');
    for (int i = 3; at && i <= START; i++)
        at = strchr(at + 1, ' ');
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    /* The start is rounded down to a tick, in which a script may still have been written. */
    return at ? (double)now.tv_sec + (double)now.tv_nsec / 1e9 -
                    (strtod(at, NULL) + 1) / (double)sysconf(_SC_CLK_TCK)
              : 0;
}

bool rc_caller_ask(char *const *command, const rc_facts *variables, rc_error *error)
{
    cJSON *request = cJSON_CreateObject(), *words = cJSON_AddArrayToObject(request, "command"),
          *entries = cJSON_AddArrayToObject(request, "environment");
    for (; *command; command++)
        cJSON_AddItemToArray(words, cJSON_CreateString(*command));
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, OURS, strlen(OURS)) == 0 &&
            strncmp(*entry, RC_CALLER_VARIABLE, strlen(RC_CALLER_VARIABLE)) != 0)
            cJSON_AddItemToArray(entries, cJSON_CreateString(*entry));
    for (size_t i = 0; i < variables->count; i++) {
        char *entry = rc_string_format("%s=%s", variables->items[i].key, variables->items[i].value);
        cJSON_AddItemToArray(entries, cJSON_CreateString(entry));
        free(entry);
    }
    char *line = cJSON_PrintUnformatted(request);
    rc_string_append(&line, "\n");
    bool sent = send(socket_to_caller(), line, strlen(line), MSG_NOSIGNAL) == (ssize_t)strlen(line) ||
                RC_FAIL(error, "cannot reach the process that is to be recorded: %s", strerror(errno));
    free(line);
    cJSON_Delete(request);
    return sent;
}

/* Its forked children may keep the socket open after it has died. */
bool rc_caller_wait(int milliseconds, int *status)
{
    uint8_t answer;
    bool is_ready = poll(&(struct pollfd){.fd = socket_to_caller(), .events = POLLIN}, 1, milliseconds) > 0;
    if (is_ready && read(socket_to_caller(), &answer, 1) == 1) {
        *status = W_EXITCODE(answer, 0);
        return true;
    }
    *status = W_EXITCODE(0, SIGKILL);
    return is_ready || (kill(rc_caller_pid(), 0) != 0 && errno == ESRCH);
}
