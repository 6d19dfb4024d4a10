/* Puts what was shown into a certificate's words and members. */
#ifndef RC_CERTIFY_STATEMENT_H
#define RC_CERTIFY_STATEMENT_H

#include "certify/agreement.h"

/* The part's fact in which `check` says what it varied for this run. */
#define RC_VARIED_KEY "varied"

/* Returns the certificate, not yet sealed. */
cJSON *rc_statement_make(const rc_agreement *agreement, bool whole_command);

#endif
