/* A certificate for people: in a terminal, and as a paragraph and a table for a thesis. */
#ifndef RC_REPORT_CERTIFICATE_H
#define RC_REPORT_CERTIFICATE_H

#include "report/text/terminal.h"

#include <cjson/cJSON.h>

void rc_certificate_print(rc_terminal out, const cJSON *certificate);

/* These two are for free(). The LaTeX is a fragment for \input, and needs no package. */
char *rc_certificate_markdown(const cJSON *certificate);
char *rc_certificate_latex(const cJSON *certificate);

#endif
