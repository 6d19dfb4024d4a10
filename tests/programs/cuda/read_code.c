/* read_code FILE SYMBOL...: prints what the differ would be told about each function, one line each. */
#include "replay/machine_code.h"

#include <inttypes.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    FILE *file = count > 2 ? fopen(arguments[1], "r") : NULL;
    if (!file)
        return 2;
    rc_bytes code = {0};
    char piece[4096];
    for (size_t size; (size = fread(piece, 1, sizeof piece, file));)
        rc_bytes_put(&code, piece, size);
    fclose(file);

    for (int i = 2; i < count; i++) {
        rc_code_facts facts = {0};
        rc_error error;
        if (!rc_machine_code_add(&facts, code.data, code.size, arguments[i], &error)) {
            printf("missing=%s\n", error.message);
            continue;
        }
        printf("fused=%" PRIu64 "\tmultiplies=%" PRIu64 "\tadditions=%" PRIu64 "\tcoarse=%" PRIu64
               "\tfloat_atomics=%" PRIu64 "\tinstructions=%" PRIu64,
               facts.fused, facts.multiplies, facts.additions, facts.coarse, facts.float_atomics,
               facts.instructions);
        printf("\tfused_example=%s\tcoarse_example=%s\tatomic_example=%s\toptions=%s", facts.fused_example,
               facts.coarse_example, facts.atomic_example, facts.options);
        printf("\tatomic_line=%s:%u\tfused_line=%s:%u\n", facts.atomic_line.file, facts.atomic_line.number,
               facts.fused_line.file, facts.fused_line.number);
    }
    rc_bytes_clear(&code);
    return 0;
}
