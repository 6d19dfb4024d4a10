#include "base/text.h"

#include "base/memory.h"

#include <iconv.h>
#include <stdbool.h>
#include <string.h>

static size_t mark_length(const char *data, size_t size, const char *mark)
{
    return size >= strlen(mark) && memcmp(data, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
}

char *rc_text_decode(const void *data, size_t *size)
{
    char *text = rc_memory_new(2 * *size + 1, 1), *in = (char *)data, *out = text;
    if (!mark_length(in, *size, "\xFF\xFE") && !mark_length(in, *size, "\xFE\xFF")) {
        size_t mark = mark_length(in, *size, "\xEF\xBB\xBF");
        *size -= mark;
        return *size ? memcpy(text, in + mark, *size) : text;
    }
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    size_t room = 2 * *size;
    bool converted = converter != (iconv_t)-1 && iconv(converter, &in, size, &out, &room) != (size_t)-1;
    if (converter != (iconv_t)-1)
        iconv_close(converter);
    *size = (size_t)(out - text);
    if (converted)
        return text;
    free(text);
    return NULL;
}
