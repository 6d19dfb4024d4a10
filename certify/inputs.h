/* What a certificate says was run, and on what. */
#ifndef RC_CERTIFY_INPUTS_H
#define RC_CERTIFY_INPUTS_H

#include "certify/agreement.h"
#include "diff/finding.h"

#define RC_INPUT_NOT_ALIKE "it was not the same in all runs" /* as its `missing` */

/* Adds nothing if a run is too old to list its inputs. */
void rc_certified_inputs_add(cJSON *document, const rc_agreement *agreement);

void rc_certified_inputs_read(const cJSON *document, rc_run_inputs *inputs);

/* Such as "the data file data.csv", for each that was not the same in all runs. */
rc_strings rc_certified_inputs_list_unlike(const cJSON *document);

/* For a closed finding: lists the run's inputs that differ, and has the remedy start with those. */
void rc_certified_inputs_check(const cJSON *document, rc_finding *finding);

#endif
