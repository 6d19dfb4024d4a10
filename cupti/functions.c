#include "cupti/functions.h"

#include "cupti/driver.h"
#include "cupti/hooks/memory.h"
#include "cupti/modules.h"
#include "trace/hash.h"
#include "trace/map.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    VARIABLE_LIMIT = 32,          /* of a module; each one is an operand of every launch of its kernels */
    PARAMETER_COUNT_LIMIT = 32768 /* CUDA allows a kernel just under 32 KiB of parameters */
};

/* How the program came by a handle. */
typedef struct origin {
    const char *symbol;
    const void *owner;
} origin;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rc_map kept;      /* bytes, by their hash */
static rc_map origins;   /* by handle */
static rc_map functions; /* by handle and context */

/* A copy that lasts, shared by all that are equal. NULL if memory ran out. */
static const void *keep(const void *data, size_t size)
{
    if (!data || !size)
        return NULL;
    pthread_mutex_lock(&lock);
    uint64_t *entry = rc_map_insert(&kept, rc_hash_bytes(data, size));
    void *copy = entry ? (void *)(uintptr_t)*entry : NULL;
    if (entry && !copy && (copy = malloc(size)))
        *entry = (uintptr_t)memcpy(copy, data, size);
    pthread_mutex_unlock(&lock);
    return copy; // NOLINT(clang-analyzer-unix.Malloc): the map owns it
}

static const char *keep_string(const char *text)
{
    return text ? keep(text, strlen(text) + 1) : NULL;
}

static const void *look_up(const rc_map *map, uint64_t key)
{
    pthread_mutex_lock(&lock);
    const void *found = (const void *)(uintptr_t)rc_map_get(map, key);
    pthread_mutex_unlock(&lock);
    return found;
}

static void store(rc_map *map, uint64_t key, const void *data, size_t size)
{
    const void *copy = keep(data, size);
    pthread_mutex_lock(&lock);
    uint64_t *entry = rc_map_insert(map, key);
    if (entry)
        *entry = (uintptr_t)copy;
    pthread_mutex_unlock(&lock);
}

static uint64_t key_of(CUfunction handle, CUcontext context)
{
    return rc_hash_mix((uintptr_t)handle, (uintptr_t)context);
}

void rc_functions_forget(void)
{
    pthread_mutex_lock(&lock);
    rc_map_clear(&functions);
    pthread_mutex_unlock(&lock);
}

static void identify(rc_function *function, const char *symbol)
{
    int threads;
    CUresult result =
        RC_DRIVER(cuFuncGetAttribute, &threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function->handle);
    function->is_kernel = result != CUDA_SUCCESS;
    if (!symbol && !(function->is_kernel ? RC_DRIVER_DID(cuKernelGetName, &symbol, (CUkernel)function->handle)
                                         : RC_DRIVER_DID(cuFuncGetName, &symbol, function->handle)))
        symbol = NULL;
    const origin *known = look_up(&origins, (uintptr_t)function->handle);
    function->symbol = symbol ? keep_string(symbol) : known ? known->symbol : NULL;
    function->owner = known && known->symbol == function->symbol ? known->owner : function->handle;
    char *name = function->symbol ? rc_signature_demangle(function->symbol) : NULL;
    function->name = keep_string(name);
    free(name);
    if (!function->name || !function->symbol) {
        function->name = "an unnamed kernel";
        function->symbol = "";
    }
}

static bool ask_layout(const rc_function *function, rc_bytes *parameters)
{
    for (size_t index = 0, offset, size; index < PARAMETER_COUNT_LIMIT; index++) {
        CUresult result =
            function->is_kernel
                ? RC_DRIVER(cuKernelGetParamInfo, (CUkernel)function->handle, index, &offset, &size)
                : RC_DRIVER(cuFuncGetParamInfo, function->handle, index, &offset, &size);
        if (result)
            return result == CUDA_ERROR_INVALID_VALUE;
        rc_bytes_put(parameters, &(rc_parameter){offset, size, RC_PARAMETER_UNKNOWN, RC_BYTES},
                     sizeof(rc_parameter));
    }
    return false;
}

/* Loads a CUkernel's code, as its launch is about to. */
static CUfunction in_this_context(const rc_function *function)
{
    CUfunction loaded = function->handle;
    if (function->is_kernel && !RC_DRIVER_DID(cuKernelGetFunction, &loaded, (CUkernel)function->handle))
        return NULL;
    rc_modules_bind(function->owner);
    return loaded;
}

typedef struct reading {
    const char *symbol;
    rc_bytes found;
    bool succeeded;
} reading;

static void read_layout(const rc_elf *cubin, void *context)
{
    reading *state = context;
    state->succeeded = rc_signature_read_layout(cubin, state->symbol, &state->found);
}

static void find_layout(rc_function *function)
{
    reading state = {.symbol = function->symbol};
    if (!(state.succeeded = ask_layout(function, &state.found))) {
        state.found.size = 0;
        /* Before it is loaded, another module's function of the same name could be mistaken for it. A
         * mangled name at least fixes the types. */
        if (in_this_context(function) || strncmp(function->symbol, "_Z", 2) == 0 || !function->is_kernel ||
            function->owner != function->handle)
            rc_modules_visit(function->symbol, function->owner, NULL, read_layout, &state);
    }
    size_t count = state.found.size / sizeof(rc_parameter);
    if (state.succeeded && !state.found.failed) {
        rc_signature_read_types(function->name, (rc_parameter *)state.found.data, count);
        function->parameters = keep(state.found.data, state.found.size);
        function->parameter_count = function->parameters ? count : 0;
        function->has_layout = function->parameter_count == count;
    }
    rc_bytes_clear(&state.found);
}

