/* A progress line on the last row of a terminal. The command's own output scrolls above it, untouched. */
#ifndef RC_COMMAND_PROGRESS_H
#define RC_COMMAND_PROGRESS_H

/* Does nothing unless standard error is a terminal on which this process is in the foreground. */
void rc_progress_show(const char *text);
void rc_progress_hide(void);

#endif
