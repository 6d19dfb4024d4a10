#include "report/json/text_copy.h"

rc_terminal rc_text_copy_open(rc_text_copy *copy)
{
    copy->file = open_memstream(&copy->text, &copy->size);
    if (!copy->file)
        rc_memory_exhausted();
    return rc_terminal_for(copy->file);
}

void rc_text_copy_add(rc_text_copy *copy, cJSON *document)
{
    if (fclose(copy->file) != 0)
        rc_memory_exhausted();
    cJSON_AddStringToObject(document, "text", copy->text);
    free(copy->text);
}
