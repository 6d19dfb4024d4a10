/* It needs no bash-completion package, and with one also completes the arguments of the user's command. */
#include "tools/command/completion.h"

static const char head[] = "_reprocheck() {\n"
                           "    local current=$2 options='' operands='' runs='' offer='' word i\n"
                           "    local -A values=()\n"
                           "    COMPREPLY=()\n"
                           "    case $COMP_CWORD:${COMP_WORDS[1]} in\n";

/* Bash makes a word of each = and : in `--steps=3:4`. */
static const char tail[] =
    "    esac\n"
    "    for ((i = 2; i <= COMP_CWORD; i++)); do\n"
    "        word=${COMP_WORDS[i]}\n"
    "        if [[ $runs && ${COMP_WORDS[i - 1]} == -- ]] ||\n"
    "            [[ $operands == @command && ! $offer && $word != [-=:]* ]]; then\n"
    "            offer=@command\n"
    "            break\n"
    "        elif [[ $word == [=:] ]]; then\n"
    "            offer=${offer:-@nothing}\n"
    "        elif ((i < COMP_CWORD)); then\n"
    "            [[ ! $offer && $word == -* ]] && offer=${values[$word]-} || offer=''\n"
    "        fi\n"
    "    done\n"
    "    [[ $offer || $current != -* ]] || offer=$options\n"
    "    case ${offer:=$operands} in\n"
    "    @nothing) ;;\n"
    "    @files) compopt -o default ;;\n"
    "    @folders) compopt -o dirnames ;;\n"
    "    @command)\n"
    "        if declare -F _command_offset >/dev/null; then\n"
    "            _command_offset \"$i\"\n"
    "        else\n"
    "            compopt -o default\n"
    "            ((i < COMP_CWORD)) || [[ $current == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "
    "\"$current\")\n"
    "        fi\n"
    "        ;;\n"
    "    *) mapfile -t COMPREPLY < <(compgen -W \"$offer\" -- \"$current\") ;;\n"
    "    esac\n"
    "}\n"
    "complete -F _reprocheck reprocheck\n";

static const char *spell(rc_offer offer)
{
    static const char *const kinds[] = {[RC_OFFER_NOTHING] = "@nothing",
                                        [RC_OFFER_FILES] = "@files",
                                        [RC_OFFER_FOLDERS] = "@folders",
                                        [RC_OFFER_COMMAND] = "@command"};
    return offer.kind == RC_OFFER_CHOICES ? offer.choices : kinds[offer.kind];
}

static void print_command(const rc_command *command)
{
    printf("    *:%s)\n        operands='%s'%s options='", command->name,
           spell(rc_offer_for_operands(command)), command->takes_command ? " runs=yes" : "");
    for (size_t i = 0; i <= rc_command_option_count(command); i++)
        printf("%s--%s", i ? " " : "", rc_command_option(command, i)->name);
    printf("'\n");
    for (size_t i = 0; i < rc_command_option_count(command); i++) {
        const rc_option *option = &command->options[i];
        if (option->value)
            printf("        values[--%s]='%s'\n", option->name, spell(rc_offer_for_value(option)));
        if (option->value && option->letter)
            printf("        values[-%c]='%s'\n", option->letter, spell(rc_offer_for_value(option)));
    }
    printf("        ;;\n");
}

void rc_completion_print_bash(void)
{
    printf("%s    1:* | 2:help) options='--help --version' operands='", head);
    for (const rc_command *const *command = rc_commands; *command; command++)
        printf("%s%s", command == rc_commands ? "" : " ", (*command)->name);
    printf("' ;;\n");
    for (const rc_command *const *command = rc_commands; *command; command++)
        print_command(*command);
    fputs(tail, stdout);
}
