/* What a certificate says was run, and on what. */
#ifndef RC_CERTIFY_INPUTS_H
#define RC_CERTIFY_INPUTS_H

#include "certify/agreement.h"
#include "diff/finding.h"

/* Adds nothing if a run is too old to list its inputs. */
void rc_certified_inputs_add(cJSON *document, const rc_agreement *agreement);

void rc_certified_inputs_read(const cJSON *document, rc_run_inputs *inputs);

/* For a closed finding: lists the run's inputs that differ, and has the remedy start with those. */
void rc_certified_inputs_check(const cJSON *document, rc_finding *finding);

#endif
