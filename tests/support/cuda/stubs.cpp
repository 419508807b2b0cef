// GStreamer's CUDA library does not load without these entry points, but no test may call them.

#include "tests/support/cuda/entry.h"

using namespace tidepool::test;

namespace {

CUresult refuse(const char* call) {
  return perform(call, [](DriverState&) { require(false, "that call is not imitated"); });
}

}  // namespace

extern "C" {

CUresult cuCtxDisablePeerAccess() { return refuse(__func__); }
CUresult cuDriverGetVersion() { return refuse(__func__); }
CUresult cuGLGetDevices_v2() { return refuse(__func__); }
CUresult cuGraphicsGLRegisterBuffer() { return refuse(__func__); }
CUresult cuGraphicsGLRegisterImage() { return refuse(__func__); }
CUresult cuGraphicsMapResources() { return refuse(__func__); }
CUresult cuGraphicsResourceGetMappedPointer_v2() { return refuse(__func__); }
CUresult cuGraphicsResourceSetMapFlags_v2() { return refuse(__func__); }
CUresult cuGraphicsSubResourceGetMappedArray() { return refuse(__func__); }
CUresult cuGraphicsUnmapResources() { return refuse(__func__); }
CUresult cuGraphicsUnregisterResource() { return refuse(__func__); }
CUresult cuLaunchKernel() { return refuse(__func__); }
CUresult cuMemAllocHost_v2() { return refuse(__func__); }
CUresult cuMemFreeHost() { return refuse(__func__); }
CUresult cuMemcpy2D_v2() { return refuse(__func__); }
CUresult cuModuleGetFunction() { return refuse(__func__); }
CUresult cuModuleLoadData() { return refuse(__func__); }
CUresult cuModuleUnload() { return refuse(__func__); }
CUresult cuStreamDestroy() { return refuse(__func__); }
CUresult cuTexObjectCreate() { return refuse(__func__); }
CUresult cuTexObjectDestroy() { return refuse(__func__); }

// GStreamer 1.28 also needs these. It calls the first, and tolerates a failure.
CUresult cuCtxGetLimit() { return CUDA_ERROR_UNKNOWN; }
CUresult cuCtxSynchronize() { return refuse(__func__); }
CUresult cuEventCreate() { return refuse(__func__); }
CUresult cuEventDestroy_v2() { return refuse(__func__); }
CUresult cuEventRecord() { return refuse(__func__); }
CUresult cuEventSynchronize() { return refuse(__func__); }
CUresult cuIpcCloseMemHandle() { return refuse(__func__); }
CUresult cuIpcGetEventHandle() { return refuse(__func__); }
CUresult cuIpcGetMemHandle() { return refuse(__func__); }
CUresult cuIpcOpenEventHandle() { return refuse(__func__); }
CUresult cuIpcOpenMemHandle() { return refuse(__func__); }
CUresult cuMemcpyDtoDAsync_v2() { return refuse(__func__); }
CUresult cuMemcpyDtoD_v2() { return refuse(__func__); }
CUresult cuMemcpyDtoHAsync_v2() { return refuse(__func__); }
CUresult cuMemcpyDtoH_v2() { return refuse(__func__); }
CUresult cuMemcpyHtoDAsync_v2() { return refuse(__func__); }
CUresult cuMemcpyHtoD_v2() { return refuse(__func__); }
CUresult cuMemsetD2D16Async() { return refuse(__func__); }
CUresult cuMemsetD2D16_v2() { return refuse(__func__); }
CUresult cuMemsetD2D32Async() { return refuse(__func__); }
CUresult cuMemsetD2D32_v2() { return refuse(__func__); }
CUresult cuMemsetD2D8Async() { return refuse(__func__); }
CUresult cuMemsetD2D8_v2() { return refuse(__func__); }
}
