#include "report/text/terminal.h"

#include "base/memory.h"
#include "base/words.h"

#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    WIDTH = 100,    /* longer lines are hard to read, however wide the terminal is */
    NARROWEST = 40, /* a terminal that says less gets WIDTH, since little would fit beside a label */
    LABEL_WIDTH = 7,
    TEXT_COLUMN = LABEL_WIDTH + 3 /* two spaces before the label, and one after it */
};

rc_terminal rc_terminal_for(FILE *file)
{
    const char *no_colour = getenv("NO_COLOR"), *term = getenv("TERM");
    bool colour = isatty(fileno(file)) && !(no_colour && *no_colour) && !(term && strcmp(term, "dumb") == 0);
    struct winsize size;
    bool is_narrow =
        ioctl(fileno(file), TIOCGWINSZ, &size) == 0 && size.ws_col >= NARROWEST && size.ws_col < WIDTH;
    return (rc_terminal){file, colour, is_narrow ? size.ws_col : WIDTH};
}

size_t rc_terminal_spell(const char *text, char spelling[RC_SPELLING_SIZE])
{
    uint32_t point;
    size_t size = rc_utf8_next(text, &point);
    if (!size)
        snprintf(spelling, RC_SPELLING_SIZE, "\\x%02x", (unsigned char)*text);
    else if (point == '\t')
        snprintf(spelling, RC_SPELLING_SIZE, " ");
    else if (rc_utf8_is_control(point))
        snprintf(spelling, RC_SPELLING_SIZE, point < 0x100 ? "\\x%02x" : "\\u%04x", point);
    else
        *(char *)mempcpy(spelling, text, size) = 0;
    return size ? size : 1;
}

static void put_escaped(FILE *file, const char *text, size_t length)
{
    for (const char *end = text + length; text < end;) {
        char spelling[RC_SPELLING_SIZE];
        text += rc_terminal_spell(text, spelling);
        fputs(spelling, file);
    }
}

/* Formats the calling function's `format` and the arguments after it. */
#define FORMAT_ARGUMENTS(text)                                                                               \
    do {                                                                                                     \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        if (vasprintf(&(text), format, arguments) < 0)                                                       \
            rc_memory_exhausted();                                                                           \
        va_end(arguments);                                                                                   \
    } while (0)

void rc_terminal_put(rc_terminal out, rc_style style, const char *format, ...)
{
    static const char *const codes[] = {
        [RC_BOLD] = "1", [RC_FAINT] = "2", [RC_GOOD] = "1;32", [RC_BAD] = "1;31", [RC_DOUBTFUL] = "1;33"};
    char *text;
    FORMAT_ARGUMENTS(text);
    if (out.colour && style)
        fprintf(out.file, "\033[%sm", codes[style]);
    put_escaped(out.file, text, strlen(text));
    if (out.colour && style)
        fputs("\033[0m", out.file);
    free(text);
}

void rc_terminal_end_line(rc_terminal out)
{
    fputc('\n', out.file);
}

static void put_line(rc_terminal out, char *text)
{
    put_escaped(out.file, text, strlen(text));
    rc_terminal_end_line(out);
    free(text);
}

void rc_terminal_line(rc_terminal out, const char *format, ...)
{
    char *text;
    FORMAT_ARGUMENTS(text);
    put_line(out, text);
}

static void put_label(rc_terminal out, const char *label)
{
    rc_terminal_put(out, *label ? RC_FAINT : RC_PLAIN, "  %-*s ", LABEL_WIDTH, label);
}

void rc_terminal_field(rc_terminal out, const char *label, const char *format, ...)
{
    char *text;
    FORMAT_ARGUMENTS(text);
    const char *rest = text;
    do {
        size_t length = strcspn(rest, " ");
        for (size_t next; rest[length] &&
                          (next = length + 1 + strcspn(rest + length + 1, " ")) + TEXT_COLUMN <= out.width;)
            length = next;
        put_label(out, rest == text ? label : "");
        put_escaped(out.file, rest, length);
        rc_terminal_end_line(out);
        rest += length + strspn(rest + length, " ");
    } while (*rest);
    free(text);
}

void rc_terminal_field_unwrapped(rc_terminal out, const char *label, const char *format, ...)
{
    char *text;
    FORMAT_ARGUMENTS(text);
    put_label(out, label);
    put_line(out, text);
}

void rc_terminal_complain(const char *format, ...)
{
    char *text;
    FORMAT_ARGUMENTS(text);
    fputs("reprocheck: ", stderr);
    put_line(rc_terminal_for(stderr), text);
}

void rc_terminal_list(rc_terminal out, const char *label, const rc_strings *items)
{
    for (size_t i = 0; i < items->count; i++)
        rc_terminal_field(out, i ? "" : label, "%s", items->items[i]);
}