/* The compiler's own, such as strings and tables for sine, have reserved names. */
static void read_variable_names(const rc_elf *cubin, void *context)
{
    reading *state = context;
    for (size_t i = 1; i < cubin->symbol_count; i++) {
        rc_elf_symbol symbol = rc_elf_symbol_at(cubin, i);
        if ((symbol.type == STT_OBJECT || symbol.type == STT_LOPROC) && symbol.size &&
            !strchr("$.", symbol.name[0]) && strncmp(symbol.name, "__", 2) != 0 &&
            !strstr(symbol.name, "_INTERNAL_"))
            rc_bytes_put_string(&state->found, symbol.name);
    }
}

/* A kernel uses its module's __device__ and __constant__ variables without being given them. */
static void find_variables(rc_function *function)
{
    reading names = {0};
    rc_variable variables[VARIABLE_LIMIT];
    size_t count = 0, size;
    CUmodule module;
    function->has_variables =
        rc_modules_visit(function->symbol, function->owner, NULL, read_variable_names, &names);
    CUfunction loaded = names.found.size && !names.found.failed ? in_this_context(function) : NULL;
    if (loaded && RC_DRIVER_DID(cuFuncGetModule, &module, loaded)) {
        for (rc_cursor in = {.at = names.found.data, .left = names.found.size};
             in.left && count < VARIABLE_LIMIT;) {
            const char *name = keep_string(rc_cursor_string(&in));
            CUdeviceptr address;
            if (!name || !RC_DRIVER_DID(cuModuleGetGlobal_v2, &address, &size, module, name))
                continue;
            rc_memory_add_variable(address, size, function->context);
            variables[count++] = (rc_variable){name, address};
            function->has_more_variables = count == VARIABLE_LIMIT && in.left;
        }
    }
    function->variables = keep(variables, count * sizeof *variables);
    function->variable_count = function->variables ? count : 0;
    rc_bytes_clear(&names.found);
}

static void remember(const rc_function *function)
{
    store(&functions, key_of(function->handle, function->context), function, sizeof *function);
}

rc_function rc_function_find(CUfunction handle, CUcontext context, const char *symbol, bool operands)
{
    const rc_function *known = look_up(&functions, key_of(handle, context));
    rc_function function = {.handle = handle, .context = context};
    if (known && (known->symbol[0] || !symbol))
        function = *known;
    else if (handle)
        identify(&function, symbol);
    else
        return (rc_function){.symbol = "", .name = "", .settled = true};
    if (operands && !function.has_layout)
        find_layout(&function);
    if (operands && !function.has_variables)
        find_variables(&function);
    if (known && (function.has_layout != known->has_layout || function.has_variables != known->has_variables))
        remember(&function);
    return function;
}

static void look_at_nothing(const rc_elf *cubin, void *context)
{
    (void)cubin;
    (void)context;
}

void rc_function_settle(rc_function *function, bool operands)
{
    if (function->settled)
        return;
    rc_modules_bind(function->owner);
    rc_modules_visit(function->symbol, function->owner, &function->code, look_at_nothing, NULL);
    if (operands)
        find_variables(function);
    function->has_variables = operands;
    function->settled = true;
    remember(function);
}

/* Every loading call has its result first. */
static void exit_load(rc_driver_call *call)
{
    if (call->succeeded)
        rc_modules_bind(*((const cuModuleLoadData_params *)call->parameters)->module);
}

static void note_origin(const void *handle, const char *symbol, const void *owner)
{
    rc_modules_bind(owner);
    store(&origins, (uintptr_t)handle, &(origin){keep_string(symbol), owner}, sizeof(origin));
}

static void exit_get_function(rc_driver_call *call)
{
    const cuModuleGetFunction_params *asked = call->parameters;
    if (call->succeeded)
        note_origin(*asked->hfunc, asked->name, asked->hmod);
}

static void exit_get_kernel(rc_driver_call *call)
{
    const cuLibraryGetKernel_params *asked = call->parameters;
    if (call->succeeded)
        note_origin(*asked->pKernel, asked->name, asked->library);
}

static void exit_kernel_function(rc_driver_call *call)
{
    const cuKernelGetFunction_params *asked = call->parameters;
    const origin *known = call->succeeded ? look_up(&origins, (uintptr_t)asked->kernel) : NULL;
    if (known)
        note_origin(*asked->pFunc, known->symbol, known->owner);
}

static void enter_unload(rc_driver_call *call)
{
    (void)call;
    rc_functions_forget();
    rc_memory_remove_variables();
}

const rc_hook rc_function_hooks[] = {
    {RC_PLAIN(cuModuleLoad), .exit = exit_load},
    {RC_PLAIN(cuModuleLoadData), .exit = exit_load},
    {RC_PLAIN(cuModuleLoadDataEx), .exit = exit_load},
    {RC_PLAIN(cuModuleLoadFatBinary), .exit = exit_load},
    {RC_PLAIN(cuLibraryLoadData), .exit = exit_load},
    {RC_PLAIN(cuLibraryLoadFromFile), .exit = exit_load},
    {RC_PLAIN(cuLibraryGetModule), .exit = exit_load},
    {RC_PLAIN(cuModuleGetFunction), .exit = exit_get_function},
    {RC_PLAIN(cuLibraryGetKernel), .exit = exit_get_kernel},
    {RC_PLAIN(cuKernelGetFunction), .exit = exit_kernel_function},
    {RC_PLAIN(cuModuleUnload), .enter = enter_unload},
    {RC_PLAIN(cuLibraryUnload), .enter = enter_unload},
    {0},
};
