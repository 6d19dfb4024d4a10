#include "base/secrets.h"

#include <regex.h>
#include <string.h>

#define NAME "[-A-Za-z0-9_.]+"
#define VALUE "(\"[^\"]*\"|'[^']*'|[^-[:space:]&;,}'\"][^[:space:]&;,}'\"]*)"

typedef enum pattern {
    SECRET_NAME,
    INNOCENT_NAME,
    SWITCH,
    LONE_NAME,
    WHOLE_VALUE, /* from here on, the last group of each is what is masked */
    NAMED_VALUE,
    OPTION_VALUE,
    KNOWN_TOKEN,
    AFTER_PHRASE,
    URL_ACCOUNT,
    URL_SECRET,
    PATTERN_COUNT
} pattern;

static const struct {
    const char *text;
    int flags;
    size_t name, value; /* groups; with no name, every match is a secret */
} patterns[PATTERN_COUNT] = {
    [SECRET_NAME] = {"(token|secret|password|passwd|passphrase|credentials?|authorization|"
                     "(api|access|secret|private|license|auth|account|wandb|openai|comet|neptune)[-_.]?key|"
                     "(^|[-_.])(pass|pwd?|auth)|^-*key)$",
                     REG_ICASE},
    [INNOCENT_NAME] = {"(^|[-_.])(pad|eos|bos|unk|mask|sep|cls|class|start|end|stop|special|next|first|last|"
                       "per|by|placeholder|initializer|single|two|multi|forward|backward|low|high|band)"
                       "[-_.]?(token|pass)$",
                       REG_ICASE},
    [SWITCH] = {"^--?" NAME "$", 0},
    [LONE_NAME] = {"^" NAME "$", 0},
    [WHOLE_VALUE] = {"^[+]*(" NAME ")=(.+)$", 0, 1, 2},
    [NAMED_VALUE] = {"(" NAME ")['\"]?(=|: *) *" VALUE, 0, 1, 3},
    [OPTION_VALUE] = {"(--" NAME ") +" VALUE, 0, 1, 2},
    [KNOWN_TOKEN] = {"(^|[^-A-Za-z0-9_])((hf_|gh[pousr]_|AKIA|ASIA)[A-Za-z0-9]{16,}|"
                     "(sk-|github_pat_|glpat-|xox[abps]-|wandb_v1_|AIza|eyJ)[-A-Za-z0-9_.]{20,})",
                     0, 0, 2},
    [AFTER_PHRASE] = {"(Bearer|Basic|wandb login) +([-A-Za-z0-9_.~+/=]{8,})", 0, 0, 2},
    [URL_ACCOUNT] = {"://([^/:@[:space:]]*:)?([^/[:space:]]+)@", 0, 0, 2},
    [URL_SECRET] =
        {"([?&]sig=|[-?&]signature=|hooks\\.slack\\.com/services/|/api/webhooks/)([^&[:space:]'\"]+)",
         REG_ICASE, 0, 2},
};

static const regex_t *compiled(pattern which)
{
    static regex_t all[PATTERN_COUNT];
    static bool is_ready[PATTERN_COUNT];
    if (!is_ready[which] && regcomp(&all[which], patterns[which].text, REG_EXTENDED | patterns[which].flags))
        rc_memory_exhausted();
    is_ready[which] = true;
    return &all[which];
}

static bool matches(pattern which, const char *text)
{
    return regexec(compiled(which), text, 0, NULL, 0) == 0;
}

bool rc_secrets_is_name(const char *name, size_t length)
{
    char *whole = rc_string_format("%.*s", (int)length, name);
    bool is_secret = matches(SECRET_NAME, whole) && !matches(INNOCENT_NAME, whole);
    free(whole);
    return is_secret;
}

static void mask_matches(pattern which, char **word)
{
    char *masked = NULL;
    const char *at = *word;
    regmatch_t groups[5];
    while (regexec(compiled(which), at, RC_COUNT(groups), groups, at == *word ? 0 : REG_NOTBOL) == 0) {
        regmatch_t name = groups[patterns[which].name], value = groups[patterns[which].value];
        bool is_secret =
            !patterns[which].name || rc_secrets_is_name(at + name.rm_so, (size_t)(name.rm_eo - name.rm_so));
        rc_string_append(&masked, "%.*s%s", (int)value.rm_so, at, is_secret ? RC_MASK : "");
        at += is_secret ? value.rm_eo : value.rm_so;
    }
    rc_string_append(&masked, "%s", at);
    free(*word);
    *word = masked;
}

void rc_secrets_mask(rc_strings *words)
{
    for (size_t i = 0; i < words->count; i++) {
        const char *before = i ? words->items[i - 1] : "";
        /* A name needs no dashes, as in papermill's `-p api_key VALUE`. */
        bool is_named = i > 1 && strcmp(before, "login") == 0;
        is_named |= matches(i > 1 ? LONE_NAME : SWITCH, before) && rc_secrets_is_name(before, strlen(before));
        if (is_named && !matches(SWITCH, words->items[i])) {
            free(words->items[i]);
            words->items[i] = rc_string_copy(RC_MASK);
        }
        for (pattern which = PATTERN_COUNT; which-- > WHOLE_VALUE;)
            mask_matches(which, &words->items[i]);
    }
}
