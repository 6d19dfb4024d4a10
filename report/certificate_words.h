/* What a certificate says, for a reader who has never used reprocheck. Texts are for free(). */
#ifndef RC_REPORT_CERTIFICATE_WORDS_H
#define RC_REPORT_CERTIFICATE_WORDS_H

#include "store/facts.h"

#include <cjson/cJSON.h>

char *rc_certificate_paragraph(const cJSON *certificate);

/* Of a table that fits on one page. */
rc_facts rc_certificate_rows(const cJSON *certificate);

/* How the code that ran stands to its commit. */
char *rc_certificate_code(const cJSON *certificate);

/* What differed between the runs, or NULL. */
char *rc_certificate_variation(const cJSON *certificate);

/* The member `name` of each item from this one on, or NULL if there is none. */
char *rc_certificate_join(const cJSON *item, const char *name, const char *separator);

#endif
