#include "base/secrets.h"
#include "tests/unit/support.h"

#include <string.h>

/* The words are between bars. */
static void check(const char *line, const char *expected)
{
    rc_strings words = {0};
    char *copy = rc_string_copy(line), *rest = copy, *masked = NULL;
    for (const char *word; (word = strsep(&rest, "|"));)
        RC_PUSH(&words, rc_string_copy(word));
    rc_secrets_mask(&words);
    for (size_t i = 0; i < words.count; i++)
        rc_string_append(&masked, "%s%s", i ? "|" : "", words.items[i]);
    assert_string_equal(masked, expected ? expected : line);
    rc_strings_clear(&words);
    free(masked);
    free(copy);
}

static void a_secret_is_known_by_its_name(void **state)
{
    (void)state;
    check("--token|hunter2|--lr|0.1", "--token|***|--lr|0.1");
    check("--hub_token=hunter2|--db-password|a b;c", "--hub_token=***|--db-password|***");
    check("env|WANDB_API_KEY=a b|python", "env|WANDB_API_KEY=***|python");
    check("+logger.apiKey=hunter2|db.pass=x", "+logger.apiKey=***|db.pass=***");
    check("sh|-c|env HF_TOKEN=abc python t.py --secret 'a b' -n 3",
          "sh|-c|env HF_TOKEN=*** python t.py --secret *** -n 3");
    check("--config|{\"password\": \"x\", \"n\": 1}", "--config|{\"password\": ***, \"n\": 1}");
    check("papermill|-p|api_key|x|--opts|db.password|123|lr|1",
          "papermill|-p|api_key|***|--opts|db.password|***|lr|1");
    check("wandb|login|0123456789abcdef", "wandb|login|***");
}

static void or_by_its_look(void **state)
{
    (void)state;
    check("train.py|hf_aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "train.py|***");
    check("--with=sk-aaaaaaaaaaaaaaaaaaaaaaaa,b", "--with=***,b");
    check("--storage|postgresql://me:hun@ter@host/db", "--storage|postgresql://me:***@host/db");
    check("https://host/x?a=1&access_token=hunter2&b=2", "https://host/x?a=1&access_token=***&b=2");
    check("https://host/x?sig=a%2B&b=2|--sig=0.5", "https://host/x?sig=***&b=2|--sig=0.5");
    check("--to|https://hooks.slack.com/services/T0/B0/x", "--to|https://hooks.slack.com/services/***");
    check("-H|X: Bearer aaaaaaaaaaaa", "-H|X: Bearer ***");
}

static void settings_stay(void **state)
{
    (void)state;
    check("--max-tokens|512|--tokenizer|gpt2|--pad_token|<pad>|--key-dim=64|--passes|3|--author|me", NULL);
    check("--use_auth_token|--lr|0.1|--sort-key|length|--bypass|1|--task-sk-learn-classifier-baseline", NULL);
    check("--revision|0123456789abcdef0123456789abcdef01234567|hf_dataset|https://host/a@b", NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_secret_is_known_by_its_name),
                                       cmocka_unit_test(or_by_its_look), cmocka_unit_test(settings_stay)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
