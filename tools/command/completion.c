#include "tools/command/completion.h"

#include "base/memory.h"

#include <string.h>

/* By what the help calls a value. Any other is a file. */
static const struct {
    const char *value;
    rc_offer offer;
} offers[] = {
    {"RUN", {RC_OFFER_FOLDERS, NULL}},
    {"DIR", {RC_OFFER_FOLDERS, NULL}},
    {"LEVEL", {RC_OFFER_CHOICES, "step kernel launch"}},
    {"N", {RC_OFFER_NOTHING, NULL}},
    {"RUNS", {RC_OFFER_NOTHING, NULL}},
    {"NAME", {RC_OFFER_NOTHING, NULL}},
    {"FROM:TO", {RC_OFFER_NOTHING, NULL}},
};

static const struct {
    const char *name;
    void (*print)(void);
} shells[] = {
    {"bash", rc_completion_print_bash}, {"zsh", rc_completion_print_zsh}, {"fish", rc_completion_print_fish}};

rc_offer rc_offer_for_value(const rc_option *option)
{
    for (size_t i = 0; i < RC_COUNT(offers); i++)
        if (strcmp(offers[i].value, option->value) == 0)
            return offers[i].offer;
    return (rc_offer){RC_OFFER_FILES, NULL};
}

rc_offer rc_offer_for_operands(const rc_command *command)
{
    if (!command->most_operands)
        return (rc_offer){command->takes_command ? RC_OFFER_COMMAND : RC_OFFER_NOTHING, NULL};
    return (rc_offer){command->choices ? RC_OFFER_CHOICES : RC_OFFER_FILES, command->choices};
}

void rc_completion_put_escaped(const char *text, const char *special)
{
    for (; *text; text++)
        printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
}

static int run(const rc_call *call)
{
    for (size_t i = 0; i < RC_COUNT(shells); i++) {
        if (strcmp(shells[i].name, call->operands[0]) == 0) {
            shells[i].print();
            return 0;
        }
    }
    return rc_call_misuse(call, "there is completion for bash, zsh and fish, not for '%s'",
                          call->operands[0]);
}

const rc_command rc_command_completion = {
    .name = "completion",
    .summary = "Print the script that makes a shell complete reprocheck's commands",
    .usage = "bash|zsh|fish",
    .description =
        "Put the example's line into ~/.bashrc, or with zsh in its place into ~/.zshrc. For fish, put\n"
        "`reprocheck completion fish | source` into ~/.config/fish/config.fish.",
    .example = "eval \"$(reprocheck completion bash)\"",
    .fewest_operands = 1,
    .most_operands = 1,
    .choices = "bash zsh fish",
    .run = run,
};
