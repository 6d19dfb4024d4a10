/* Enters a run's outcomes in the ledger, against those of a certificate. */
#ifndef RC_CERTIFY_OUTCOMES_H
#define RC_CERTIFY_OUTCOMES_H

#include "certify/digests.h"
#include "diff/finding.h"

/* Side 0 of the finding is the certificate. Adds an origin if anything conflicts. */
void rc_certified_outcomes_check(const rc_digests *digests, rc_run *run, rc_finding *finding);

#endif
