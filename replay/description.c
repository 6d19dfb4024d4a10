#include "replay/description.h"

#include "base/files.h"
#include "base/limits.h"

cJSON *rc_description_read(const char *folder, const char *name, rc_error *error)
{
    rc_path subject = rc_path_format("its %s is", name);
    rc_mapping file;
    cJSON *json = NULL;
    if (!rc_file_map(rc_path_format("%s/%s", folder, name).text, &file))
        rc_error_set(error, "%s missing", subject.text);
    else if (rc_limit_check_json((const char *)file.data, file.size, RC_LIMIT_JSON_VALUES, subject.text,
                                 error) &&
             !(json = cJSON_ParseWithLength((const char *)file.data, file.size)))
        rc_error_set(error, "%s malformed", subject.text);
    rc_file_unmap(&file);
    return json;
}

const char *rc_description_text(const cJSON *object, const char *name)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItem(object, name));
    return text ? text : "";
}
