#include "certify/document.h"

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/words.h"
#include "trace/bytes.h"
#include "trace/digest/digest.h"
#include "trace/hash.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define KIND "reprocheck certificate"
#define CHECKSUMS "checksums"
#define ADVICE "Get the original from its author"

enum {
    SCHEMA = 1
};

const cJSON *rc_document_member(const cJSON *object, const char *name)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, name) : NULL;
}

const cJSON *rc_document_first_item(const cJSON *object, const char *name)
{
    const cJSON *list = rc_document_member(object, name);
    return list ? list->child : NULL;
}

const char *rc_document_text(const cJSON *object, const char *name)
{
    const cJSON *item = rc_document_member(object, name);
    return item && cJSON_IsString(item) ? item->valuestring : "";
}

uint64_t rc_document_count(const cJSON *object, const char *name)
{
    const cJSON *item = rc_document_member(object, name);
    /* Past 2^53, a double skips whole numbers. */
    return item && cJSON_IsNumber(item) && item->valuedouble >= 0 && item->valuedouble <= 0x1p53
               ? (uint64_t)item->valuedouble
               : 0;
}

cJSON *rc_document_new(void)
{
    cJSON *document = cJSON_CreateObject();
    cJSON_AddNumberToObject(document, "schema", SCHEMA);
    cJSON_AddStringToObject(document, "kind", KIND);
    cJSON_AddStringToObject(document, "reprocheck", RC_VERSION);
    cJSON_AddStringToObject(document, "digest", RC_DIGEST_NAME);
    return document;
}

/* The parser bounds the depth. */
static uint64_t hash_value(const cJSON *json)
{
    uint64_t content = 0;
    if (cJSON_IsString(json))
        return rc_hash_mix_string('s', json->valuestring);
    if (cJSON_IsNumber(json))
        return rc_hash_mix('n', rc_hash_bytes(&json->valuedouble, sizeof json->valuedouble));
    for (const cJSON *item = json->child; item; item = item->next)
        content = cJSON_IsArray(json) ? rc_hash_mix(content, hash_value(item))
                                      : content + rc_hash_mix_string(hash_value(item), item->string);
    return rc_hash_mix(cJSON_IsArray(json)    ? 'a'
                       : cJSON_IsObject(json) ? 'o'
                       : cJSON_IsTrue(json)   ? 't'
                       : cJSON_IsFalse(json)  ? 'f'
                                              : '0',
                       content);
}

static rc_phrase checksum(const cJSON *member)
{
    return rc_words_format("%016" PRIx64, rc_hash_mix_string(hash_value(member), member->string));
}

/* Covers which members there are, so that one cannot vanish along with its checksum. */
static rc_phrase checksum_of_names(const cJSON *document)
{
    uint64_t sum = 0;
    for (const cJSON *member = document->child; member; member = member->next)
        sum += rc_hash_mix_string(0, member->string);
    return rc_words_format("%016" PRIx64, sum);
}

void rc_document_seal(cJSON *document)
{
    cJSON *checksums = cJSON_AddObjectToObject(document, CHECKSUMS);
    for (const cJSON *member = document->child; member; member = member->next)
        cJSON_AddStringToObject(checksums, member->string,
                                (member == checksums ? checksum_of_names(document) : checksum(member)).text);
}

static bool check_seal(const cJSON *document, const char *path, rc_error *error)
{
    const cJSON *checksums = rc_document_member(document, CHECKSUMS);
    if (!checksums || !cJSON_IsObject(checksums))
        return RC_FAIL(error, "the certificate '%s' was changed: its '" CHECKSUMS "' are missing. " ADVICE,
                       path);
    for (const cJSON *listed = checksums->child; listed; listed = listed->next)
        if (!rc_document_member(document, listed->string))
            return RC_FAIL(error, "the certificate '%s' was changed: its member '%.80s' is missing. " ADVICE,
                           path, listed->string);
    for (const cJSON *member = document->child; member; member = member->next) {
        const char *expected = rc_document_text(checksums, member->string);
        if (member != checksums && strcmp(expected, checksum(member).text) != 0)
            return RC_FAIL(error, "the certificate '%s' was changed: its member '%.80s' %s. " ADVICE, path,
                           member->string, *expected ? "does not match its checksum" : "has no checksum");
    }
    return (strcmp(rc_document_text(checksums, CHECKSUMS), checksum_of_names(document).text) == 0 &&
            cJSON_GetArraySize(checksums) == cJSON_GetArraySize(document)) ||
           RC_FAIL(
               error,
               "the certificate '%s' was changed: its members are not those that it was made with. " ADVICE,
               path);
}

