/* Turns each form of copy and fill into transfers. */
#include "cupti/hooks/copies.h"
#include "cupti/hooks/hooks.h"
#include "record/guest/scope.h"

#include <stdlib.h>

/* Writes transfer number `index` of a call. Returns how many the call has. */
typedef size_t decoder(const void *parameters, size_t index, rc_transfer *transfer);

typedef struct form {
    decoder *decode;
    size_t stream_offset; /* in the parameters, or SYNCHRONOUS */
} form;

#define SYNCHRONOUS SIZE_MAX

static rc_copy_side side_at(rc_side_kind kind, uint64_t address)
{
    return (rc_copy_side){.kind = kind, .address = kind == RC_SIDE_ARRAY ? 0 : address};
}

static size_t linear(rc_transfer *transfer, rc_copy_side to, rc_copy_side from, uint64_t bytes)
{
    *transfer = (rc_transfer){.to = to, .from = from, .width = bytes, .height = 1, .depth = 1};
    return 1;
}

/* An asynchronous form's parameters start with those of the synchronous one. */
#define DECODER(name)                                                                                        \
    static size_t decode_##name(const name##_params *asked, size_t index, rc_transfer *transfer);            \
    static size_t name##_decoder(const void *parameters, size_t index, rc_transfer *transfer)                \
    {                                                                                                        \
        return decode_##name(parameters, index, transfer);                                                   \
    }                                                                                                        \
    static size_t decode_##name(const name##_params *asked, __attribute__((unused)) size_t index,            \
                                rc_transfer *transfer)

