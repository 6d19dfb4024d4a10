/* Copies and fills. Each is a box of rows; a staged source or a fill's pattern travels in the action's bytes.
 */
#include "driver.h"

#include <inttypes.h>

/* The host's view of an address, with the size cut to what is contiguous. NULL where nothing is mapped. */
static unsigned char *view(const struct sim_side *side, uint64_t address, size_t *size, bool running)
{
    if (side->pageable)
        return (unsigned char *)address;
    const struct sim_region *region = sim_region_find(address);
    if (!region || (running && region->dormant) ||
        (region->kind == SIM_MAPPED && !region->access[region->device]))
        return NULL;
    uint64_t offset = address - region->span.address;
    if (*size > region->span.size - offset)
        *size = region->span.size - offset;
    return region->span.host + offset;
}

static uint64_t row_address(const struct sim_side *side, size_t row, size_t height)
{
    return side->address + row % height * side->pitch + row / height * side->slice;
}

/* Checks every row and, when running, moves it. A pattern replaces the source. */
static bool walk(const struct sim_transfer *transfer, const unsigned char *pattern, size_t pattern_size,
                 bool running)
{
    for (size_t row = 0; row < transfer->height * transfer->depth; row++) {
        for (size_t done = 0, size; done < transfer->width; done += size) {
            size = transfer->width - done;
            unsigned char *to =
                view(&transfer->to, row_address(&transfer->to, row, transfer->height) + done, &size, running);
            const unsigned char *from =
                pattern ? pattern
                        : view(&transfer->from, row_address(&transfer->from, row, transfer->height) + done,
                               &size, running);
            if (!to || !from)
                return false;
            if (running && !pattern)
                memmove(to, from, size);
            for (size_t index = 0; running && pattern && index < size; index++)
                to[index] = pattern[index & (pattern_size - 1)];
        }
    }
    return true;
}

static enum sim_outcome run_transfer(const struct sim_transfer *transfer, const unsigned char *pattern,
                                     size_t pattern_size)
{
    if (walk(transfer, pattern, pattern_size, true))
        return SIM_FINISHED;
    fprintf(stderr, "sim: a copy or fill to 0x%" PRIx64 " ran when its memory was not mapped\n",
            transfer->to.address);
    return SIM_ILLEGAL_ADDRESS;
}

static enum sim_outcome run_copy(struct sim_work *work)
{
    struct sim_transfer *transfer = &work->action->transfer;
    if (work->action->byte_count)
        transfer->from.address = (uintptr_t)work->action->bytes;
    return run_transfer(transfer, NULL, 0);
}

static enum sim_outcome run_fill(struct sim_work *work)
{
    return run_transfer(&work->action->transfer, work->action->bytes, work->action->byte_count);
}

static bool is_on_host(const struct sim_side *side)
{
    const struct sim_region *region = sim_region_find(side->address);
    return !region || region->kind >= SIM_MANAGED;
}

/* A side's pageable flag comes in as "may be ordinary host memory". */
static CUresult copy(struct sim_transfer transfer, CUstream stream, bool blocking)
{
    SIM_TRY(sim_stream_prepare(&stream));
    if (blocking && stream->capture)
        return sim_capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    transfer.to.pageable &= !sim_region_find(transfer.to.address);
    transfer.from.pageable &= !sim_region_find(transfer.from.address);
    SIM_REQUIRE(transfer.height <= 1 ||
                    (transfer.width <= transfer.to.pitch && transfer.width <= transfer.from.pitch),
                INVALID_VALUE);
    SIM_REQUIRE(walk(&transfer, NULL, 0, false), INVALID_VALUE);
    size_t bytes = transfer.width * transfer.height * transfer.depth;
    bool waits = !stream->capture && (transfer.to.pageable ||
                                      (blocking && (is_on_host(&transfer.to) || is_on_host(&transfer.from))));
    bool staged = transfer.from.pageable && !waits && !stream->capture;
    struct sim_action *action = sim_action_create(run_copy, staged ? bytes : 0);
    action->type = CU_GRAPH_NODE_TYPE_MEMCPY;
    action->transfer = transfer;
    if (staged) {
        transfer.to = action->transfer.from = (struct sim_side){(uintptr_t)action->bytes, transfer.width,
                                                                transfer.width * transfer.height, true};
        walk(&transfer, NULL, 0, true);
    }
    struct sim_work *work = sim_stream_submit(stream, action);
    CUcontext context = stream->context;
    if (waits)
        sim_work_wait(work);
    return context->sticky_error;
}

