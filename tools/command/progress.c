#include "tools/command/progress.h"

#include "report/text/terminal.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SAVE "\0337"
#define RESTORE "\0338"

static unsigned short reserved_row;

static bool usable(struct winsize *size)
{
    const char *term = getenv("TERM");
    return term && strcmp(term, "dumb") != 0 && tcgetpgrp(STDERR_FILENO) == getpgrp() &&
           ioctl(STDERR_FILENO, TIOCGWINSZ, size) == 0 && size->ws_row > 2 && size->ws_col > 1;
}

void rc_progress_show(const char *text)
{
    struct winsize size;
    if (!usable(&size))
        return;
    char shown[256] = "", spelling[RC_SPELLING_SIZE], *end = shown;
    for (size_t room = size.ws_col < sizeof shown ? size.ws_col : sizeof shown; *text;
         end = stpcpy(end, spelling)) {
        text += rc_terminal_spell(text, spelling);
        if ((size_t)(end - shown) + strlen(spelling) >= room)
            break;
    }
    /* One write, so that the command's output cannot land in the middle. A step down and up again makes
     * room if the cursor is on the last row. */
    char line[512];
    int length =
        snprintf(line, sizeof line, "%s" SAVE "\033[1;%dr\033[%d;1H\033[2K%s" RESTORE,
                 reserved_row == size.ws_row ? "" : "\033D\033M", size.ws_row - 1, size.ws_row, shown);
    if (write(STDERR_FILENO, line, (size_t)length) > 0)
        reserved_row = size.ws_row;
}

void rc_progress_hide(void)
{
    if (reserved_row)
        fprintf(stderr, SAVE "\033[r\033[%d;1H\033[2K" RESTORE, reserved_row);
    reserved_row = 0;
}
