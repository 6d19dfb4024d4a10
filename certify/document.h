/* A certificate as a JSON document. Each of its members has a checksum over its content, not its bytes, so
 * that line ends, indentation and the order of keys may change, and anything else is noticed and named. The
 * checksums detect accidents: anyone can compute them. */
#ifndef RC_CERTIFY_DOCUMENT_H
#define RC_CERTIFY_DOCUMENT_H

#include "base/error.h"

#include <cjson/cJSON.h>
#include <stdint.h>

/* With the members that say what it is. */
cJSON *rc_document_new(void);

/* Adds the checksums. Nothing may change after that. */
void rc_document_seal(cJSON *document);

/* Reads a certificate in UTF-8 or UTF-16, and checks its kind, its version and its checksums. */
cJSON *rc_document_read(const char *path, rc_error *error);

/* These give NULL, "" and 0 for what is absent or of another type. */
const cJSON *rc_document_member(const cJSON *object, const char *name);
const char *rc_document_text(const cJSON *object, const char *name);
uint64_t rc_document_count(const cJSON *object, const char *name);

/* The first item of the list `name`, or NULL. */
const cJSON *rc_document_first_item(const cJSON *object, const char *name);

#endif
