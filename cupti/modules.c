#include "cupti/modules.h"

#include "cupti/driver.h"
#include "record/guest/reprocheck.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct module {
    struct module *next;
    uint32_t id;
    uint64_t call, code;
    const void *owner;
    rc_elf elf;
    uint8_t bytes[];
} module;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static module *modules; /* the newest first */

void rc_modules_add(uint32_t id, const void *cubin, size_t size)
{
    module *added = cubin ? malloc(sizeof *added + size) : NULL;
    if (!added)
        return;
    *added = (module){.id = id, .call = rc_here.call};
    memcpy(added->bytes, cubin, size);
    if (!rc_elf_open(&added->elf, added->bytes, size)) {
        free(added);
        return;
    }
    pthread_mutex_lock(&lock);
    added->next = modules;
    modules = added;
    pthread_mutex_unlock(&lock);
}

void rc_modules_remove(uint32_t id)
{
    pthread_mutex_lock(&lock);
    module **link = &modules;
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    module *gone = *link;
    if (gone)
        *link = gone->next;
    pthread_mutex_unlock(&lock);
    free(gone);
}

void rc_modules_bind(const void *owner)
{
    pthread_mutex_lock(&lock);
    for (module *each = modules; each; each = each->next)
        if (each->call == rc_here.call && !each->owner)
            each->owner = owner;
    pthread_mutex_unlock(&lock);
}

static bool have_same_code(const module *a, const module *b)
{
    return a->elf.size == b->elf.size && memcmp(a->bytes, b->bytes, a->elf.size) == 0;
}

/* Names repeat, as among Triton's variants of one kernel. */
static module *find(const char *symbol, const void *owner)
{
    module *found = NULL;
    for (module *each = modules; each; each = each->next)
        if (each->owner == owner && rc_elf_find_function(&each->elf, symbol))
            return each;
    for (module *each = modules; each; each = each->next) {
        if (!rc_elf_find_function(&each->elf, symbol))
            continue;
        if (found && !have_same_code(found, each))
            return NULL;
        found = each;
    }
    return found;
}

bool rc_modules_visit(const char *symbol, const void *owner, uint64_t *code,
                      void (*visit)(const rc_elf *cubin, void *context), void *context)
{
    pthread_mutex_lock(&lock);
    module *found = find(symbol, owner);
    if (found && code)
        *code = found->code = found->code ? found->code : rc_code_add(found->bytes, found->elf.size);
    if (found)
        visit(&found->elf, context);
    pthread_mutex_unlock(&lock);
    return found != NULL;
}
