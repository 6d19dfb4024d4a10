#include "tools/command/completion.h"

static const char head[] =
    "function __reprocheck_wants_name\n"
    "    set -l words (commandline -opc)\n"
    "    contains -- \"$words[2..-1]\" '' help\n"
    "end\n"
    "function __reprocheck_in\n"
    "    set -l words (commandline -opc)\n"
    "    test \"$words[2]\" = $argv[1]; and not contains -- -- $words\n"
    "end\n"
    "function __reprocheck_command\n"
    "    set -l words (commandline -opc)\n"
    "    set -l dashes (contains -i -- -- $words); or return\n"
    "    set -e words[1..$dashes]\n"
    "    set words (string escape -- $words) (commandline -ct)\n"
    "    complete -C \"$words\"\n"
    "end\n"
    "complete -c reprocheck -e\n"
    "complete -c reprocheck -f -a '(__reprocheck_command)'\n"
    "complete -c reprocheck -n __reprocheck_wants_name -l help -d 'Show the help'\n"
    "complete -c reprocheck -n __reprocheck_wants_name -l version -d 'Describe this build'\n";

static void print_offer(rc_offer offer)
{
    static const char *const options[] = {[RC_OFFER_NOTHING] = "-f",
                                          [RC_OFFER_FILES] = "-F",
                                          [RC_OFFER_FOLDERS] = "-f -a '(__fish_complete_directories)'",
                                          [RC_OFFER_COMMAND] = "-F"};
    if (offer.kind == RC_OFFER_CHOICES)
        printf(" -f -a '%s'", offer.choices);
    else
        printf(" %s", options[offer.kind]);
}

static void end_with_description(const char *text)
{
    printf(" -d '");
    rc_completion_put_escaped(text, "\\'");
    printf("'\n");
}

static void print_command(const rc_command *command)
{
    printf("complete -c reprocheck -n __reprocheck_wants_name -a %s", command->name);
    end_with_description(command->summary);
    printf("complete -c reprocheck -n '__reprocheck_in %s'", command->name);
    print_offer(rc_offer_for_operands(command));
    putchar('\n');
    for (size_t i = 0; i <= rc_command_option_count(command); i++) {
        const rc_option *option = rc_command_option(command, i);
        printf("complete -c reprocheck -n '__reprocheck_in %s' -l %s", command->name, option->name);
        if (option->letter)
            printf(" -s %c", option->letter);
        if (option->value) {
            printf(" -r");
            print_offer(rc_offer_for_value(option));
        }
        end_with_description(option->help);
    }
}

void rc_completion_print_fish(void)
{
    fputs(head, stdout);
    for (const rc_command *const *command = rc_commands; *command; command++)
        print_command(*command);
}
