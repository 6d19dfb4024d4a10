#include "report/html/html.h"

#include "report/text/terminal.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

enum {
    TEXT_BYTES = 1000
};

static void put_bytes(rc_html *out, const char *bytes, size_t size)
{
    out->size += fwrite(bytes, 1, size, out->file);
}

static void put_text(rc_html *out, const char *text, size_t room)
{
    static const char *const entities[128] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;"};
    while (*text) {
        char spelling[RC_SPELLING_SIZE];
        const char *entity =
            (unsigned char)*text < RC_COUNT(entities) ? entities[(unsigned char)*text] : NULL;
        text += rc_terminal_spell(text, spelling);
        const char *piece = entity ? entity : spelling;
        if (strlen(piece) > room) {
            put_bytes(out, "…", strlen("…"));
            return;
        }
        room -= strlen(piece);
        put_bytes(out, piece, strlen(piece));
    }
}

void rc_html_put(rc_html *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    for (const char *at = format; *at;) {
        size_t plain = strcspn(at, "%");
        put_bytes(out, at, plain);
        at += plain;
        if (!*at)
            break;
        char *type = (char *)at + 1;
        int precision = *type == '.' ? (int)strtol(type + 1, &type, 10) : -1;
        at = type + strspn(type, "zl") + 1;
        rc_phrase number = {0};
        if (*type == 's')
            put_text(out, va_arg(arguments, const char *), precision < 0 ? TEXT_BYTES : (size_t)precision);
        else if (*type == 'f' || *type == 'g')
            number = rc_words_format(*type == 'f' ? "%.*f" : "%.*g", precision, va_arg(arguments, double));
        else if (*type == 'd')
            number = rc_words_format("%d", va_arg(arguments, int));
        else if (*type == 'z')
            number = rc_words_format("%zu", va_arg(arguments, size_t));
        else if (*type == 'l')
            number = rc_words_format("%" PRIu64, va_arg(arguments, uint64_t));
        else
            number.text[0] = '%';
        put_bytes(out, number.text, strlen(number.text));
    }
    va_end(arguments);
}

void rc_html_allow(rc_html *out, size_t bytes)
{
    out->limit = out->size + bytes;
}

void rc_html_put_rest(rc_html *out, size_t count)
{
    if (count)
        rc_html_put(out, "<p class=\"aside\">And %s more, which <code>--json</code> lists.</p>\n",
                    rc_words_number(count).text);
}

void rc_html_put_list(rc_html *out, const rc_strings *items, size_t most)
{
    if (!items->count)
        return;
    size_t shown = 0;
    rc_html_put(out, "<ul>");
    while (shown < items->count && shown < most)
        rc_html_put(out, "<li>%s</li>", items->items[shown++]);
    rc_html_put(out, "</ul>\n");
    rc_html_put_rest(out, items->count - shown);
}
