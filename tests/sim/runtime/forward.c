/* Calls about devices, streams, events and graphs that are one driver call each. */
#include "runtime.h"

SIM_RUNTIME_API(cudaDriverGetVersion_v3020, SIM_NOTHING)
{
    return cuDriverGetVersion(call->driverVersion);
}

SIM_RUNTIME_API(cudaGetDeviceCount_v3020, SIM_DRIVER)
{
    return cuDeviceGetCount(call->count);
}

SIM_RUNTIME_API(cudaDeviceGetAttribute_v5000, SIM_DRIVER)
{
    return cuDeviceGetAttribute(call->value, (CUdevice_attribute)call->attr, call->device);
}

SIM_RUNTIME_API(cudaDeviceCanAccessPeer_v4000, SIM_DRIVER)
{
    return cuDeviceCanAccessPeer(call->canAccessPeer, call->device, call->peerDevice);
}

SIM_RUNTIME_API(cudaSetDeviceFlags_v3020, SIM_DRIVER)
{
    return cuDevicePrimaryCtxSetFlags(0, call->flags);
}

SIM_RUNTIME_API(cudaDeviceSetLimit_v3020, SIM_CONTEXT)
{
    return cuCtxSetLimit((CUlimit)call->limit, call->value);
}

SIM_RUNTIME_API(cudaDeviceGetStreamPriorityRange_v5050, SIM_CONTEXT)
{
    return cuCtxGetStreamPriorityRange(call->leastPriority, call->greatestPriority);
}

SIM_RUNTIME_API(cudaDeviceSynchronize_v3020, SIM_CONTEXT)
{
    return cuCtxSynchronize();
}

SIM_RUNTIME_API(cudaGetDriverEntryPointByVersion_v12050, SIM_DRIVER)
{
    return cuGetProcAddress(call->symbol, call->funcPtr, (int)call->cudaVersion, call->flags,
                            (CUdriverProcAddressQueryResult *)call->driverStatus);
}

SIM_RUNTIME_API(cudaStreamCreate_v3020, SIM_CONTEXT)
{
    return cuStreamCreate(call->pStream, 0);
}

SIM_RUNTIME_API(cudaStreamCreateWithFlags_v5000, SIM_CONTEXT)
{
    return cuStreamCreate(call->pStream, call->flags);
}

SIM_RUNTIME_API(cudaStreamCreateWithPriority_v5050, SIM_CONTEXT)
{
    return cuStreamCreateWithPriority(call->pStream, call->flags, call->priority);
}

SIM_RUNTIME_API(cudaStreamDestroy_v5050, SIM_CONTEXT)
{
    return cuStreamDestroy(call->stream);
}

SIM_RUNTIME_API(cudaStreamSynchronize_v3020, SIM_CONTEXT)
{
    return PTSZ(cuStreamSynchronize)(call->stream);
}

SIM_RUNTIME_API(cudaStreamQuery_v3020, SIM_CONTEXT)
{
    return PTSZ(cuStreamQuery)(call->stream);
}

SIM_RUNTIME_API(cudaStreamGetFlags_v5050, SIM_CONTEXT)
{
    return PTSZ(cuStreamGetFlags)(call->hStream, call->flags);
}

SIM_RUNTIME_API(cudaStreamWaitEvent_v3020, SIM_CONTEXT)
{
    return PTSZ(cuStreamWaitEvent)(call->stream, call->event, call->flags);
}

SIM_RUNTIME_API(cudaStreamAddCallback_v5000, SIM_CONTEXT)
{
    return PTSZ(cuStreamAddCallback)(call->stream, (CUstreamCallback)(void (*)(void))call->callback,
                                     call->userData, call->flags);
}

SIM_RUNTIME_API(cudaLaunchHostFunc_v10000, SIM_CONTEXT)
{
    return PTSZ(cuLaunchHostFunc)(call->stream, call->fn, call->userData);
}

