/* Modules, which belong to a context, and libraries, which load a module into each context on first use. */
#include "driver.h"

static struct sim_span place(void *owner, size_t size, bool managed)
{
    CUmodule module = owner;
    struct sim_region *region =
        sim_region_allocate(managed ? SIM_MANAGED : SIM_DEVICE, size ? size : 1, module->context);
    if (!region)
        sim_fail("no device memory for a module's variable of %zu bytes", size);
    region->owner = module;
    memset(region->span.host, 0, size);
    return region->span;
}

static CUresult check_program(const struct sim_program *program, const struct sim_image *image)
{
    /* CUDA 12.4 brought PTX 8.4, and 13.0 brought 9.0. */
    unsigned newest = (sim_driver_version / 1000 - 4) * 10 + sim_driver_version % 1000 / 10;
    SIM_REQUIRE(program, INVALID_PTX);
    SIM_REQUIRE(!image->needs_compiler || program->version <= newest, UNSUPPORTED_PTX_VERSION);
    SIM_REQUIRE(!image->needs_compiler || program->target <= 90, INVALID_PTX);
    return CUDA_SUCCESS;
}

static void destroy_module(CUmodule module)
{
    SIM_EACH(CUfunction, function, SIM_FUNCTION)
    {
        if (function->module == module)
            sim_object_destroy(SIM_FUNCTION, function);
    }
    sim_regions_destroy(NULL, module);
    sim_program_free(module->program);
    if (!module->library)
        sim_image_free(&module->image);
    sim_object_destroy(SIM_MODULE, module);
}

void sim_module_unload(CUmodule module)
{
    sim_queue_drain(module->context);
    sim_notify_resource(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, module->context, NULL, module);
    destroy_module(module);
}

static void synchronise_for_load(CUcontext context)
{
    if (sim_switch("SIM_LOADS_SYNCHRONISE", 1))
        sim_queue_drain(context);
}

static CUresult load(struct sim_image image, CUlibrary library, CUcontext context, CUmodule *result)
{
    static uint32_t last_id;
    CUmodule module = sim_object_create(SIM_MODULE, sizeof *module);
    *module = (struct CUmod_st){context, library, ++last_id, image, NULL};
    module->program = sim_program_parse(image.ptx, place, module);
    CUresult status = check_program(module->program, &image);
    if (status != CUDA_SUCCESS) {
        destroy_module(module);
        return status;
    }
    sim_notify_resource(CUPTI_CBID_RESOURCE_MODULE_LOADED, context, NULL, module);
    *result = module;
    return CUDA_SUCCESS;
}

static CUmodule find_instance(CUlibrary library, CUcontext context)
{
    SIM_EACH(CUmodule, module, SIM_MODULE)
    {
        if (module->library == library && module->context == context)
            return module;
    }
    return NULL;
}

static CUresult instantiate(CUlibrary library, CUcontext context, CUmodule *module)
{
    SIM_REQUIRE(sim_object_exists(SIM_LIBRARY, library), INVALID_HANDLE);
    SIM_TRY(sim_context_check(context));
    if (!find_instance(library, context))
        synchronise_for_load(context); /* another thread may load it meanwhile */
    SIM_TRY(SIM_ANSWER(module, find_instance(library, context)));
    return *module ? CUDA_SUCCESS : load(library->image, library, context, module);
}

static const struct sim_routine *find_routine(const struct sim_program *program, const char *name)
{
    for (size_t index = 0; name && index < program->routine_count; index++)
        if (program->routines[index].is_kernel && strcmp(program->routines[index].name, name) == 0)
            return &program->routines[index];
    return NULL;
}

static CUresult find_function(CUmodule module, const char *name, CUfunction *result)
{
    const struct sim_routine *routine = find_routine(module->program, name);
    SIM_REQUIRE(routine, NOT_FOUND);
    SIM_EACH(CUfunction, function, SIM_FUNCTION)
    {
        if (function->routine == routine)
            return SIM_ANSWER(result, function);
    }
    CUfunction function = sim_object_create(SIM_FUNCTION, sizeof *function);
    *function = (struct CUfunc_st){module, NULL, routine, sim_attributes_initial(routine)};
    return SIM_ANSWER(result, function);
}

