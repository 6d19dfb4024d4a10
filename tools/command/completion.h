/* Shell completion, from the tables behind --help. Each shell's script has a file of its own. */
#ifndef RC_COMMAND_COMPLETION_H
#define RC_COMMAND_COMPLETION_H

#include "tools/command/command.h"

typedef enum rc_offer_kind {
    RC_OFFER_NOTHING,
    RC_OFFER_FILES,
    RC_OFFER_FOLDERS,
    RC_OFFER_CHOICES,
    RC_OFFER_COMMAND
} rc_offer_kind;

/* What the Tab key offers at some point of a command line. */
typedef struct rc_offer {
    rc_offer_kind kind;
    const char *choices; /* between spaces */
} rc_offer;

/* For an option that takes a value. */
rc_offer rc_offer_for_value(const rc_option *option);
rc_offer rc_offer_for_operands(const rc_command *command);

/* Puts a backslash before each of the `special` characters. */
void rc_completion_put_escaped(const char *text, const char *special);

void rc_completion_print_bash(void);
void rc_completion_print_zsh(void);
void rc_completion_print_fish(void);

#endif
