/* The file holds strings with their terminators: MAGIC, the directory, the number of words in the command,
 * the words, and the environment. */
#include "record/collect/recipe.h"

#include "base/words.h"
#include "record/collect/environment.h"
#include "trace/bytes.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "reprocheck recipe, format 1"
#define VARIABLE_FACT "env."

rc_path rc_state_folder(const char *kind)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && *state == '/')
        return rc_path_format("%s/reprocheck/%s", state, kind);
    return home && *home == '/' ? rc_path_format("%s/.local/state/reprocheck/%s", home, kind) : (rc_path){0};
}

/* The id comes from a run, so it may be anything. */
static rc_path file_of(const rc_part *part)
{
    rc_path folder = rc_state_folder("runs");
    bool valid = *folder.text && *part->id && !part->id[strspn(part->id, "0123456789abcdef")];
    return valid ? rc_path_format("%s/%s", folder.text, part->id) : (rc_path){0};
}

void rc_recipe_save(const rc_part *part, char *const *command)
{
    rc_bytes bytes = {0};
    rc_bytes_put_string(&bytes, MAGIC);
    rc_bytes_put_string(&bytes, part->directory);
    rc_bytes_put_string(&bytes, rc_words_format("%zu", part->command.count).text);
    for (; *command; command++)
        rc_bytes_put_string(&bytes, *command);
    for (char **entry = environ; *entry; entry++)
        rc_bytes_put_string(&bytes, *entry);
    rc_error ignored;
    rc_path path = file_of(part);
    if (!bytes.failed && rc_tree_make(rc_state_folder("runs").text, 0700, &ignored) &&
        !rc_file_write(path.text, bytes.data, bytes.size, &ignored))
        unlink(path.text);
    rc_bytes_clear(&bytes);
}

bool rc_recipe_load(const rc_part *part, rc_recipe *recipe)
{
    *recipe = (rc_recipe){0};
    rc_path path = file_of(part);
    struct stat status;
    rc_mapping file;
    if (stat(path.text, &status) != 0 || status.st_uid != geteuid() || !rc_file_map(path.text, &file))
        return false;
    rc_cursor in = {.at = file.data, .left = file.size};
    bool good = strcmp(rc_cursor_string(&in), MAGIC) == 0;
    recipe->directory = rc_string_copy(rc_cursor_string(&in));
    for (unsigned long words = strtoul(rc_cursor_string(&in), NULL, 10); words && !in.failed; words--)
        RC_PUSH(&recipe->command, rc_string_copy(rc_cursor_string(&in)));
    while (in.left && !in.failed)
        RC_PUSH(&recipe->environment, rc_string_copy(rc_cursor_string(&in)));
    rc_file_unmap(&file);
    good = good && !in.failed && recipe->command.count;
    if (!good)
        rc_recipe_clear(recipe);
    return good;
}

void rc_recipe_init(rc_recipe *recipe, char *const *command)
{
    *recipe = (rc_recipe){.directory = rc_string_copy(".")};
    for (; *command; command++)
        RC_PUSH(&recipe->command, rc_string_copy(*command));
    for (char **entry = environ; *entry; entry++)
        RC_PUSH(&recipe->environment, rc_string_copy(*entry));
}

void rc_recipe_guess(const rc_part *part, rc_recipe *recipe)
{
    rc_recipe_init(recipe, (char *[]){NULL});
    for (size_t i = 0; i < part->command.count; i++)
        RC_PUSH(&recipe->command, rc_string_copy(part->command.items[i]));
    if (access(part->directory, X_OK) == 0) {
        free(recipe->directory);
        recipe->directory = rc_string_copy(part->directory);
    }
    for (char **entry = environ; *entry; entry++) {
        rc_phrase name = rc_words_format("%.*s", (int)strcspn(*entry, "="), *entry);
        if (rc_environment_is_noted(name.text, *entry + strcspn(*entry, "=")))
            rc_recipe_set(recipe, name.text, NULL);
    }
    for (size_t i = 0; i < part->facts.count; i++) {
        const rc_fact *fact = &part->facts.items[i];
        size_t prefix = strlen(VARIABLE_FACT);
        if (strncmp(fact->key, VARIABLE_FACT, prefix) == 0 &&
            rc_environment_is_noted(fact->key + prefix, fact->value))
            rc_recipe_set(recipe, fact->key + prefix, fact->value);
    }
}

void rc_recipe_set(rc_recipe *recipe, const char *name, const char *value)
{
    rc_strings *entries = &recipe->environment;
    size_t kept = 0, length = strlen(name);
    for (size_t i = 0; i < entries->count; i++) {
        if (strncmp(entries->items[i], name, length) == 0 && entries->items[i][length] == '=')
            free(entries->items[i]);
        else
            entries->items[kept++] = entries->items[i];
    }
    entries->count = kept;
    if (value)
        RC_PUSH(entries, rc_string_format("%s=%s", name, value));
}

void rc_recipe_forget(const rc_part *part)
{
    unlink(file_of(part).text);
}

void rc_recipe_clear(rc_recipe *recipe)
{
    free(recipe->directory);
    rc_strings_clear(&recipe->command);
    rc_strings_clear(&recipe->environment);
    *recipe = (rc_recipe){0};
}
