/* Prints what the differ would be told about functions, one line each:
 *
 *     read_code FILE SYMBOL...     of a cubin or a shared object
 *     read_code --sass FILE...     of listings by nvdisasm, each of one function */
#include "disassembly/machine_code.h"
#include "disassembly/sass.h"

#include <inttypes.h>
#include <stdio.h>

static rc_bytes read_file(const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        exit(2);
    rc_bytes bytes = {0};
    char piece[4096];
    for (size_t size; (size = fread(piece, 1, sizeof piece, file));)
        rc_bytes_put(&bytes, piece, size);
    fclose(file);
    return bytes;
}

static void print(const rc_code_facts *facts)
{
    printf("fused=%" PRIu64 "\tmultiplies=%" PRIu64 "\tadditions=%" PRIu64 "\tcoarse=%" PRIu64
           "\tfloat_atomics=%" PRIu64 "\tinstructions=%" PRIu64,
           facts->fused, facts->multiplies, facts->additions, facts->coarse, facts->float_atomics,
           facts->instructions);
    printf("\tfused_example=%s\tcoarse_example=%s\tatomic_example=%s\toptions=%s", facts->fused_example,
           facts->coarse_example, facts->atomic_example, facts->options);
    printf("\tatomic_line=%s:%u\tfused_line=%s:%u\n", facts->atomic_line.file, facts->atomic_line.number,
           facts->fused_line.file, facts->fused_line.number);
}

int main(int count, char **arguments)
{
    for (int i = 2; i < count; i++) {
        bool is_listing = strcmp(arguments[1], "--sass") == 0;
        rc_bytes code = read_file(arguments[is_listing ? i : 1]);
        rc_code_facts facts = {0};
        rc_error error;
        if (is_listing) {
            rc_bytes_put(&code, "", 1);
            rc_sass_count((char *)code.data, &facts);
        }
        if (is_listing || rc_machine_code_add(&facts, code.data, code.size, arguments[i], &error))
            print(&facts);
        else
            printf("missing=%s\n", error.message);
        rc_bytes_clear(&code);
    }
    return 0;
}
