/* What a certificate may claim, and checking a run against one. docs/certificates.md has the schema. */
#ifndef RC_CERTIFY_CERTIFY_H
#define RC_CERTIFY_CERTIFY_H

#include "certify/digests.h"
#include "diff/diff.h"

#define RC_CERTIFY_RUN_LIMIT 64      /* all the runs are open at once */
#define RC_CERTIFICATE_BYTES 1000000 /* the most that one may take */

typedef struct rc_certify_options {
    rc_code_reader code;
    bool whole_command;
} rc_certify_options;

/* Returns a sealed certificate. Otherwise NULL, with the reason in `error`; if that is a comparison's
 * verdict, `*finding` holds the comparison, and else its verdict is RC_ABSENT. Clear the finding either way.
 */
cJSON *rc_certify(rc_run *const *runs, size_t count, const rc_certify_options *options, rc_finding *finding,
                  rc_error *error);

typedef struct rc_certificate {
    const char *path;
    cJSON *document;
    rc_digests digests;
} rc_certificate;

/* Clear the certificate either way. */
bool rc_certificate_read(rc_certificate *certificate, const char *path, rc_error *error);
void rc_certificate_clear(rc_certificate *certificate);

/* Whether a run at level step cannot show all that it certifies. */
bool rc_certificate_needs_kernels(const rc_certificate *certificate);

/* Adds the paths that a run has to be recorded with as --result. */
void rc_certificate_results(const rc_certificate *certificate, rc_strings *paths);

/* Likewise for --data, as far as they exist here. */
void rc_certificate_data(const rc_certificate *certificate, rc_strings *paths);

/* Side 0 of the finding is the certificate. Fails only if the run is damaged. Clear the finding either way.
 */
bool rc_certificate_verify(const rc_certificate *certificate, rc_run *run, rc_finding *finding,
                           rc_error *error);

#endif
