#ifndef RC_JSON_JSON_H
#define RC_JSON_JSON_H

#include "base/json.h"
#include "store/manifest.h"

#include <cjson/cJSON.h>
#include <stdio.h>

/* An object with the "schema" member that every document starts with. */
cJSON *rc_json_document(void);

void rc_json_add_count(cJSON *object, const char *name, uint64_t count);

/* NULL and "" become null. */
void rc_json_add_optional(cJSON *object, const char *name, const char *text);
void rc_json_add_strings(cJSON *object, const char *name, const rc_strings *strings);
void rc_json_add_reasons(cJSON *object, const char *name, const rc_counts *counts);

/* Prints valid UTF-8 with no control codes, whatever the strings hold, and deletes the document. */
void rc_json_print(cJSON *document, FILE *file);

#endif
