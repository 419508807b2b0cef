// The entry points without which GStreamer 1.22's CUDA library does not load, and which no test may call.

#include "tests/support/cuda/entry.h"

using namespace tidepool::test;

namespace {

CUresult refuse(const char* call) {
  return perform(call, [](Machine&) { require(false, "that call is not imitated"); });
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
}
