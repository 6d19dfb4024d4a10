/* Text for people. Whatever comes from a run is printed through here, where control codes are made harmless.
 */
#ifndef RC_TEXT_TERMINAL_H
#define RC_TEXT_TERMINAL_H

#include "base/memory.h"

#include <stdbool.h>
#include <stdio.h>

typedef enum rc_style {
    RC_PLAIN,
    RC_BOLD,
    RC_FAINT,
    RC_GOOD,
    RC_BAD,
    RC_DOUBTFUL
} rc_style;

typedef struct rc_terminal {
    FILE *file;
    bool colour;
    size_t width; /* at which fields wrap */
} rc_terminal;

/* Colour only on a terminal, and never with NO_COLOR. */
rc_terminal rc_terminal_for(FILE *file);

#define RC_SPELLING_SIZE 12 /* holds the longest escape and its terminator */

/* Gives the first character of `text` as it is safe to show: itself, or an escape such as \x1b. Returns how
 * many bytes of `text` that stands for. */
size_t rc_terminal_spell(const char *text, char spelling[RC_SPELLING_SIZE]);

/* Even a newline in the result is escaped: only rc_terminal_end_line and rc_terminal_line end a line. */
__attribute__((format(printf, 3, 4))) void rc_terminal_put(rc_terminal out, rc_style style,
                                                           const char *format, ...);
__attribute__((format(printf, 2, 3))) void rc_terminal_line(rc_terminal out, const char *format, ...);
void rc_terminal_end_line(rc_terminal out);

/* An indented label, then text wrapped beside it. `label` may be "". */
__attribute__((format(printf, 3, 4))) void rc_terminal_field(rc_terminal out, const char *label,
                                                             const char *format, ...);

/* A field for each item. Only the first has the label. */
void rc_terminal_list(rc_terminal out, const char *label, const rc_strings *items);

/* As rc_terminal_field, on one line however long: for a command that someone will paste. */
__attribute__((format(printf, 3, 4))) void rc_terminal_field_unwrapped(rc_terminal out, const char *label,
                                                                       const char *format, ...);

/* "reprocheck: ..." on standard error. */
__attribute__((format(printf, 1, 2))) void rc_terminal_complain(const char *format, ...);

#endif
