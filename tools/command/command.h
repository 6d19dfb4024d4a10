/* A subcommand: its description, from which its help, manual page and completion are made, and the call that
 * it gets. */
#ifndef RC_COMMAND_COMMAND_H
#define RC_COMMAND_COMMAND_H

#include "base/error.h"
#include "diff/finding.h"

#include <stdint.h>
#include <stdio.h>

enum {
    RC_EXIT_IDENTICAL = 0,
    RC_EXIT_DIVERGED = 1,
    RC_EXIT_REFUSED = 2,
    RC_EXIT_INCONCLUSIVE = 125,
    RC_EXIT_RECORD_FAILED = 125 /* `record` keeps the small numbers for its command */
};

#define RC_OPTION_LIMIT 16

#define RC_RESULT_OPTION                                                                                     \
    {                                                                                                        \
        "result", 0, "PATH",                                                                                 \
            "A file or folder that the command writes, and that has to agree; may be repeated"               \
    }
#define RC_DATA_OPTION                                                                                       \
    {                                                                                                        \
        "data", 0, "PATH", "A file or folder of data, whose digest is kept and certified; may be repeated"   \
    }
#define RC_PURPOSE "Finds the first kernel at which two training runs part, and why"
#define RC_EXAMPLE                                                                                           \
    "reprocheck record -o a -- python train.py\n"                                                            \
    "  reprocheck record -o b -- python train.py\n"                                                          \
    "  reprocheck diff a b"

typedef struct rc_option {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* what the help calls its value; NULL for a switch */
    const char *help;
} rc_option;

typedef struct rc_call rc_call;

typedef struct rc_command {
    const char *name, *summary;
    const char *usage; /* what follows its name */
    const char *description, *example;
    rc_option options[RC_OPTION_LIMIT];
    int fewest_operands, most_operands;
    const char *choices; /* the words that an operand can be, between spaces; NULL for a path */
    bool takes_command;  /* after "--", or in place of operands if it has none */
    int misuse_status;   /* 0 for RC_EXIT_REFUSED */
    int (*run)(const rc_call *call);
} rc_command;

struct rc_call {
    const rc_command *command;
    const char *values[RC_OPTION_LIMIT];
    rc_strings results; /* every value of --result, which may be repeated */
    rc_strings data;    /* and of --data */
    char **operands;
    int operand_count;
    char **words; /* of the user's command, ending with NULL; NULL if there is none */
};

/* Parses the arguments that follow the subcommand's name in `argv[0]`, and runs it. */
int rc_command_run(const rc_command *command, int argc, char **argv);

/* Of its own options, which do not include --help. */
size_t rc_command_option_count(const rc_command *command);

/* Its option at `index`, and --help at the index after its last. */
const rc_option *rc_command_option(const rc_command *command, size_t index);

void rc_command_print_help(const rc_command *command, FILE *file);

/* An option's value, "" for a switch that is on, or NULL. */
const char *rc_call_value(const rc_call *call, const char *option);

/* Leaves `*number` alone if the option is absent. */
bool rc_call_number(const rc_call *call, const char *option, uint64_t *number, rc_error *error);

/* Both print the message and return the status to exit with. The second also points to the help. */
int rc_call_fail(const rc_call *call, const rc_error *error);
__attribute__((format(printf, 2, 3))) int rc_call_misuse(const rc_call *call, const char *format, ...);

int rc_verdict_status(rc_verdict verdict);

/* Whether this is a value of --level. */
bool rc_level_check(const char *level, rc_error *error);

extern const rc_command rc_command_record;
extern const rc_command rc_command_diff;
extern const rc_command rc_command_show;
extern const rc_command rc_command_replay;
extern const rc_command rc_command_check;
extern const rc_command rc_command_compare;
extern const rc_command rc_command_certify;
extern const rc_command rc_command_verify;
extern const rc_command rc_command_doctor;
extern const rc_command rc_command_completion;
extern const rc_command rc_command_manual;

/* All of them, ending with NULL. */
extern const rc_command *const rc_commands[];

#endif
