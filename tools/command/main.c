#include "report/text/terminal.h"
#include "store/folder.h"
#include "tools/command/command.h"
#include "trace/digest/digest.h"

#include <errno.h>
#include <string.h>

const rc_command *const rc_commands[] = {
    &rc_command_check,  &rc_command_compare,    &rc_command_record,  &rc_command_diff,
    &rc_command_replay, &rc_command_show,       &rc_command_certify, &rc_command_verify,
    &rc_command_doctor, &rc_command_completion, &rc_command_manual,  NULL,
};

static void print_overview(FILE *file)
{
    fputs("usage: reprocheck COMMAND [OPTION...]\n\n" RC_PURPOSE ".\n\ncommands:\n", file);
    for (const rc_command *const *command = rc_commands; *command; command++)
        fprintf(file, "  %-11s %s\n", (*command)->name, (*command)->summary);
    fputs("\nexample:\n  " RC_EXAMPLE "\n\n"
          "`reprocheck COMMAND --help` describes a command, and `reprocheck --version` this build.\n",
          file);
}

static const rc_command *find(const char *name)
{
    const rc_command *const *command = rc_commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return RC_EXIT_REFUSED;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("reprocheck " RC_VERSION " (run format %d, digest " RC_DIGEST_NAME ")\n", RC_FORMAT);
        return 0;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        if (argc > 2 && find(argv[2]))
            rc_command_print_help(find(argv[2]), stdout);
        else
            print_overview(stdout);
        return 0;
    }
    if (find(argv[1]))
        return rc_command_run(find(argv[1]), argc - 1, argv + 1);
    rc_terminal_complain("there is no command '%s'. See `reprocheck --help`", argv[1]);
    return RC_EXIT_REFUSED;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    rc_terminal_complain("cannot write to standard output: %s", strerror(errno));
    return RC_EXIT_REFUSED;
}
