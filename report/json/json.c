#include "report/json/json.h"

#include "base/words.h"

enum {
    SCHEMA = 1
};

cJSON *rc_json_document(void)
{
    cJSON *document = cJSON_CreateObject();
    cJSON_AddNumberToObject(document, "schema", SCHEMA);
    return document;
}

void rc_json_add_count(cJSON *object, const char *name, uint64_t count)
{
    cJSON_AddNumberToObject(object, name, (double)count);
}

void rc_json_add_optional(cJSON *object, const char *name, const char *text)
{
    if (text && *text)
        cJSON_AddStringToObject(object, name, text);
    else
        cJSON_AddNullToObject(object, name);
}

void rc_json_add_strings(cJSON *object, const char *name, const rc_strings *strings)
{
    cJSON *array = cJSON_AddArrayToObject(object, name);
    for (size_t i = 0; i < strings->count; i++)
        cJSON_AddItemToArray(array, cJSON_CreateString(strings->items[i]));
}

void rc_json_add_reasons(cJSON *object, const char *name, const rc_counts *counts)
{
    cJSON *array = cJSON_AddArrayToObject(object, name);
    for (size_t i = 0; i < counts->count; i++) {
        cJSON *item = rc_json_append(array);
        cJSON_AddStringToObject(item, "reason", counts->items[i].reason);
        rc_json_add_count(item, "count", counts->items[i].count);
    }
}

void rc_json_print(cJSON *document, FILE *file)
{
    char *text = cJSON_Print(document);
    if (!text)
        rc_memory_exhausted();
    for (const char *at = text; *at;) {
        uint32_t point;
        size_t size = rc_utf8_next(at, &point);
        if (!size || (point >= ' ' && rc_utf8_is_control(point)))
            fprintf(file, "\\u%04x", size ? point : 0xFFFD);
        else
            fwrite(at, 1, size, file);
        at += size ? size : 1;
    }
    fputc('\n', file);
    free(text);
    cJSON_Delete(document);
}
