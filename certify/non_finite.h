/* What a certificate says of a NaN or an infinity that reached an outcome. */
#ifndef RC_CERTIFY_NON_FINITE_H
#define RC_CERTIFY_NON_FINITE_H

#include "certify/agreement.h"

#include <cjson/cJSON.h>

/* Adds the member `non_finite`, which is null if there is none. */
void rc_certified_non_finite_add(cJSON *document, const rc_agreement *agreement);

#endif
