/* Words as a person can paste them into a shell. The results are for free(). */
#ifndef RC_BASE_SHELL_H
#define RC_BASE_SHELL_H

char *rc_shell_quote(const char *word);

/* `words` ends with NULL. */
char *rc_shell_join(char *const *words);

#endif
