/* What is worth knowing beside the verdict. */
#include "diff/command_words.h"
#include "diff/differ.h"
#include "diff/frameworks/operators.h"

enum {
    LISTED_PLACES = 3, /* so that a note stays one readable sentence */
    LISTED_RACES = 32  /* a large model can have such a kernel on very many lines */
};

void rc_notes_on_environment(rc_differ *differ)
{
    rc_finding *finding = differ->finding;
    const rc_facts *a = &finding->summaries[0].environment, *b = &finding->summaries[1].environment;
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        int order = i == a->count ? 1 : j == b->count ? -1 : strcmp(a->items[i].key, b->items[j].key);
        rc_change change = {
            .key = order <= 0 ? a->items[i].key : b->items[j].key,
            .values = {order <= 0 ? a->items[i].value : "", order >= 0 ? b->items[j].value : ""}};
        i += order <= 0;
        j += order >= 0;
        /* An unset variable means something. Other facts are absent where a run had no use for them. */
        if (order ? strncmp(change.key, "env.", 4) != 0 : strcmp(change.values[0], change.values[1]) == 0)
            continue;
        if (strcmp(change.key, "command") == 0 && finding->summaries[0].in_process &&
            finding->summaries[1].in_process)
            continue;
        const rc_strings *commands[2] = {&rc_run_part(differ->runs[0], 0)->command,
                                         &rc_run_part(differ->runs[1], 0)->command};
        if (strcmp(change.key, "command") == 0)
            rc_command_words_compare(commands, change.brief);
        RC_PUSH(&finding->environment, change);
    }
    rc_finding_note_machines(finding);
}

static uint64_t place_key(const rc_site *site)
{
    return rc_site_key(site) + site->phase;
}

static void note_extra_kernels(rc_differ *differ, int side)
{
    rc_map others = {0};
    rc_strings places = {0};
    for (uint32_t i = 0; i < rc_run_site_count(differ->runs[!side]); i++)
        rc_map_add(&others, place_key(rc_run_site(differ->runs[!side], i)));
    for (uint32_t i = 0; i < rc_run_site_count(differ->runs[side]) && places.count <= LISTED_PLACES; i++) {
        const rc_site *site = rc_run_site(differ->runs[side], i);
        if (site->kind == RC_KERNEL && site->line_count && !rc_map_find(&others, place_key(site)))
            rc_say(&places, "%s", rc_describe_place(site).text);
    }
    char *list = rc_string_copy("");
    for (size_t i = 0; i < places.count; i++)
        rc_string_append(&list, "%s%s", i ? ", " : " (at ", i < LISTED_PLACES ? places.items[i] : "...");
    const rc_summary *summaries = differ->finding->summaries;
    rc_say(&differ->finding->notes, "%s ran %s than %s%s%s. All that the two have in common agrees.",
           rc_differ_name(differ, side),
           rc_words_count(summaries[side].kernels - summaries[!side].kernels, "more kernel").text,
           rc_differ_name(differ, !side), list, *list ? ")" : "");
    free(list);
    rc_strings_clear(&places);
    rc_map_clear(&others);
}

/* A device kernel outside the table can be judged only by its machine code. */
static bool could_race(const rc_differ *differ, int side, const rc_site *site, rc_map *disassembled)
{
    enum {
        DISASSEMBLY_LIMIT = 16 /* each starts a disassembler, which is slow for the sake of a note */
    };
    rc_code_reader read = differ->options->code;
    rc_code_facts code = {0};
    if (site->flags & RC_OPERATOR_LAUNCH && site->launch_count && read &&
        disassembled->count < DISASSEMBLY_LIMIT && rc_map_add(disassembled, rc_site_key(site)))
        read(differ->runs[side], site, &code);
    return rc_operator_is_atomic(site) || (code.known && code.float_atomics);
}

void rc_notes_on_agreement(rc_differ *differ)
{
    rc_finding *finding = differ->finding;
    rc_map disassembled = {0};
    RC_EACH_SIDE (side) {
        for (uint32_t i = 0;
             i < rc_run_site_count(differ->runs[side]) && finding->could_race.count < LISTED_RACES; i++) {
            const rc_site *site = rc_run_site(differ->runs[side], i);
            if (site->kind == RC_KERNEL && could_race(differ, side, site, &disassembled) &&
                rc_run_uses_site(differ->runs[side], i))
                rc_say(&finding->could_race, "%s%s", rc_describe_name(site->name).text,
                       rc_describe_at(site).text);
        }
        const rc_summary *own = &finding->summaries[side], *other = &finding->summaries[!side];
        if (own->kernels > other->kernels && !own->outlined && !other->outlined &&
            own->first_step == other->first_step && !rc_run_training(differ->runs[0]) &&
            !rc_run_training(differ->runs[1]))
            note_extra_kernels(differ, side);
    }
    rc_map_clear(&disassembled);
}
