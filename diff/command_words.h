/* The words in which two commands differ. */
#ifndef RC_DIFF_COMMAND_WORDS_H
#define RC_DIFF_COMMAND_WORDS_H

#include "base/memory.h"

/* For each command, its own words with the option before them, and "..." for the rest. They are for free().
 */
void rc_command_words_compare(const rc_strings *const commands[2], char *brief[2]);

#endif
