#include "tools/command/replay_host.h"

#include "diff/diff.h"
#include "disassembly/machine_code.h"
#include "report/text/terminal.h"
#include "tools/command/installation.h"
#include "tools/command/progress.h"

static void say(const char *sentence)
{
    rc_terminal_complain("%s", sentence);
}

static void show_progress(const char *text)
{
    if (text)
        rc_progress_show(text);
    else
        rc_progress_hide();
}

const rc_host rc_command_host = {rc_installation_inject, rc_installation_find, say, show_progress};

bool rc_runs_compare(rc_run *runs[2], rc_finding *finding, rc_error *error)
{
    return rc_diff(runs[0], runs[1], &(rc_diff_options){.code = rc_machine_code_read}, finding, error);
}
