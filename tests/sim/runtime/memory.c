/* Allocations, copies and fills. */
#include "runtime.h"

#define ADDRESS(pointer) ((CUdeviceptr)(pointer))

static CUresult copy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
{
    switch (kind) {
    case cudaMemcpyHostToDevice:
        return PTDS(cuMemcpyHtoD_v2)(ADDRESS(to), from, size);
    case cudaMemcpyDeviceToHost:
        return PTDS(cuMemcpyDtoH_v2)(to, ADDRESS(from), size);
    case cudaMemcpyDeviceToDevice:
        return PTDS(cuMemcpyDtoD_v2)(ADDRESS(to), ADDRESS(from), size);
    default:
        return PTDS(cuMemcpy)(ADDRESS(to), ADDRESS(from), size);
    }
}

static CUresult copy_async(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, CUstream stream)
{
    switch (kind) {
    case cudaMemcpyHostToDevice:
        return PTSZ(cuMemcpyHtoDAsync_v2)(ADDRESS(to), from, size, stream);
    case cudaMemcpyDeviceToHost:
        return PTSZ(cuMemcpyDtoHAsync_v2)(to, ADDRESS(from), size, stream);
    case cudaMemcpyDeviceToDevice:
        return PTSZ(cuMemcpyDtoDAsync_v2)(ADDRESS(to), ADDRESS(from), size, stream);
    default:
        return PTSZ(cuMemcpyAsync)(ADDRESS(to), ADDRESS(from), size, stream);
    }
}

