#include "report/html/html.h"

#include "report/text/terminal.h"

#include <printf.h>
#include <stdarg.h>
#include <string.h>

enum {
    TEXT_BYTES = 1000 /* of one text from a run, which the bound on a page's size counts on: see page.c */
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

/* Moves past the arguments that a conversion takes. */
static void skip_arguments(const char *conversion, va_list *arguments)
{
    int types[3]; /* a width, a precision and the value */
    size_t count = parse_printf_format(conversion, RC_COUNT(types), types);
    // NOLINTBEGIN(bugprone-branch-clone): it does not look at the types
    for (size_t i = 0; i < count && i < RC_COUNT(types); i++) {
        int type = types[i] & ~PA_FLAG_MASK;
        if (types[i] & PA_FLAG_PTR || type == PA_STRING || type == PA_WSTRING || type == PA_POINTER)
            (void)va_arg(*arguments, void *);
        else if (type == PA_DOUBLE && types[i] & PA_FLAG_LONG_DOUBLE)
            (void)va_arg(*arguments, long double);
        else if (type == PA_DOUBLE)
            (void)va_arg(*arguments, double);
        else if (types[i] & (PA_FLAG_LONG | PA_FLAG_LONG_LONG))
            (void)va_arg(*arguments, long long);
        else
            (void)va_arg(*arguments, int);
    }
    // NOLINTEND(bugprone-branch-clone)
}

__attribute__((format(printf, 2, 0))) static void put_conversion(rc_html *out, const char *conversion,
                                                                 va_list *arguments)
{
    char *end = (char *)conversion + 1;
    size_t room = *end == '.' ? strtoul(end + 1, &end, 10) : TEXT_BYTES;
    if (*end == 's') {
        put_text(out, va_arg(*arguments, const char *), room);
        return;
    }
    char text[TEXT_BYTES + 2]; /* a byte more than fits, so that a cut is shown */
    va_list copy;
    va_copy(copy, *arguments);
    vsnprintf(text, sizeof text, conversion, copy);
    va_end(copy);
    skip_arguments(conversion, arguments);
    put_text(out, text, TEXT_BYTES);
}

void rc_html_put(rc_html *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    for (const char *at = format; *at;) {
        size_t length = *at == '%' ? 2 + strspn(at + 1, "#0- +'123456789.*hlLjzt") : strcspn(at, "%");
        if (*at == '%')
            put_conversion(out, rc_words_format("%.*s", (int)length, at).text, &arguments);
        else
            put_bytes(out, at, length);
        at += length;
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
