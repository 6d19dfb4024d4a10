#include "tools/command/command.h"

#include "base/words.h"
#include "report/text/terminal.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FIRST_LONG_CODE = 256, /* for getopt_long, above every option's letter */
    CONTINUE = -1
};

size_t rc_command_option_count(const rc_command *command)
{
    size_t count = 0;
    while (count < RC_OPTION_LIMIT && command->options[count].name)
        count++;
    return count;
}

const rc_option *rc_command_option(const rc_command *command, size_t index)
{
    static const rc_option help = {"help", 'h', NULL, "Show this help"};
    return index < rc_command_option_count(command) ? &command->options[index] : &help;
}

void rc_command_print_help(const rc_command *command, FILE *file)
{
    fprintf(file, "usage: reprocheck %s %s\n\n%s\n\noptions:\n", command->name, command->usage,
            command->description);
    for (size_t i = 0; i <= rc_command_option_count(command); i++) {
        const rc_option *option = rc_command_option(command, i);
        rc_phrase letter = option->letter ? rc_words_format("-%c, ", option->letter) : (rc_phrase){0};
        rc_phrase form =
            rc_words_format("%s--%s %s", letter.text, option->name, option->value ? option->value : "");
        fprintf(file, "  %-20s %s\n", form.text, option->help);
    }
    fprintf(file, "\nexample:\n  %s\n", command->example);
}

const char *rc_call_value(const rc_call *call, const char *option)
{
    for (size_t i = 0; i < rc_command_option_count(call->command); i++)
        if (strcmp(call->command->options[i].name, option) == 0)
            return call->values[i];
    return NULL;
}

bool rc_call_number(const rc_call *call, const char *option, uint64_t *number, rc_error *error)
{
    const char *text = rc_call_value(call, option);
    if (!text)
        return true;
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    /* It may go into JSON, whose numbers are exact only up to 2^53. */
    return (isdigit((unsigned char)*text) && !*end && !errno && *number < (uint64_t)1 << 53) ||
           RC_FAIL(error, "--%s needs a whole number, not '%s'", option, text);
}

int rc_call_fail(const rc_call *call, const rc_error *error)
{
    rc_terminal_complain("%s", error->message);
    return call->command->misuse_status ? call->command->misuse_status : RC_EXIT_REFUSED;
}

int rc_call_misuse(const rc_call *call, const char *format, ...)
{
    char problem[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    rc_error error;
    rc_error_set(&error, "%s. See `reprocheck %s --help`", problem, call->command->name);
    return rc_call_fail(call, &error);
}

static bool add_repeated(rc_call *call, const char *option, const char *path, rc_error *error)
{
    bool is_data = strcmp(option, "data") == 0;
    if (!is_data && strcmp(option, "result") != 0)
        return true;
    if (!*path)
        return RC_FAIL(error, "--%s needs a path", option);
    if (is_data && access(path, R_OK) != 0)
        return RC_FAIL(error, "cannot read the data '%s': %s", path, strerror(errno));
    rc_strings_add_once(is_data ? &call->data : &call->results, rc_string_copy(path));
    return true;
}

static int parse_options(rc_call *call, int argc, char **argv)
{
    const rc_command *command = call->command;
    size_t count = rc_command_option_count(command);
    struct option longs[RC_OPTION_LIMIT + 2] = {{"help", no_argument, NULL, 'h'}};
    /* Where the first operand starts a command, the options end there. */
    char letters[2 * RC_OPTION_LIMIT + 4], *at = stpcpy(letters, command->most_operands ? ":h" : "+:h");
    for (size_t i = 0; i < count; i++) {
        const rc_option *option = &command->options[i];
        longs[i + 1] = (struct option){option->name, option->value != NULL, NULL, FIRST_LONG_CODE + (int)i};
        if (option->letter)
            at += sprintf(at, "%c%s", option->letter, option->value ? ":" : "");
    }
    for (int code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
        if (code == 'h') {
            rc_command_print_help(command, stdout);
            return 0;
        }
        if (code == ':')
            return rc_call_misuse(call, "%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt && optopt < FIRST_LONG_CODE)
            return rc_call_misuse(call, "%s has no option -%c", command->name, optopt);
        if (code == '?')
            return rc_call_misuse(call, "%s has no option %s", command->name, argv[optind - 1]);
        for (size_t i = 0; i < count; i++) {
            if (code != FIRST_LONG_CODE + (int)i && code != command->options[i].letter)
                continue;
            call->values[i] = optarg ? optarg : "";
            rc_error error;
            if (!add_repeated(call, command->options[i].name, call->values[i], &error))
                return rc_call_misuse(call, "%s", error.message);
        }
    }
    return CONTINUE;
}

static int parse_and_run(rc_call *call, int argc, char **argv)
{
    const rc_command *command = call->command;
    int own = argc;
    for (int i = 1; command->takes_command && command->most_operands && own == argc && i < argc; i++)
        if (strcmp(argv[i], "--") == 0)
            own = i;
    int status = parse_options(call, own, argv);
    if (status != CONTINUE)
        return status;
    call->operands = argv + optind;
    call->operand_count = own - optind;
    if (own + 1 < argc) {
        call->words = argv + own + 1;
    } else if (command->takes_command && !command->most_operands) {
        if (!call->operand_count)
            return rc_call_misuse(call, "%s needs a command to run, after --", command->name);
        call->words = call->operands;
        call->operand_count = 0;
    }
    if (call->operand_count < command->fewest_operands || call->operand_count > command->most_operands)
        return rc_call_misuse(call, "too %s arguments: reprocheck %s %s",
                              call->operand_count < command->fewest_operands ? "few" : "many", command->name,
                              command->usage);
    return command->run(call);
}

int rc_command_run(const rc_command *command, int argc, char **argv)
{
    rc_call call = {.command = command};
    int status = parse_and_run(&call, argc, argv);
    rc_strings_clear(&call.results);
    rc_strings_clear(&call.data);
    return status;
}

int rc_verdict_status(rc_verdict verdict)
{
    return verdict == RC_DIVERGED    ? RC_EXIT_DIVERGED
           : verdict == RC_IDENTICAL ? RC_EXIT_IDENTICAL
                                     : RC_EXIT_INCONCLUSIVE;
}

bool rc_level_check(const char *level, rc_error *error)
{
    return strcmp(level, "step") == 0 || strcmp(level, "kernel") == 0 || strcmp(level, "launch") == 0 ||
           RC_FAIL(error, "--level is step, kernel or launch, not '%s'", level);
}
