/* The errors that the simulator returns: the driver's name, the runtime's name and the text. */
#ifndef SIM_ERRORS_H
#define SIM_ERRORS_H

/* clang-format off */
#define SIM_ERRORS(ROW) \
    ROW(INVALID_VALUE, InvalidValue, "invalid argument") \
    ROW(OUT_OF_MEMORY, MemoryAllocation, "out of memory") \
    ROW(NOT_INITIALIZED, InitializationError, "initialization error") \
    ROW(DEINITIALIZED, CudartUnloading, "driver shutting down") \
    ROW(NO_DEVICE, NoDevice, "no CUDA-capable device is detected") \
    ROW(INVALID_DEVICE, InvalidDevice, "invalid device ordinal") \
    ROW(INVALID_IMAGE, InvalidKernelImage, "device kernel image is invalid") \
    ROW(INVALID_CONTEXT, DeviceUninitialized, "invalid device context") \
    ROW(NO_BINARY_FOR_GPU, NoKernelImageForDevice, "no kernel image is available for the device") \
    ROW(INVALID_PTX, InvalidPtx, "a PTX JIT compilation failed") \
    ROW(UNSUPPORTED_PTX_VERSION, UnsupportedPtxVersion, "the PTX is too new for this driver") \
    ROW(FILE_NOT_FOUND, FileNotFound, "file not found") \
    ROW(INVALID_HANDLE, InvalidResourceHandle, "invalid resource handle") \
    ROW(ILLEGAL_STATE, IllegalState, "the operation cannot be performed in the present state") \
    ROW(NOT_FOUND, SymbolNotFound, "named symbol not found") \
    ROW(NOT_READY, NotReady, "device not ready") \
    ROW(ILLEGAL_ADDRESS, IllegalAddress, "an illegal memory access was encountered") \
    ROW(LAUNCH_OUT_OF_RESOURCES, LaunchOutOfResources, "too many resources requested for launch") \
    ROW(PEER_ACCESS_ALREADY_ENABLED, PeerAccessAlreadyEnabled, "peer access is already enabled") \
    ROW(PEER_ACCESS_NOT_ENABLED, PeerAccessNotEnabled, "peer access has not been enabled") \
    ROW(CONTEXT_IS_DESTROYED, ContextIsDestroyed, "context is destroyed") \
    ROW(ASSERT, Assert, "device-side assert triggered") \
    ROW(HOST_MEMORY_ALREADY_REGISTERED, HostMemoryAlreadyRegistered, "the range is already mapped") \
    ROW(HOST_MEMORY_NOT_REGISTERED, HostMemoryNotRegistered, "the range is not registered") \
    ROW(MISALIGNED_ADDRESS, MisalignedAddress, "misaligned address") \
    ROW(LAUNCH_FAILED, LaunchFailure, "unspecified launch failure") \
    ROW(COOPERATIVE_LAUNCH_TOO_LARGE, CooperativeLaunchTooLarge, "too many blocks in cooperative launch") \
    ROW(NOT_PERMITTED, NotPermitted, "operation not permitted") \
    ROW(NOT_SUPPORTED, NotSupported, "operation not supported") \
    ROW(STREAM_CAPTURE_UNSUPPORTED, StreamCaptureUnsupported, "operation not permitted during capture") \
    ROW(STREAM_CAPTURE_INVALIDATED, StreamCaptureInvalidated, "an earlier error invalidated the capture") \
    ROW(STREAM_CAPTURE_MERGE, StreamCaptureMerge, "operation would merge separate captures") \
    ROW(STREAM_CAPTURE_UNMATCHED, StreamCaptureUnmatched, "capture was not begun in this stream") \
    ROW(STREAM_CAPTURE_UNJOINED, StreamCaptureUnjoined, "capturing stream has unjoined work") \
    ROW(STREAM_CAPTURE_ISOLATION, StreamCaptureIsolation, "dependency on uncaptured work") \
    ROW(STREAM_CAPTURE_IMPLICIT, StreamCaptureImplicit, "the legacy stream would depend on a capture") \
    ROW(CAPTURED_EVENT, CapturedEvent, "the event was last recorded in a capturing stream") \
    ROW(STREAM_CAPTURE_WRONG_THREAD, StreamCaptureWrongThread, "capture was begun by another thread") \
    ROW(GRAPH_EXEC_UPDATE_FAILURE, GraphExecUpdateFailure, "the graph update was not performed") \
    ROW(INVALID_CLUSTER_SIZE, InvalidClusterSize, "invalid cluster size")
/* clang-format on */

#endif