static CUresult find_variable(CUmodule module, const char *name, CUdeviceptr *address, size_t *size)
{
    for (size_t index = 0; name && index < module->program->variable_count; index++) {
        const struct sim_variable *variable = &module->program->variables[index];
        if (strcmp(variable->name, name) != 0)
            continue;
        if (address)
            *address = variable->address;
        if (size)
            *size = variable->size;
        return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

static CUresult load_data(CUmodule *module, const void *bytes)
{
    struct sim_image image;
    SIM_REQUIRE(module, INVALID_VALUE);
    SIM_TRY(sim_image_read(&image, bytes));
    synchronise_for_load(sim_context_current());
    return load(image, NULL, sim_context_current(), module);
}

SIM_API(cuModuleLoadData, SIM_IN_CONTEXT | SIM_UNSAFE)
{
    return load_data(call->module, call->image);
}

SIM_API(cuModuleLoadDataEx, SIM_IN_CONTEXT | SIM_UNSAFE)
{
    return load_data(call->module, call->image);
}

SIM_API(cuModuleLoadFatBinary, SIM_IN_CONTEXT | SIM_UNSAFE)
{
    return load_data(call->module, call->fatCubin);
}

SIM_API(cuModuleLoad, SIM_IN_CONTEXT | SIM_UNSAFE)
{
    FILE *file = fopen(call->fname, "rbe");
    SIM_REQUIRE(file, FILE_NOT_FOUND);
    long size = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
    char *bytes = sim_allocate(size + 1);
    rewind(file);
    CUresult result =
        fread(bytes, size, 1, file) == 1 ? load_data(call->module, bytes) : CUDA_ERROR_INVALID_IMAGE;
    fclose(file);
    free(bytes);
    return result;
}

SIM_API(cuModuleUnload, SIM_UNSAFE)
{
    SIM_REQUIRE(sim_object_exists(SIM_MODULE, call->hmod), INVALID_HANDLE);
    SIM_REQUIRE(!call->hmod->library, NOT_PERMITTED);
    sim_module_unload(call->hmod);
    return CUDA_SUCCESS;
}

SIM_API(cuModuleGetFunction, SIM_PLAIN)
{
    SIM_REQUIRE(sim_object_exists(SIM_MODULE, call->hmod), INVALID_HANDLE);
    return find_function(call->hmod, call->name, call->hfunc);
}

SIM_API(cuModuleGetGlobal_v2, SIM_PLAIN)
{
    SIM_REQUIRE(sim_object_exists(SIM_MODULE, call->hmod), INVALID_HANDLE);
    return find_variable(call->hmod, call->name, call->dptr, call->bytes);
}

SIM_API(cuModuleGetLoadingMode, SIM_PLAIN)
{
    return SIM_ANSWER(call->mode,
                      sim_switch("SIM_LAZY_LOADING", 1) ? CU_MODULE_LAZY_LOADING : CU_MODULE_EAGER_LOADING);
}

static void destroy_library(CUlibrary library)
{
    SIM_EACH(CUmodule, module, SIM_MODULE)
    {
        if (module->library == library)
            sim_module_unload(module);
    }
    SIM_EACH(CUkernel, kernel, SIM_KERNEL)
    {
        if (kernel->library == library)
            sim_object_destroy(SIM_KERNEL, kernel);
    }
    sim_program_free(library->layout);
    sim_image_free(&library->image);
    sim_object_destroy(SIM_LIBRARY, library);
}

SIM_API(cuLibraryLoadData, SIM_PLAIN)
{
    struct sim_image image;
    SIM_REQUIRE(call->library, INVALID_VALUE);
    SIM_TRY(sim_image_read(&image, call->code));
    CUlibrary library = sim_object_create(SIM_LIBRARY, sizeof *library);
    *library = (struct CUlib_st){image, sim_program_parse(image.ptx, NULL, NULL)};
    CUresult result = check_program(library->layout, &image);
    if (result != CUDA_SUCCESS) {
        destroy_library(library);
        return result;
    }
    CUmodule module;
    SIM_EACH(CUcontext, context, SIM_CONTEXT)
    {
        if (!sim_switch("SIM_LAZY_LOADING", 1))
            instantiate(library, context, &module);
    }
    return SIM_ANSWER(call->library, library);
}

SIM_API(cuLibraryUnload, SIM_PLAIN)
{
    SIM_REQUIRE(sim_object_exists(SIM_LIBRARY, call->library), INVALID_HANDLE);
    destroy_library(call->library);
    return CUDA_SUCCESS;
}

SIM_API(cuLibraryGetKernel, SIM_PLAIN)
{
    SIM_REQUIRE(sim_object_exists(SIM_LIBRARY, call->library), INVALID_HANDLE);
    const struct sim_routine *routine = find_routine(call->library->layout, call->name);
    SIM_REQUIRE(routine, NOT_FOUND);
    SIM_EACH(CUkernel, kernel, SIM_KERNEL)
    {
        if (kernel->routine == routine)
            return SIM_ANSWER(call->pKernel, kernel);
    }
    CUkernel kernel = sim_object_create(SIM_KERNEL, sizeof *kernel);
    kernel->library = call->library;
    kernel->routine = routine;
    for (int device = 0; device < SIM_MOST_DEVICES; device++)
        kernel->attributes[device] = sim_attributes_initial(routine);
    return SIM_ANSWER(call->pKernel, kernel);
}

SIM_API(cuLibraryGetModule, SIM_PLAIN)
{
    return instantiate(call->library, sim_context_current(), call->pMod);
}

SIM_API(cuLibraryGetGlobal, SIM_PLAIN)
{
    CUmodule module;
    SIM_TRY(instantiate(call->library, sim_context_current(), &module));
    return find_variable(module, call->name, call->dptr, call->bytes);
}

SIM_API(cuLibraryGetManaged, SIM_PLAIN)
{
    return sim_cuLibraryGetGlobal(
        &(cuLibraryGetGlobal_params){call->dptr, call->bytes, call->library, call->name});
}

CUresult sim_kernel_load(CUkernel kernel, CUcontext context, CUfunction *function)
{
    CUmodule module;
    SIM_REQUIRE(sim_object_exists(SIM_KERNEL, kernel), INVALID_HANDLE);
    SIM_TRY(instantiate(kernel->library, context, &module));
    SIM_TRY(find_function(module, kernel->routine->name, function));
    (*function)->kernel = kernel;
    return CUDA_SUCCESS;
}

SIM_API(cuKernelGetFunction, SIM_PLAIN)
{
    return sim_kernel_load(call->kernel, sim_context_current(), call->pFunc);
}
