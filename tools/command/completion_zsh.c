/* The one script serves both as a file on fpath and for eval. */
#include "tools/command/completion.h"

/* Special between double quotes, or to _arguments. */
#define SPECIAL "\\\"$`[]"

static const char middle[] =
    "    )\n"
    "    if ((CURRENT == 2)) || [[ $CURRENT:$words[2] == 3:help ]]; then\n"
    "        [[ $PREFIX != -* ]] || subcommands=('--help:Show the help' '--version:Describe this build')\n"
    "        _describe command subcommands\n"
    "        return\n"
    "    fi\n"
    "    shift words\n"
    "    ((CURRENT--))\n"
    "    local dashes=${words[(i)--]}\n"
    "    case $words[1] in\n";

static const char after_dashes[] = "        if ((dashes < CURRENT)); then\n"
                                   "            shift $dashes words\n"
                                   "            ((CURRENT -= dashes))\n"
                                   "            _normal\n"
                                   "            return\n"
                                   "        fi\n";

static const char tail[] = "    esac\n"
                           "}\n"
                           "if [[ ${funcstack[1]-} == _reprocheck ]]; then\n"
                           "    _reprocheck \"$@\"\n"
                           "else\n"
                           "    (($+functions[compdef])) || { autoload -Uz compinit && compinit -i }\n"
                           "    compdef _reprocheck reprocheck\n"
                           "fi\n";

static void print_action(const char *label, rc_offer offer)
{
    static const char *const actions[] = {[RC_OFFER_NOTHING] = " ",
                                          [RC_OFFER_FILES] = "_files",
                                          [RC_OFFER_FOLDERS] = "_files -/",
                                          [RC_OFFER_COMMAND] = "_command_names -e"};
    putchar(':');
    rc_completion_put_escaped(label, SPECIAL ":");
    if (offer.kind == RC_OFFER_CHOICES)
        printf(":(%s)", offer.choices);
    else
        printf(":%s", actions[offer.kind]);
}

static void print_option(const rc_option *option)
{
    printf(" \\\n            ");
    if (option->letter)
        printf("'(-%c --%s)'{-%c%s,", option->letter, option->name, option->letter, option->value ? "+" : "");
    printf("--%s%s%s\"[", option->name, option->value ? "=" : "", option->letter ? "}" : "");
    rc_completion_put_escaped(option->help, SPECIAL);
    putchar(']');
    if (option->value)
        print_action(option->value, rc_offer_for_value(option));
    putchar('"');
}

static void print_command(const rc_command *command)
{
    printf("    %s)\n%s        _arguments -S", command->name, command->takes_command ? after_dashes : "");
    for (size_t i = 0; i <= rc_command_option_count(command); i++)
        print_option(rc_command_option(command, i));
    rc_offer operands = rc_offer_for_operands(command);
    if (operands.kind != RC_OFFER_NOTHING) {
        bool runs = operands.kind == RC_OFFER_COMMAND;
        printf(" \\\n            \"%s", runs ? "(-)1" : "*");
        print_action(runs ? "command" : "argument", operands);
        printf("\"%s", runs ? " '*::argument:_normal'" : "");
    }
    printf("\n        ;;\n");
}

void rc_completion_print_zsh(void)
{
    printf("#compdef reprocheck\n_reprocheck() {\n    local -a subcommands=(\n");
    for (const rc_command *const *command = rc_commands; *command; command++) {
        printf("        \"%s:", (*command)->name);
        rc_completion_put_escaped((*command)->summary, SPECIAL);
        printf("\"\n");
    }
    fputs(middle, stdout);
    for (const rc_command *const *command = rc_commands; *command; command++)
        print_command(*command);
    fputs(tail, stdout);
}
