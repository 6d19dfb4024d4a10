/* Certificates get published. Whatever text enters one comes through here, which puts "..." in place of all
 * that could be a secret or a private path. Results are short, valid UTF-8 without control codes, for free().
 */
#ifndef RC_CERTIFY_SCRUB_H
#define RC_CERTIFY_SCRUB_H

#include "store/summary.h"

/* Withholds each word that holds an absolute path, a URL or an account. */
char *rc_scrub_text(const char *text);

/* Whether a path is relative, and cannot lead out of the folder. */
bool rc_scrub_stays_inside(const char *path);

/* Of any other, only the last name is kept, unless that is the home folder's. */
char *rc_scrub_path(const char *path);

/* Likewise, but with the last two names. */
char *rc_scrub_path_with_folder(const char *path);

/* All of a command whose secrets are masked, with "~" for this user's home folder. */
char *rc_scrub_whole_command(const rc_strings *words);

/* The run's environment, with its command, in the order of its keys. */
rc_facts rc_scrub_environment(const rc_run *run, const rc_summary *summary);

#endif