static CUresult locate(const void *symbol, size_t offset, size_t size, void **pointer)
{
    CUdeviceptr address;
    size_t whole;
    SIM_TRY(sim_registry_variable(symbol, &address, &whole));
    *pointer = (void *)(address + offset);
    return offset <= whole && size <= whole - offset ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUmemorytype memory_type(enum cudaMemcpyKind kind, enum cudaMemcpyKind on_host)
{
    return kind == cudaMemcpyDefault                         ? CU_MEMORYTYPE_UNIFIED
           : kind == on_host || kind == cudaMemcpyHostToHost ? CU_MEMORYTYPE_HOST
                                                             : CU_MEMORYTYPE_DEVICE;
}

#define ENDS(to, from, kind)                                                                                 \
    .dstMemoryType = memory_type(kind, cudaMemcpyDeviceToHost), .dstHost = (to), .dstDevice = ADDRESS(to),   \
    .srcMemoryType = memory_type(kind, cudaMemcpyHostToDevice), .srcHost = (from),                           \
    .srcDevice = ADDRESS(from)
#define PLANE(call)                                                                                          \
    (&(CUDA_MEMCPY2D){ENDS((call)->dst, (call)->src, (call)->kind), .dstPitch = (call)->dpitch,              \
                      .srcPitch = (call)->spitch, .WidthInBytes = (call)->width, .Height = (call)->height})

static CUDA_MEMCPY3D box(const struct cudaMemcpy3DParms *shape)
{
    return (CUDA_MEMCPY3D){ENDS(shape->dstPtr.ptr, shape->srcPtr.ptr, shape->kind),
                           .dstPitch = shape->dstPtr.pitch,
                           .dstHeight = shape->dstPtr.ysize,
                           .dstXInBytes = shape->dstPos.x,
                           .dstY = shape->dstPos.y,
                           .dstZ = shape->dstPos.z,
                           .srcPitch = shape->srcPtr.pitch,
                           .srcHeight = shape->srcPtr.ysize,
                           .srcXInBytes = shape->srcPos.x,
                           .srcY = shape->srcPos.y,
                           .srcZ = shape->srcPos.z,
                           .WidthInBytes = shape->extent.width,
                           .Height = shape->extent.height,
                           .Depth = shape->extent.depth};
}

SIM_RUNTIME_API(cudaMalloc_v3020, SIM_CONTEXT)
{
    *call->devPtr = NULL;
    return call->size ? cuMemAlloc((CUdeviceptr *)call->devPtr, call->size) : CUDA_SUCCESS;
}

SIM_RUNTIME_API(cudaMallocPitch_v3020, SIM_CONTEXT)
{
    return cuMemAllocPitch((CUdeviceptr *)call->devPtr, call->pitch, call->width, call->height, 4);
}

SIM_RUNTIME_API(cudaMallocManaged_v6000, SIM_CONTEXT)
{
    return cuMemAllocManaged((CUdeviceptr *)call->devPtr, call->size, call->flags);
}

SIM_RUNTIME_API(cudaMallocHost_v3020, SIM_CONTEXT)
{
    return cuMemHostAlloc(call->ptr, call->size, 0);
}

SIM_RUNTIME_API(cudaHostAlloc_v3020, SIM_CONTEXT)
{
    return cuMemHostAlloc(call->pHost, call->size, call->flags);
}

SIM_RUNTIME_API(cudaHostRegister_v4000, SIM_CONTEXT)
{
    return cuMemHostRegister(call->ptr, call->size, call->flags);
}

SIM_RUNTIME_API(cudaHostUnregister_v4000, SIM_CONTEXT)
{
    return cuMemHostUnregister(call->ptr);
}

SIM_RUNTIME_API(cudaHostGetDevicePointer_v3020, SIM_CONTEXT)
{
    return cuMemHostGetDevicePointer((CUdeviceptr *)call->pDevice, call->pHost, call->flags);
}

SIM_RUNTIME_API(cudaFree_v3020, SIM_CONTEXT)
{
    return call->devPtr ? cuMemFree((CUdeviceptr)call->devPtr) : CUDA_SUCCESS;
}

SIM_RUNTIME_API(cudaFreeHost_v3020, SIM_CONTEXT)
{
    return cuMemFreeHost(call->ptr);
}

SIM_RUNTIME_API(cudaMallocAsync_v11020, SIM_CONTEXT)
{
    return PTSZ(cuMemAllocAsync)((CUdeviceptr *)call->devPtr, call->size, call->hStream);
}

SIM_RUNTIME_API(cudaMallocFromPoolAsync_v11020, SIM_CONTEXT)
{
    return PTSZ(cuMemAllocFromPoolAsync)((CUdeviceptr *)call->ptr, call->size, call->memPool, call->stream);
}

SIM_RUNTIME_API(cudaFreeAsync_v11020, SIM_CONTEXT)
{
    return PTSZ(cuMemFreeAsync)((CUdeviceptr)call->devPtr, call->hStream);
}

SIM_RUNTIME_API(cudaDeviceGetDefaultMemPool_v11020, SIM_CONTEXT)
{
    return cuDeviceGetDefaultMemPool(call->memPool, call->device);
}

SIM_RUNTIME_API(cudaMemPoolSetAttribute_v11020, SIM_CONTEXT)
{
    return cuMemPoolSetAttribute(call->memPool, (CUmemPool_attribute)call->attr, call->value);
}

SIM_RUNTIME_API(cudaMemGetInfo_v3020, SIM_CONTEXT)
{
    return cuMemGetInfo(call->free, call->total);
}

SIM_RUNTIME_API(cudaMemPrefetchAsync_v12020, SIM_CONTEXT)
{
    return CUDA_SUCCESS;
}

SIM_RUNTIME_API(cudaMemcpy_v3020, SIM_CONTEXT)
{
    return copy(call->dst, call->src, call->count, call->kind);
}

SIM_RUNTIME_API(cudaMemcpyAsync_v3020, SIM_CONTEXT)
{
    return copy_async(call->dst, call->src, call->count, call->kind, call->stream);
}

SIM_RUNTIME_API(cudaMemcpy2D_v3020, SIM_CONTEXT)
{
    return PTDS(cuMemcpy2DUnaligned_v2)(PLANE(call));
}

SIM_RUNTIME_API(cudaMemcpy2DAsync_v3020, SIM_CONTEXT)
{
    return PTSZ(cuMemcpy2DAsync_v2)(PLANE(call), call->stream);
}

SIM_RUNTIME_API(cudaMemcpy3D_v3020, SIM_CONTEXT)
{
    CUDA_MEMCPY3D shape = box(call->p);
    return PTDS(cuMemcpy3D_v2)(&shape);
}

SIM_RUNTIME_API(cudaMemcpy3DAsync_v3020, SIM_CONTEXT)
{
    CUDA_MEMCPY3D shape = box(call->p);
    return PTSZ(cuMemcpy3DAsync_v2)(&shape, call->stream);
}

SIM_RUNTIME_API(cudaMemcpyPeer_v4000, SIM_CONTEXT)
{
    CUcontext to, from;
    SIM_TRY(sim_runtime_primary(call->dstDevice, &to));
    SIM_TRY(sim_runtime_primary(call->srcDevice, &from));
    return cuMemcpyPeer((CUdeviceptr)call->dst, to, (CUdeviceptr)call->src, from, call->count);
}

SIM_RUNTIME_API(cudaMemcpyPeerAsync_v4000, SIM_CONTEXT)
{
    CUcontext to, from;
    SIM_TRY(sim_runtime_primary(call->dstDevice, &to));
    SIM_TRY(sim_runtime_primary(call->srcDevice, &from));
    return cuMemcpyPeerAsync((CUdeviceptr)call->dst, to, (CUdeviceptr)call->src, from, call->count,
                             call->stream);
}

SIM_RUNTIME_API(cudaMemcpyToSymbol_v3020, SIM_CONTEXT)
{
    void *to;
    SIM_TRY(locate(call->symbol, call->offset, call->count, &to));
    return copy(to, call->src, call->count, call->kind);
}

SIM_RUNTIME_API(cudaMemcpyToSymbolAsync_v3020, SIM_CONTEXT)
{
    void *to;
    SIM_TRY(locate(call->symbol, call->offset, call->count, &to));
    return copy_async(to, call->src, call->count, call->kind, call->stream);
}

SIM_RUNTIME_API(cudaMemcpyFromSymbol_v3020, SIM_CONTEXT)
{
    void *from;
    SIM_TRY(locate(call->symbol, call->offset, call->count, &from));
    return copy(call->dst, from, call->count, call->kind);
}

SIM_RUNTIME_API(cudaMemcpyFromSymbolAsync_v3020, SIM_CONTEXT)
{
    void *from;
    SIM_TRY(locate(call->symbol, call->offset, call->count, &from));
    return copy_async(call->dst, from, call->count, call->kind, call->stream);
}

SIM_RUNTIME_API(cudaGetSymbolAddress_v3020, SIM_CONTEXT)
{
    return locate(call->symbol, 0, 0, call->devPtr);
}

SIM_RUNTIME_API(cudaGetSymbolSize_v3020, SIM_CONTEXT)
{
    return sim_registry_variable(call->symbol, NULL, call->size);
}

SIM_RUNTIME_API(cudaMemset_v3020, SIM_CONTEXT)
{
    return PTDS(cuMemsetD8_v2)((CUdeviceptr)call->devPtr, call->value, call->count);
}

SIM_RUNTIME_API(cudaMemsetAsync_v3020, SIM_CONTEXT)
{
    return PTSZ(cuMemsetD8Async)((CUdeviceptr)call->devPtr, call->value, call->count, call->stream);
}

SIM_RUNTIME_API(cudaMemset2D_v3020, SIM_CONTEXT)
{
    return PTDS(cuMemsetD2D8_v2)((CUdeviceptr)call->devPtr, call->pitch, call->value, call->width,
                                 call->height);
}

SIM_RUNTIME_API(cudaMemset2DAsync_v3020, SIM_CONTEXT)
{
    return PTSZ(cuMemsetD2D8Async)((CUdeviceptr)call->devPtr, call->pitch, call->value, call->width,
                                   call->height, call->stream);
}

SIM_RUNTIME_API(cudaPointerGetAttributes_v4000, SIM_CONTEXT)
{
    struct cudaPointerAttributes *result = call->attributes;
    unsigned managed = 0;
    CUpointer_attribute questions[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                       CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_HOST_POINTER,
                                       CU_POINTER_ATTRIBUTE_IS_MANAGED};
    void *answers[] = {&result->type, &result->device, &result->devicePointer, &result->hostPointer,
                       &managed};
    SIM_TRY(cuPointerGetAttributes(SIM_COUNT(questions), questions, answers, (CUdeviceptr)call->ptr));
    if (managed)
        result->type = cudaMemoryTypeManaged;
    return CUDA_SUCCESS;
}
