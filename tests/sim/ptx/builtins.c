/* The functions that a driver links into device code: printf and assert. */
#include "machine.h"

static uint64_t read_word(struct sim_thread *thread, uint64_t address, size_t size)
{
    uint64_t value = 0;
    const unsigned char *memory =
        thread->grid->fault ? NULL : sim_thread_access(thread, address, size, false);
    if (memory)
        memcpy(&value, memory, size);
    return value;
}

static const char *read_string(struct sim_thread *thread, uint64_t address)
{
    size_t length = 0;
    while (read_word(thread, address + length, 1))
        length++;
    return thread->grid->fault ? "" : (const char *)sim_thread_access(thread, address, length + 1, false);
}

static void print(struct sim_thread *thread, const char *format, uint64_t arguments)
{
    while (*format) {
        if (*format != '%' || format[1] == '%') {
            putchar(*format);
            format += 1 + (*format == '%');
            continue;
        }
        char directive[32];
        size_t length = 1 + strspn(format + 1, "-+ #.0123456789hlz");
        char conversion = format[length];
        if (!conversion || !strchr("diouxXcpsaAeEfFgG", conversion) || length > 30)
            sim_fail("unsupported device printf format '%s'", format);
        snprintf(directive, sizeof directive, "%.*s", (int)length + 1, format);
        format += length + 1;
        size_t size = strpbrk(directive, "lzpsaAeEfFgG") ? 8 : 4;
        arguments = sim_round_up(arguments, size);
        union {
            uint64_t bits;
            double real;
        } value = {read_word(thread, arguments, size)};
        arguments += size;
        if (conversion == 's')
            printf(directive, read_string(thread, value.bits));
        else if (strchr("aAeEfFgG", conversion))
            printf(directive, value.real);
        else
            printf(directive, value.bits);
    }
}

enum sim_state sim_builtin_call(struct sim_thread *thread, const struct sim_instruction *instruction,
                                const char *name)
{
    bool asserts = strcmp(name, "__assertfail") == 0;
    if (!asserts && strcmp(name, "vprintf") != 0)
        sim_fail("unsupported device function '%s' in kernel %s", name, thread->grid->kernel->name);
    unsigned first = instruction->result_count + 1;
    uint64_t text = read_word(thread, RAW(first), 8);
    if (asserts) {
        fprintf(stderr, "sim: assertion '%s' failed\n", read_string(thread, text));
        return sim_thread_fault(thread, SIM_ASSERTED, "failed assertion", text);
    }
    print(thread, read_string(thread, text), read_word(thread, RAW(first + 1), 8));
    return thread->grid->fault ? SIM_FAULTED : SIM_RUNNING;
}