#define DEVICE(address) ((struct sim_side){(address), 0, 0, false})
#define ANYWHERE(address) ((struct sim_side){(uintptr_t)(address), 0, 0, true})
#define LINE(to, from) ((struct sim_transfer){to, from, call->ByteCount, 1, 1})

static struct sim_side side(CUmemorytype type, const void *host, CUdeviceptr device, size_t pitch,
                            size_t slice, size_t offset)
{
    uint64_t base = type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : type == CU_MEMORYTYPE_ARRAY ? 0 : device;
    return (struct sim_side){base + offset, pitch, slice,
                             type == CU_MEMORYTYPE_HOST || type == CU_MEMORYTYPE_UNIFIED};
}

#define SIDE(shape, end, slice, z)                                                                           \
    side((shape)->end##MemoryType, (shape)->end##Host, (shape)->end##Device, (shape)->end##Pitch, slice,     \
         (shape)->end##XInBytes + (shape)->end##Y * (shape)->end##Pitch + (z) * (slice))
#define PLANE(shape)                                                                                         \
    ((struct sim_transfer){SIDE(shape, dst, 0, 0), SIDE(shape, src, 0, 0), (shape)->WidthInBytes,            \
                           (shape)->Height, 1})
#define BOX(shape)                                                                                           \
    ((struct sim_transfer){SIDE(shape, dst, (shape)->dstPitch * (shape)->dstHeight, (shape)->dstZ),          \
                           SIDE(shape, src, (shape)->srcPitch * (shape)->srcHeight, (shape)->srcZ),          \
                           (shape)->WidthInBytes, (shape)->Height, (shape)->Depth})

static CUresult fill(CUdeviceptr address, size_t pitch, uint32_t value, size_t size, size_t count,
                     size_t height, CUstream stream)
{
    SIM_TRY(sim_stream_prepare(&stream));
    struct sim_transfer transfer = {
        .to = {address, pitch, 0, false}, .width = size * count, .height = height, .depth = 1};
    SIM_REQUIRE((address | pitch) % size == 0 && walk(&transfer, (unsigned char *)&value, size, false),
                INVALID_VALUE);
    struct sim_action *action = sim_action_create(run_fill, size);
    action->type = CU_GRAPH_NODE_TYPE_MEMSET;
    action->transfer = transfer;
    memcpy(action->bytes, &value, size);
    sim_stream_submit(stream, action);
    return CUDA_SUCCESS;
}

/* A blocking fill waits only for memory that the host can see. */
static CUresult fill_blocking(CUdeviceptr address, size_t pitch, uint32_t value, size_t size, size_t count,
                              size_t height)
{
    CUstream stream = NULL;
    SIM_TRY(fill(address, pitch, value, size, count, height, stream));
    SIM_TRY(sim_stream_resolve(&stream));
    if (is_on_host(&DEVICE(address)))
        sim_work_wait(stream->last);
    return CUDA_SUCCESS;
}

SIM_API(cuMemcpy, SIM_IN_CONTEXT)
{
    return copy(LINE(ANYWHERE(call->dst), ANYWHERE(call->src)), NULL, true);
}

SIM_API(cuMemcpyAsync, SIM_IN_CONTEXT)
{
    return copy(LINE(ANYWHERE(call->dst), ANYWHERE(call->src)), call->hStream, false);
}

SIM_API(cuMemcpyHtoD_v2, SIM_IN_CONTEXT)
{
    return copy(LINE(DEVICE(call->dstDevice), ANYWHERE(call->srcHost)), NULL, true);
}

SIM_API(cuMemcpyHtoDAsync_v2, SIM_IN_CONTEXT)
{
    return copy(LINE(DEVICE(call->dstDevice), ANYWHERE(call->srcHost)), call->hStream, false);
}

SIM_API(cuMemcpyDtoH_v2, SIM_IN_CONTEXT)
{
    return copy(LINE(ANYWHERE(call->dstHost), DEVICE(call->srcDevice)), NULL, true);
}

SIM_API(cuMemcpyDtoHAsync_v2, SIM_IN_CONTEXT)
{
    return copy(LINE(ANYWHERE(call->dstHost), DEVICE(call->srcDevice)), call->hStream, false);
}

SIM_API(cuMemcpyDtoD_v2, SIM_IN_CONTEXT)
{
    return copy(LINE(DEVICE(call->dstDevice), DEVICE(call->srcDevice)), NULL, true);
}

SIM_API(cuMemcpyDtoDAsync_v2, SIM_IN_CONTEXT)
{
    return copy(LINE(DEVICE(call->dstDevice), DEVICE(call->srcDevice)), call->hStream, false);
}

SIM_API(cuMemcpyPeer, SIM_IN_CONTEXT)
{
    return copy(LINE(DEVICE(call->dstDevice), DEVICE(call->srcDevice)), NULL, true);
}

SIM_API(cuMemcpyPeerAsync, SIM_IN_CONTEXT)
{
    return copy(LINE(DEVICE(call->dstDevice), DEVICE(call->srcDevice)), call->hStream, false);
}

SIM_API(cuMemcpy2D_v2, SIM_IN_CONTEXT)
{
    return copy(PLANE(call->pCopy), NULL, true);
}

SIM_API(cuMemcpy2DAsync_v2, SIM_IN_CONTEXT)
{
    return copy(PLANE(call->pCopy), call->hStream, false);
}

SIM_API(cuMemcpy3D_v2, SIM_IN_CONTEXT)
{
    return copy(BOX(call->pCopy), NULL, true);
}

SIM_API(cuMemcpy3DAsync_v2, SIM_IN_CONTEXT)
{
    return copy(BOX(call->pCopy), call->hStream, false);
}

SIM_API(cuMemcpy3DPeer, SIM_IN_CONTEXT)
{
    return copy(BOX(call->pCopy), NULL, true);
}

SIM_API(cuMemcpy3DPeerAsync, SIM_IN_CONTEXT)
{
    return copy(BOX(call->pCopy), call->hStream, false);
}

SIM_API(cuMemcpy2DUnaligned_v2, SIM_IN_CONTEXT)
{
    return copy(PLANE(call->pCopy), NULL, true);
}

SIM_API(cuMemsetD8_v2, SIM_IN_CONTEXT)
{
    return fill_blocking(call->dstDevice, 0, call->uc, 1, call->N, 1);
}

SIM_API(cuMemsetD8Async, SIM_IN_CONTEXT)
{
    return fill(call->dstDevice, 0, call->uc, 1, call->N, 1, call->hStream);
}

SIM_API(cuMemsetD2D8_v2, SIM_IN_CONTEXT)
{
    return fill_blocking(call->dstDevice, call->dstPitch, call->uc, 1, call->Width, call->Height);
}

SIM_API(cuMemsetD2D8Async, SIM_IN_CONTEXT)
{
    return fill(call->dstDevice, call->dstPitch, call->uc, 1, call->Width, call->Height, call->hStream);
}

SIM_API(cuMemsetD16_v2, SIM_IN_CONTEXT)
{
    return fill_blocking(call->dstDevice, 0, call->us, 2, call->N, 1);
}

SIM_API(cuMemsetD16Async, SIM_IN_CONTEXT)
{
    return fill(call->dstDevice, 0, call->us, 2, call->N, 1, call->hStream);
}

SIM_API(cuMemsetD2D16_v2, SIM_IN_CONTEXT)
{
    return fill_blocking(call->dstDevice, call->dstPitch, call->us, 2, call->Width, call->Height);
}

SIM_API(cuMemsetD2D16Async, SIM_IN_CONTEXT)
{
    return fill(call->dstDevice, call->dstPitch, call->us, 2, call->Width, call->Height, call->hStream);
}

SIM_API(cuMemsetD32_v2, SIM_IN_CONTEXT)
{
    return fill_blocking(call->dstDevice, 0, call->ui, 4, call->N, 1);
}

SIM_API(cuMemsetD32Async, SIM_IN_CONTEXT)
{
    return fill(call->dstDevice, 0, call->ui, 4, call->N, 1, call->hStream);
}

SIM_API(cuMemsetD2D32_v2, SIM_IN_CONTEXT)
{
    return fill_blocking(call->dstDevice, call->dstPitch, call->ui, 4, call->Width, call->Height);
}

SIM_API(cuMemsetD2D32Async, SIM_IN_CONTEXT)
{
    return fill(call->dstDevice, call->dstPitch, call->ui, 4, call->Width, call->Height, call->hStream);
}

SIM_API(cuMemcpyBatchAsync_v2, SIM_IN_CONTEXT)
{
    SIM_REQUIRE(call->hStream || sim_per_thread, INVALID_VALUE);
    for (size_t index = 0; index < call->count; index++)
        SIM_TRY(copy((struct sim_transfer){ANYWHERE(call->dsts[index]), ANYWHERE(call->srcs[index]),
                                           call->sizes[index], 1, 1},
                     call->hStream, false));
    return CUDA_SUCCESS;
}
