/* Names and texts of the driver's errors. */
#include "errors.h"
#include "driver.h"

#define ROW(driver, runtime, text) [CUDA_ERROR_##driver] = {"CUDA_ERROR_" #driver, text},
static const char *const errors[][2] = {{"CUDA_SUCCESS", "no error"}, SIM_ERRORS(ROW)};

static CUresult describe(CUresult error, int column, const char **text)
{
    SIM_TRY(SIM_ANSWER(text, (size_t)error < SIM_COUNT(errors) ? errors[error][column] : NULL));
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

SIM_API(cuGetErrorName, SIM_BEFORE_INIT)
{
    return describe(call->error, 0, call->pStr);
}

SIM_API(cuGetErrorString, SIM_BEFORE_INIT)
{
    return describe(call->error, 1, call->pStr);
}
