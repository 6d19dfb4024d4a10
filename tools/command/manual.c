/* Manual pages in roff, from the tables behind --help. */
#include "base/files.h"
#include "tools/command/command.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

typedef struct entry {
    const char *term, *meaning;
} entry;

static const entry statuses[] = {
    {"0", "The runs are identical."},
    {"1", "They diverged."},
    {"2", "A wrong call, a refusal, or input that cannot be read."},
    {"125", "Inconclusive: nothing seen differs, but not all was seen. `git bisect run` skips it."},
};

static const entry variables[] = {
    {"REPROCHECK_CACHE", "Where the PyTorch binding is kept; by default `~/.cache/reprocheck`."},
    {"CXX", "The C++20 compiler that builds it; by default the first that is found."},
    {"REPROCHECK_CUDA_GRAPHS",
     "With the value whole, nothing is added to CUDA graphs, and each is one kernel."},
    {"REPROCHECK_CUPTI", "The path of the libcupti to use."},
    {"NO_COLOR", "No colour in reports."},
};

/* Ends with a newline. Lines lose their indentation, and what is between backquotes is bold. */
static void put_text(FILE *file, const char *text)
{
    static const char *const escapes[] = {['\\'] = "\\e", ['-'] = "\\-", ['\''] = "\\(aq", ['~'] = "\\(ti"};
    bool bold = false;
    for (char before = '\n'; *text; text++) {
        unsigned char letter = (unsigned char)*text;
        if (before == '\n' && letter == ' ')
            continue;
        if (before == '\n' && letter == '.')
            fputs("\\&", file);
        if (letter == '`')
            fputs((bold = !bold) ? "\\fB" : "\\fR", file);
        else if (letter < RC_COUNT(escapes) && escapes[letter])
            fputs(escapes[letter], file);
        else
            fputc(letter, file);
        before = *text;
    }
    fputc('\n', file);
}

static void put_section(FILE *file, const char *title, const char *text)
{
    fprintf(file, ".SH %s\n", title);
    put_text(file, text);
}

static void put_entries(FILE *file, const entry *entries, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        fprintf(file, ".TP\n.B %s\n", entries[i].term);
        put_text(file, entries[i].meaning);
    }
}

static void put_head(FILE *file, const char *page, const char *summary)
{
    fputs(".TH ", file);
    for (const char *letter = page; *letter; letter++)
        fputc(toupper((unsigned char)*letter), file);
    fprintf(file, " 1 \"\" \"reprocheck " RC_VERSION "\"\n.nh\n.ad l\n.SH NAME\n%s \\- %c", page,
            tolower((unsigned char)*summary));
    put_text(file, summary + 1);
}

static void put_example(FILE *file, const char *example)
{
    fputs(".SH EXAMPLE\n.nf\n", file);
    put_text(file, example);
    fputs(".fi\n", file);
}

static void put_overview(FILE *file)
{
    put_head(file, "reprocheck", RC_PURPOSE);
    put_section(file, "SYNOPSIS", "`reprocheck` COMMAND [OPTION...]");
    put_section(
        file, "DESCRIPTION",
        "`reprocheck` hashes every kernel's inputs and outputs in an unmodified PyTorch or CUDA program.\n"
        "Of two such runs, it names the first kernel at which they part, its source line, the cause and a "
        "remedy.\n"
        "`reprocheck COMMAND --help` describes a command, and `reprocheck --version` this build.");
    fputs(".SH COMMANDS\n", file);
    for (const rc_command *const *command = rc_commands; *command; command++) {
        fprintf(file, ".TP\n.BR reprocheck\\-%s (1)\n", (*command)->name);
        put_text(file, (*command)->summary);
    }
    put_section(file, "EXIT STATUS",
                "`record` exits with its command's status, and what compares runs with:");
    put_entries(file, statuses, RC_COUNT(statuses));
    fputs(".SH ENVIRONMENT\n", file);
    put_entries(file, variables, RC_COUNT(variables));
    put_example(file, RC_EXAMPLE);
}

static void put_command(FILE *file, const char *page, const rc_command *command)
{
    put_head(file, page, command->summary);
    fprintf(file, ".SH SYNOPSIS\n.B reprocheck %s\n", command->name);
    put_text(file, command->usage);
    put_section(file, "DESCRIPTION", command->description);
    fputs(".SH OPTIONS\n", file);
    for (size_t i = 0; i <= rc_command_option_count(command); i++) {
        const rc_option *option = rc_command_option(command, i);
        fputs(".TP\n", file);
        if (option->letter)
            fprintf(file, "\\fB\\-%c\\fR, ", option->letter);
        char *form = rc_string_format("`--%s`%s%s", option->name, option->value ? " " : "",
                                      option->value ? option->value : "");
        put_text(file, form);
        free(form);
        put_text(file, option->help);
    }
    put_example(file, command->example);
    fputs(".SH SEE ALSO\n.BR reprocheck (1)\n", file);
}

/* `command` is NULL for the page of reprocheck itself. */
static bool write_page(const char *folder, const rc_command *command, rc_error *error)
{
    rc_path page = rc_path_format("reprocheck%s%s", command ? "-" : "", command ? command->name : "");
    rc_path path = rc_path_format("%s/%s.1", folder, page.text);
    FILE *file = fopen(path.text, "we");
    if (file && command)
        put_command(file, page.text, command);
    else if (file)
        put_overview(file);
    bool written = file && !ferror(file);
    return (file && fclose(file) == 0 && written) ||
           RC_FAIL(error, "cannot write '%s': %s", path.text, strerror(errno));
}

static int run(const rc_call *call)
{
    const char *folder = call->operands[0];
    rc_error error;
    bool good = rc_tree_make(folder, 0777, &error) && write_page(folder, NULL, &error);
    for (const rc_command *const *command = rc_commands; good && *command; command++)
        good = write_page(folder, *command, &error);
    return good ? 0 : rc_call_fail(call, &error);
}

const rc_command rc_command_manual = {
    .name = "manual",
    .summary = "Write the manual pages into a folder",
    .usage = "DIR",
    .description =
        "Writes reprocheck.1 and a page for each command into DIR, over any older ones. Every installation\n"
        "has them too, where `man reprocheck` finds them if the command's own folder is on PATH.",
    .example = "reprocheck manual ~/.local/share/man/man1",
    .fewest_operands = 1,
    .most_operands = 1,
    .run = run,
};