SIM_RUNTIME_API(cudaEventCreate_v3020, SIM_CONTEXT)
{
    return cuEventCreate(call->event, 0);
}

SIM_RUNTIME_API(cudaEventCreateWithFlags_v3020, SIM_CONTEXT)
{
    return cuEventCreate(call->event, call->flags);
}

SIM_RUNTIME_API(cudaEventDestroy_v3020, SIM_CONTEXT)
{
    return cuEventDestroy(call->event);
}

SIM_RUNTIME_API(cudaEventRecord_v3020, SIM_CONTEXT)
{
    return PTSZ(cuEventRecord)(call->event, call->stream);
}

SIM_RUNTIME_API(cudaEventRecordWithFlags_v11010, SIM_CONTEXT)
{
    return PTSZ(cuEventRecordWithFlags)(call->event, call->stream, call->flags);
}

SIM_RUNTIME_API(cudaEventQuery_v3020, SIM_CONTEXT)
{
    return cuEventQuery(call->event);
}

SIM_RUNTIME_API(cudaEventSynchronize_v3020, SIM_CONTEXT)
{
    return cuEventSynchronize(call->event);
}

SIM_RUNTIME_API(cudaEventElapsedTime_v12080, SIM_CONTEXT)
{
    extern __typeof__(cuEventElapsedTime) in_every_driver __asm__("cuEventElapsedTime");
    return in_every_driver(call->ms, call->start, call->end);
}

SIM_RUNTIME_API(cudaStreamBeginCapture_v10000, SIM_CONTEXT)
{
    return PTSZ(cuStreamBeginCapture_v2)(call->stream, (CUstreamCaptureMode)call->mode);
}

SIM_RUNTIME_API(cudaStreamEndCapture_v10000, SIM_CONTEXT)
{
    return PTSZ(cuStreamEndCapture)(call->stream, call->pGraph);
}

SIM_RUNTIME_API(cudaStreamIsCapturing_v10000, SIM_CONTEXT)
{
    return PTSZ(cuStreamIsCapturing)(call->stream, (CUstreamCaptureStatus *)call->pCaptureStatus);
}

SIM_RUNTIME_API(cudaThreadExchangeStreamCaptureMode_v10010, SIM_DRIVER)
{
    return cuThreadExchangeStreamCaptureMode((CUstreamCaptureMode *)call->mode);
}

SIM_RUNTIME_API(cudaGraphGetNodes_v10000, SIM_CONTEXT)
{
    return cuGraphGetNodes(call->graph, call->nodes, call->numNodes);
}

SIM_RUNTIME_API(cudaGraphInstantiate_v12000, SIM_CONTEXT)
{
    return cuGraphInstantiateWithFlags(call->pGraphExec, call->graph, call->flags);
}

SIM_RUNTIME_API(cudaGraphInstantiateWithFlags_v11040, SIM_CONTEXT)
{
    return cuGraphInstantiateWithFlags(call->pGraphExec, call->graph, call->flags);
}

SIM_RUNTIME_API(cudaGraphExecUpdate_v10020, SIM_CONTEXT)
{
    return cuGraphExecUpdate(call->hGraphExec, call->hGraph, (CUgraphExecUpdateResultInfo *)call->resultInfo);
}

SIM_RUNTIME_API(cudaGraphUpload_v10000, SIM_CONTEXT)
{
    return PTSZ(cuGraphUpload)(call->graphExec, call->stream);
}

SIM_RUNTIME_API(cudaGraphLaunch_v10000, SIM_CONTEXT)
{
    return PTSZ(cuGraphLaunch)(call->graphExec, call->stream);
}

SIM_RUNTIME_API(cudaGraphExecDestroy_v10000, SIM_CONTEXT)
{
    return cuGraphExecDestroy(call->graphExec);
}

SIM_RUNTIME_API(cudaGraphDestroy_v10000, SIM_CONTEXT)
{
    return cuGraphDestroy(call->graph);
}
