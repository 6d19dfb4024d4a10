#include "tools/command/check_output.h"

#include "base/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT_BYTES (64 * RC_MIB) /* of a command's output, so that a talkative one cannot fill the disk */

enum {
    QUOTED_PAIRS = 3,  /* once a printed loss differs, all later lines do */
    QUOTED_BYTES = 200 /* a progress bar can make one line of a whole run */
};

static void write_all(int file, const char *data, size_t size)
{
    for (ssize_t done; size && ((done = write(file, data, size)) > 0 || errno == EINTR || errno == EAGAIN);) {
        if (done < 0)
            poll(&(struct pollfd){.fd = file, .events = POLLOUT}, 1, -1);
        data += done > 0 ? done : 0;
        size -= done > 0 ? (size_t)done : 0;
    }
}

/* It ends with its input, so a signal to the whole group loses none of the command's last words. */
_Noreturn static void be_tee(int input, int output, const char *log)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int file = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    char piece[1 << 16];
    uint64_t kept = 0;
    for (ssize_t size; (size = read(input, piece, sizeof piece)) > 0; kept += (uint64_t)size) {
        write_all(output, piece, (size_t)size);
        if (file >= 0 && kept < KEPT_BYTES)
            write_all(file, piece, (size_t)size);
    }
    _exit(0);
}

rc_tee rc_tee_start(int output, const char *log)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return (rc_tee){0};
    pid_t process = fork();
    if (process == 0) {
        close(ends[1]);
        be_tee(ends[0], output, log);
    }
    close(ends[0]);
    if (process < 0)
        close(ends[1]);
    return process < 0 ? (rc_tee){0} : (rc_tee){ends[1], process};
}

void rc_tee_end(rc_tee tee)
{
    if (!tee.input)
        return;
    close(tee.input);
    while (waitpid(tee.process, NULL, 0) < 0 && errno == EINTR)
        continue;
}

void rc_printed_compare(const char *const logs[2], const char *const names[2], bool is_cut, rc_strings *lines)
{
    FILE *files[2] = {fopen(logs[0], "re"), fopen(logs[1], "re")};
    char *texts[2] = {NULL, NULL};
    size_t rooms[2] = {0, 0};
    for (size_t pairs = 0; files[0] && files[1] && pairs < QUOTED_PAIRS;) {
        ssize_t sizes[2] = {getline(&texts[0], &rooms[0], files[0]), getline(&texts[1], &rooms[1], files[1])};
        if ((sizes[0] <= 0 && sizes[1] <= 0) || (is_cut && (sizes[1] <= 0 || texts[1][sizes[1] - 1] != '\n')))
            break;
        if (sizes[0] == sizes[1] && memcmp(texts[0], texts[1], (size_t)sizes[0]) == 0)
            continue;
        for (int side = 0; side < 2; side++) {
            const char *text = sizes[side] > 0 ? texts[side] : "(nothing more)";
            size_t length = strcspn(text, "\n");
            RC_PUSH(lines, rc_string_format("%s: %.*s%s", names[side],
                                            length < QUOTED_BYTES ? (int)length : QUOTED_BYTES, text,
                                            length > QUOTED_BYTES ? "..." : ""));
        }
        pairs = sizes[0] > 0 && sizes[1] > 0 ? pairs + 1 : QUOTED_PAIRS;
    }
    for (int side = 0; side < 2; side++) {
        free(texts[side]);
        if (files[side])
            fclose(files[side]);
    }
}
