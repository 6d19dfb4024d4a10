/* What a certificate says of files besides its digests: which to take as results, which differed, and what
 * those held that decide nothing. */
#ifndef RC_CERTIFY_FILES_H
#define RC_CERTIFY_FILES_H

#include "certify/agreement.h"
#include "diff/finding.h"

void rc_certified_files_add(cJSON *document, const rc_agreement *agreement);

/* Adds the paths to record with --result. None leads out of the current folder. */
void rc_certified_files_results(const cJSON *document, rc_strings *paths);

/* Lists the run's files that differ from the certificate's, and enters what that does not cover. */
void rc_certified_files_check(const cJSON *document, const rc_run *run, rc_finding *finding);

#endif
