#include "tools/command/record_summary.h"

#include "base/words.h"
#include "report/text/terminal.h"
#include "store/summary.h"

/* The letter of a Python option that keeps the recorder out, or 0. */
static char isolating_option(char *const *words)
{
    while (*words && !strstr(*words, "python"))
        words++;
    for (words += *words != NULL; *words && (*words)[0] == '-'; words++) {
        size_t switches = 1 + strspn(*words + 1, "bBdEiIOPqRsSuvx");
        const char *found = strpbrk(*words, "IES");
        if (found && found < *words + switches)
            return *found;
        if ((*words)[switches] == 'c' || (*words)[switches] == 'm')
            break;
        words +=
            strchr("WX", (*words)[switches]) && (*words)[switches] && !(*words)[switches + 1] && words[1];
    }
    return 0;
}

static void explain_silence(const rc_summary *summary, char *const *words)
{
    char option = isolating_option(words);
    if (summary->refusals.count)
        rc_terminal_complain("nothing was recorded, because nothing attached: %s",
                             summary->refusals.items[0]);
    else if (option)
        rc_terminal_complain("nothing was recorded, because nothing attached: with -%c, Python skips the "
                             "sitecustomize on PYTHONPATH that loads the recorder. Run it without -%c",
                             option, option);
    else
        rc_terminal_complain(
            "nothing was recorded, because nothing attached: the command ran no PyTorch operator "
            "and no CUDA kernel, or it kept the recorder out. Python must get PYTHONPATH and "
            "REPROCHECK_RINGS unchanged, and run without -I, -E or -S");
}

static void report_amount(const rc_collect_options *options, const rc_summary *summary)
{
    /* The ranks of other parts are not this one's to miss. */
    bool incomplete = summary->gaps.count > (options->shared && summary->lacks_rank);
    rc_phrase steps = rc_words_count(summary->steps, "step");
    rc_phrase amount =
        summary->kernels
            ? rc_words_format("%s and %s", rc_words_count(summary->kernels, "kernel").text, steps.text)
            : rc_words_format("the outcomes of %s", steps.text);
    rc_terminal_complain("recorded %s in %s%s%s%s", amount.text,
                         options->shared ? rc_words_format("part %s of ", options->part).text : "",
                         options->run, incomplete ? ", which is incomplete: " : "",
                         incomplete ? summary->gaps.items[0] : "");
    if (summary->unseen.count)
        rc_terminal_complain("some of it went unseen, such as %s. `reprocheck show` lists it all",
                             summary->unseen.items[0].reason);
    if (!summary->kernels && options->window.to)
        rc_terminal_complain("no kernel ran in the steps that --steps names");
}

void rc_record_summarise(const rc_collect_options *options)
{
    rc_error error;
    rc_run *run = rc_run_open_part(options->run, options->part, &error);
    if (!run) {
        rc_terminal_complain("%s", error.message);
        return;
    }
    rc_summary summary;
    rc_summary_init(&summary, run);
    if (!summary.kernels && !summary.outlined && rc_run_part(run, 0)->finished)
        explain_silence(&summary, options->command);
    else
        report_amount(options, &summary);
    rc_summary_clear(&summary);
    rc_run_close(run);
}
