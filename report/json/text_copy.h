/* Puts the terminal's report into a JSON document too, for a program that wants to show it. */
#ifndef RC_JSON_TEXT_COPY_H
#define RC_JSON_TEXT_COPY_H

#include "report/text/terminal.h"

#include <cjson/cJSON.h>

typedef struct rc_text_copy {
    FILE *file;
    char *text;
    size_t size;
} rc_text_copy;

rc_terminal rc_text_copy_open(rc_text_copy *copy);

/* Closes it, and adds what was printed as the member "text". */
void rc_text_copy_add(rc_text_copy *copy, cJSON *document);

#endif