#define LINEAR(name, to_kind, to, from_kind, from)                                                           \
    DECODER(name)                                                                                            \
    {                                                                                                        \
        return linear(transfer, side_at(RC_SIDE_##to_kind, (uintptr_t)asked->to),                            \
                      side_at(RC_SIDE_##from_kind, (uintptr_t)asked->from), asked->ByteCount);               \
    }

LINEAR(cuMemcpy, EITHER, dst, EITHER, src)
LINEAR(cuMemcpyPeer, DEVICE, dstDevice, DEVICE, srcDevice)
LINEAR(cuMemcpyHtoD_v2, DEVICE, dstDevice, HOST, srcHost)
LINEAR(cuMemcpyDtoH_v2, HOST, dstHost, DEVICE, srcDevice)
LINEAR(cuMemcpyDtoD_v2, DEVICE, dstDevice, DEVICE, srcDevice)
LINEAR(cuMemcpyDtoA_v2, ARRAY, dstArray, DEVICE, srcDevice)
LINEAR(cuMemcpyAtoD_v2, DEVICE, dstDevice, ARRAY, srcArray)
LINEAR(cuMemcpyHtoA_v2, ARRAY, dstArray, HOST, srcHost)
LINEAR(cuMemcpyAtoH_v2, HOST, dstHost, ARRAY, srcArray)
LINEAR(cuMemcpyAtoA_v2, ARRAY, dstArray, ARRAY, srcArray)

static rc_copy_side pitched(CUmemorytype type, const void *host, CUdeviceptr device, uint64_t x, uint64_t y,
                            uint64_t z, uint64_t pitch, uint64_t rows)
{
    rc_side_kind kind = type == CU_MEMORYTYPE_HOST     ? RC_SIDE_HOST
                        : type == CU_MEMORYTYPE_DEVICE ? RC_SIDE_DEVICE
                        : type == CU_MEMORYTYPE_ARRAY  ? RC_SIDE_ARRAY
                                                       : RC_SIDE_EITHER;
    rc_copy_side side =
        side_at(kind, (kind == RC_SIDE_HOST ? (uintptr_t)host : device) + (z * rows + y) * pitch + x);
    side.pitch = pitch;
    side.slice = pitch * rows;
    return side;
}

#define PITCHED(copy, end, z, rows)                                                                          \
    pitched((copy)->end##MemoryType, (copy)->end##Host, (copy)->end##Device, (copy)->end##XInBytes,          \
            (copy)->end##Y, z, (copy)->end##Pitch, rows)

DECODER(cuMemcpy2D_v2)
{
    const CUDA_MEMCPY2D *copy = asked->pCopy;
    if (copy)
        *transfer = (rc_transfer){.to = PITCHED(copy, dst, 0, 0),
                                  .from = PITCHED(copy, src, 0, 0),
                                  .width = copy->WidthInBytes,
                                  .height = copy->Height,
                                  .depth = 1};
    return copy != NULL;
}

#define VOLUME(name)                                                                                         \
    DECODER(name)                                                                                            \
    {                                                                                                        \
        if (asked->pCopy)                                                                                    \
            *transfer = (rc_transfer){                                                                       \
                .to = PITCHED(asked->pCopy, dst, asked->pCopy->dstZ, asked->pCopy->dstHeight),               \
                .from = PITCHED(asked->pCopy, src, asked->pCopy->srcZ, asked->pCopy->srcHeight),             \
                .width = asked->pCopy->WidthInBytes,                                                         \
                .height = asked->pCopy->Height,                                                              \
                .depth = asked->pCopy->Depth};                                                               \
        return asked->pCopy != NULL;                                                                         \
    }

VOLUME(cuMemcpy3D_v2)
VOLUME(cuMemcpy3DPeer)

DECODER(cuMemcpyBatchAsync_v2)
{
    if (!asked->dsts || !asked->srcs || !asked->sizes || !asked->count)
        return 0;
    linear(transfer, side_at(RC_SIDE_EITHER, asked->dsts[index]), side_at(RC_SIDE_EITHER, asked->srcs[index]),
           asked->sizes[index]);
    return asked->count;
}

static rc_copy_side batch_side(const CUmemcpy3DOperand *operand, const CUextent3D *extent)
{
    if (operand->type != CU_MEMCPY_OPERAND_TYPE_POINTER)
        return side_at(RC_SIDE_ARRAY, 0);
    uint64_t pitch = operand->op.ptr.rowLength ? operand->op.ptr.rowLength : extent->width;
    uint64_t rows = operand->op.ptr.layerHeight ? operand->op.ptr.layerHeight : extent->height;
    return (rc_copy_side){RC_SIDE_EITHER, operand->op.ptr.ptr, pitch, pitch * rows};
}

/* With an array at either end, lengths count its elements, whose size is not known here. */
static void batch_volume(const CUDA_MEMCPY3D_BATCH_OP *op, rc_transfer *transfer)
{
    *transfer = (rc_transfer){.to = batch_side(&op->dst, &op->extent),
                              .from = batch_side(&op->src, &op->extent),
                              .width = op->extent.width,
                              .height = op->extent.height,
                              .depth = op->extent.depth};
    if (transfer->to.kind == RC_SIDE_ARRAY)
        transfer->from = transfer->to;
}

DECODER(cuMemcpy3DBatchAsync_v2)
{
    if (asked->opList && asked->numOps)
        batch_volume(&asked->opList[index], transfer);
    return asked->opList ? asked->numOps : 0;
}

/* The parameters of cuMemcpyWithAttributesAsync and its 3D form. They came with CUDA 13.2, and the recorder
 * builds with the headers of 13.0. */
typedef struct attributed_params {
    CUdeviceptr to, from;
    size_t size;
    const void *attributes;
    CUstream stream;
} attributed_params;

typedef struct attributed_volume_params {
    const CUDA_MEMCPY3D_BATCH_OP *op;
    unsigned long long flags;
    CUstream stream;
} attributed_volume_params;

DECODER(attributed)
{
    return linear(transfer, side_at(RC_SIDE_EITHER, asked->to), side_at(RC_SIDE_EITHER, asked->from),
                  asked->size);
}

DECODER(attributed_volume)
{
    if (asked->op)
        batch_volume(asked->op, transfer);
    return asked->op != NULL;
}

static size_t fill(rc_transfer *transfer, uint64_t address, uint64_t value, uint32_t value_bytes,
                   uint64_t count, uint64_t pitch, uint64_t rows)
{
    *transfer = (rc_transfer){.to = {RC_SIDE_DEVICE, address, pitch, 0},
                              .width = count * value_bytes,
                              .height = rows,
                              .depth = 1,
                              .value = value,
                              .value_bytes = value_bytes};
    return 1;
}

#define FILLS(bits, value)                                                                                   \
    DECODER(cuMemsetD##bits##_v2)                                                                            \
    {                                                                                                        \
        return fill(transfer, asked->dstDevice, asked->value, sizeof asked->value, asked->N, 0, 1);          \
    }                                                                                                        \
    DECODER(cuMemsetD2D##bits##_v2)                                                                          \
    {                                                                                                        \
        return fill(transfer, asked->dstDevice, asked->value, sizeof asked->value, asked->Width,             \
                    asked->dstPitch, asked->Height);                                                         \
    }

FILLS(8, uc)
FILLS(16, us)
FILLS(32, ui)

DECODER(cuStreamWriteValue32_v2)
{
    return fill(transfer, asked->addr, asked->value, sizeof asked->value, 1, 0, 1);
}

DECODER(cuStreamWriteValue64_v2)
{
    return fill(transfer, asked->addr, asked->value, sizeof asked->value, 1, 0, 1);
}

DECODER(cuStreamBatchMemOp_v2)
{
    if (!asked->paramArray || !asked->count)
        return 0;
    const CUstreamBatchMemOpParams *op = &asked->paramArray[index];
    if (op->operation == CU_STREAM_MEM_OP_WRITE_VALUE_32)
        fill(transfer, op->writeValue.address, op->writeValue.value, sizeof op->writeValue.value, 1, 0, 1);
    else if (op->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64)
        fill(transfer, op->writeValue.address, op->writeValue.value64, sizeof op->writeValue.value64, 1, 0,
             1);
    return asked->count;
}

static size_t decode(const rc_driver_call *call, size_t index, rc_transfer *transfer)
{
    const form *own = call->hook->detail;
    CUstream stream = NULL;
    *transfer = (rc_transfer){0};
    size_t count = own->decode(call->parameters, index, transfer);
    if (!(transfer->synchronous = own->stream_offset == SYNCHRONOUS))
        memcpy(&stream, (const char *)call->parameters + own->stream_offset, sizeof stream);
    transfer->stream = rc_stream_name(stream, call->per_thread);
    return count;
}

/* The state is a list of copies. */
static void enter_transfer(rc_driver_call *call)
{
    rc_transfer transfer;
    size_t count = decode(call, 0, &transfer);
    rc_copy **copies = call->state = count ? calloc(count, sizeof *copies) : NULL;
    for (size_t i = 0; copies && i < count; i++) {
        decode(call, i, &transfer);
        copies[i] = rc_copy_begin(&transfer, count == 1);
    }
}

static void exit_transfer(rc_driver_call *call)
{
    rc_transfer transfer;
    rc_copy **copies = call->state;
    for (size_t i = 0, count = decode(call, 0, &transfer); copies && i < count; i++)
        rc_copy_end(copies[i], call->succeeded);
    free(copies);
}

static void exit_decompress(rc_driver_call *call)
{
    if (call->succeeded && rc_recording() && !rc_scope_is_open())
        rc_unseen_add("a decompression by the copy engine");
}

#define FORM(like, offset)                                                                                   \
    enter_transfer, exit_transfer, .detail = &(const form)                                                   \
    {                                                                                                        \
        like##_decoder, offset                                                                               \
    }
#define BLOCKING(name, like)                                                                                 \
    {                                                                                                        \
        RC_PTDS(name), FORM(like, SYNCHRONOUS)                                                               \
    }
#define QUEUED(name, like, stream)                                                                           \
    {                                                                                                        \
        RC_PTSZ(name), FORM(like, offsetof(name##_params, stream))                                           \
    }
#define BOTH(name, queued) BLOCKING(name, name), QUEUED(queued, name, hStream)

const rc_hook rc_transfer_hooks[] = {
    BOTH(cuMemcpy, cuMemcpyAsync),
    BOTH(cuMemcpyPeer, cuMemcpyPeerAsync),
    BOTH(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2),
    BOTH(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2),
    BOTH(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2),
    BOTH(cuMemcpyHtoA_v2, cuMemcpyHtoAAsync_v2),
    BOTH(cuMemcpyAtoH_v2, cuMemcpyAtoHAsync_v2),
    BOTH(cuMemcpy2D_v2, cuMemcpy2DAsync_v2),
    BOTH(cuMemcpy3D_v2, cuMemcpy3DAsync_v2),
    BOTH(cuMemcpy3DPeer, cuMemcpy3DPeerAsync),
    BOTH(cuMemsetD8_v2, cuMemsetD8Async),
    BOTH(cuMemsetD16_v2, cuMemsetD16Async),
    BOTH(cuMemsetD32_v2, cuMemsetD32Async),
    BOTH(cuMemsetD2D8_v2, cuMemsetD2D8Async),
    BOTH(cuMemsetD2D16_v2, cuMemsetD2D16Async),
    BOTH(cuMemsetD2D32_v2, cuMemsetD2D32Async),
    BLOCKING(cuMemcpyDtoA_v2, cuMemcpyDtoA_v2),
    BLOCKING(cuMemcpyAtoD_v2, cuMemcpyAtoD_v2),
    BLOCKING(cuMemcpyAtoA_v2, cuMemcpyAtoA_v2),
    BLOCKING(cuMemcpy2DUnaligned_v2, cuMemcpy2D_v2),
    QUEUED(cuMemcpyBatchAsync, cuMemcpyBatchAsync_v2, hStream),
    QUEUED(cuMemcpyBatchAsync_v2, cuMemcpyBatchAsync_v2, hStream),
    QUEUED(cuMemcpy3DBatchAsync, cuMemcpy3DBatchAsync_v2, hStream),
    QUEUED(cuMemcpy3DBatchAsync_v2, cuMemcpy3DBatchAsync_v2, hStream),
    {837, 838, FORM(attributed, offsetof(attributed_params, stream))},
    {839, 840, FORM(attributed_volume, offsetof(attributed_volume_params, stream))},
    QUEUED(cuStreamWriteValue32, cuStreamWriteValue32_v2, stream),
    QUEUED(cuStreamWriteValue32_v2, cuStreamWriteValue32_v2, stream),
    QUEUED(cuStreamWriteValue64, cuStreamWriteValue64_v2, stream),
    QUEUED(cuStreamWriteValue64_v2, cuStreamWriteValue64_v2, stream),
    QUEUED(cuStreamBatchMemOp, cuStreamBatchMemOp_v2, stream),
    QUEUED(cuStreamBatchMemOp_v2, cuStreamBatchMemOp_v2, stream),
    {RC_PTSZ(cuMemBatchDecompressAsync), .exit = exit_decompress},
    {0},
};
