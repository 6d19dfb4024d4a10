#include "certify/files.h"

#include "base/json.h"
#include "base/words.h"
#include "certify/document.h"
#include "certify/scrub.h"

#include <inttypes.h>
#include <string.h>

enum {
    LIST_LIMIT = 32 /* files in one list, so that the certificate fits RC_CERTIFICATE_BYTES */
};

static bool is_plain(const rc_file *file)
{
    return file->flags & (RC_FILE_WRITTEN | RC_FILE_CHANGED) &&
           !(file->flags & (RC_FILE_CHECKPOINT | RC_FILE_ARRAY | RC_FILE_GONE | RC_FILE_UNREAD));
}

static const rc_file *find_plain(const rc_run *run, const char *path)
{
    const rc_files *files = &rc_run_part(run, 0)->files;
    for (size_t i = 0; i < files->count; i++)
        if (is_plain(&files->items[i]) && strcmp(files->items[i].path, path) == 0)
            return &files->items[i];
    return NULL;
}

static rc_phrase digest_of(const rc_file *file)
{
    return rc_words_format("%016" PRIx64, file->bytes);
}

static cJSON *add_name(cJSON *list, const char *member, const char *text)
{
    cJSON *item = rc_json_append(list);
    char *name = rc_scrub_path(text);
    cJSON_AddStringToObject(item, member, name);
    free(name);
    return item;
}

static bool is_alike_in_all(const rc_agreement *agreement, const rc_file *file)
{
    bool alike = is_plain(file) && rc_scrub_stays_inside(file->path);
    for (size_t i = 1; alike && i < agreement->count; i++) {
        const rc_file *other = find_plain(agreement->runs[i], file->path);
        alike = other && other->bytes == file->bytes;
    }
    return alike;
}

void rc_certified_files_add(cJSON *document, const rc_agreement *agreement)
{
    cJSON *results = cJSON_AddArrayToObject(document, "results"),
          *alike = cJSON_AddArrayToObject(document, "files");
    const rc_files *files = &rc_run_part(agreement->runs[0], 0)->files;
    for (size_t i = 0; i < files->count; i++) {
        const rc_file *file = &files->items[i];
        if (file->flags == RC_FILE_RESULT && cJSON_GetArraySize(results) < RC_PLACE_LIMIT)
            add_name(results, rc_scrub_stays_inside(file->path) ? "path" : "name", file->path);
        else if (cJSON_GetArraySize(alike) < LIST_LIMIT && is_alike_in_all(agreement, file))
            cJSON_AddStringToObject(add_name(alike, "path", file->path), "digest", digest_of(file).text);
    }
    cJSON *left_out = cJSON_AddArrayToObject(document, "not_certified");
    for (size_t i = 0; i < agreement->differing_files.count && i < LIST_LIMIT; i++)
        add_name(left_out, "what", agreement->differing_files.items[i]);
    for (size_t i = 0; i < agreement->not_certified.count && i < LIST_LIMIT; i++)
        cJSON_AddStringToObject(rc_json_append(left_out), "what", agreement->not_certified.items[i]);
    if (agreement->differing_files.count > LIST_LIMIT || agreement->not_certified.count > LIST_LIMIT)
        cJSON_AddStringToObject(rc_json_append(left_out), "what", "and more");
}

void rc_certified_files_results(const cJSON *document, rc_strings *paths)
{
    for (const cJSON *item = rc_document_first_item(document, "results"); item; item = item->next)
        if (rc_scrub_stays_inside(rc_document_text(item, "path")))
            rc_say(paths, "%s", rc_document_text(item, "path"));
}

static bool has_certified_bytes(const cJSON *document, const rc_run *run, const char *path)
{
    const rc_file *plain = find_plain(run, path);
    for (const cJSON *item = rc_document_first_item(document, "files"); plain && item; item = item->next)
        if (strcmp(rc_document_text(item, "path"), path) == 0)
            return strcmp(digest_of(plain).text, rc_document_text(item, "digest")) == 0;
    return false;
}

/* If a certificate has results, the tally compares them all. If not, one passes only by the digest of its
 * bytes. */
static void doubt_further_results(const cJSON *document, const rc_run *run, rc_finding *finding)
{
    if (cJSON_GetArraySize(cJSON_GetObjectItem(document, "results")))
        return;
    const rc_files *files = &rc_run_part(run, 0)->files;
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].flags == RC_FILE_RESULT &&
            !has_certified_bytes(document, run, files->items[i].path))
            rc_ledger_open(&finding->ledger, RC_METRICS, "Certify runs that were recorded with --result.",
                           "The certificate does not vouch for what the result %s holds.",
                           files->items[i].path);
}

void rc_certified_files_check(const cJSON *document, const rc_run *run, rc_finding *finding)
{
    for (const cJSON *item = rc_document_first_item(document, "files"); item; item = item->next) {
        const rc_file *file = find_plain(run, rc_document_text(item, "path"));
        if (file && strcmp(digest_of(file).text, rc_document_text(item, "digest")) != 0)
            rc_say(&finding->differing_files, "%s", file->path);
    }
    for (const cJSON *item = rc_document_first_item(document, "not_certified"); item; item = item->next)
        rc_ledger_excuse(&finding->ledger, "%s, which the certificate does not cover.",
                         rc_document_text(item, "what"));
    doubt_further_results(document, run, finding);
    const rc_files *files = &rc_run_part(run, 0)->files;
    for (size_t i = 0; rc_run_part_count(run) == 1 && i < files->count; i++)
        if (files->items[i].flags & RC_FILE_RESULT && files->items[i].flags != RC_FILE_RESULT)
            rc_ledger_add_result(&finding->ledger, finding->paths[1], &files->items[i]);
}