static bool check_kind(const cJSON *document, const char *path, rc_error *error)
{
    /* A certificate whose kind was edited is known by its checksums, which then name the change. */
    if (strcmp(rc_document_text(document, "kind"), KIND) != 0 &&
        !rc_document_member(rc_document_member(document, CHECKSUMS), "kind"))
        return RC_FAIL(error,
                       "'%s' is not a certificate: its 'kind' is not \"" KIND
                       "\". `reprocheck certify` makes them",
                       path);
    if (rc_document_count(document, "schema") > SCHEMA)
        return RC_FAIL(error,
                       "the certificate '%s' has the newer schema %" PRIu64
                       ", and this version reads up to %d. Upgrade reprocheck",
                       path, rc_document_count(document, "schema"), SCHEMA);
    return check_seal(document, path, error) &&
           (strcmp(rc_document_text(document, "digest"), RC_DIGEST_NAME) == 0 ||
            RC_FAIL(
                error,
                "the certificate '%s' uses the digest '%.80s', and this version knows only '" RC_DIGEST_NAME
                "'. Upgrade reprocheck",
                path, rc_document_text(document, "digest")));
}

static bool read_file(const char *path, rc_bytes *text, rc_error *error)
{
    FILE *file = fopen(path, "re");
    char piece[1 << 14];
    for (size_t size; file && !feof(file) && !ferror(file) && text->size <= RC_LIMIT_JSON_BYTES.most &&
                      (size = fread(piece, 1, sizeof piece, file));)
        rc_bytes_put(text, piece, size);
    bool good = (file && !ferror(file)) ||
                RC_FAIL(error, "cannot read the certificate '%s': %s", path, strerror(errno));
    if (file)
        fclose(file);
    if (text->failed)
        rc_memory_exhausted();
    return good && (text->size || RC_FAIL(error, "the certificate '%s' is empty", path));
}

/* The parser would end a string there, and hide the rest from the checksum. */
static const char *find_null(const char *text, size_t size)
{
    for (const char *at = text; at < text + size; at += 1 + (*at == '\\' && at[1] == '\\'))
        if (!*at || strncmp(at, "\\u0000", 6) == 0)
            return at;
    return NULL;
}

static cJSON *parse(const char *text, size_t size, const char *path, rc_error *error)
{
    const char *end = find_null(text, size);
    cJSON *document = end ? NULL : cJSON_ParseWithOpts(text, &end, true);
    if (document)
        return document;
    size_t line = 1;
    for (const char *at = text; end && at < end; at++)
        line += *at == '\n';
    const char *start = strchr(text, '{');
    cJSON *inner = start && !find_null(text, size) ? cJSON_Parse(start) : NULL;
    bool is_surrounded = rc_document_member(inner, CHECKSUMS);
    cJSON_Delete(inner);
    if (is_surrounded)
        rc_error_set(
            error,
            "the certificate '%s' has other text around it, at line %zu. Keep only the text from its "
            "first { to its last }",
            path, line);
    else if (strstr(text, KIND))
        rc_error_set(
            error, "the certificate '%s' is damaged or cut short: it is not valid JSON at line %zu. " ADVICE,
            path, line);
    else
        rc_error_set(error, "'%s' is not a certificate: it is not valid JSON at line %zu", path, line);
    return NULL;
}

cJSON *rc_document_read(const char *path, rc_error *error)
{
    rc_path subject = rc_path_format("'%s' is no certificate: it is", path);
    rc_bytes bytes = {0};
    char *text = NULL;
    bool good =
        read_file(path, &bytes, error) &&
        rc_limit_check(RC_LIMIT_JSON_BYTES, bytes.size, subject.text, error) &&
        ((text = rc_text_decode(bytes.data, &bytes.size)) ||
         RC_FAIL(error, "the certificate '%s' is damaged or cut short: it is not valid UTF-16. " ADVICE,
                 path)) &&
        rc_limit_check_json(text, bytes.size, RC_LIMIT_CERTIFICATE_LIST, subject.text, error);
    cJSON *document = good ? parse(text, bytes.size, path, error) : NULL;
    free(text);
    rc_bytes_clear(&bytes);
    if (document && check_kind(document, path, error))
        return document;
    cJSON_Delete(document);
    return NULL;
}
