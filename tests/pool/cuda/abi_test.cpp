// The product declares a few of NVIDIA's structs itself, and the fake driver uses the same declarations, so a
// mistake in them would pass every other test. These are the sizes and offsets that NVIDIA's cuda.h and
// nvml.h (API version 13) give on a 64-bit machine.

#include <cstddef>

#include <gtest/gtest.h>

#include "pool/backends/cuda/api.h"

namespace tidepool::cuda {
namespace {

TEST(NvidiaAbi, ProcessInfoHasTheLayoutOfNvmlProcessInfoV2) {
  EXPECT_EQ(sizeof(NvmlProcessInfo), 24U);
  EXPECT_EQ(offsetof(NvmlProcessInfo, process), 0U);
  EXPECT_EQ(sizeof(NvmlProcessInfo::process), 4U);
  EXPECT_EQ(offsetof(NvmlProcessInfo, bytes), 8U);
  EXPECT_EQ(offsetof(NvmlProcessInfo, gpu_instance), 16U);
  EXPECT_EQ(offsetof(NvmlProcessInfo, compute_instance), 20U);
}

TEST(NvidiaAbi, MemoryHasTheLayoutOfTheFirstNvmlMemory) {
  EXPECT_EQ(sizeof(NvmlMemory), 24U);
  EXPECT_EQ(offsetof(NvmlMemory, total), 0U);
  EXPECT_EQ(offsetof(NvmlMemory, free), 8U);
  EXPECT_EQ(offsetof(NvmlMemory, used), 16U);
}

TEST(NvidiaAbi, PeerCopyHasTheLayoutOfCudaMemcpy3dPeer) {
  using Endpoint = PeerCopy::Endpoint;
  EXPECT_EQ(offsetof(Endpoint, x_bytes), 0U);
  EXPECT_EQ(offsetof(Endpoint, y), 8U);
  EXPECT_EQ(offsetof(Endpoint, z), 16U);
  EXPECT_EQ(offsetof(Endpoint, level), 24U);
  EXPECT_EQ(offsetof(Endpoint, memory_type), 32U);
  EXPECT_EQ(offsetof(Endpoint, host), 40U);
  EXPECT_EQ(offsetof(Endpoint, device), 48U);
  EXPECT_EQ(offsetof(Endpoint, array), 56U);
  EXPECT_EQ(offsetof(Endpoint, context), 64U);
  EXPECT_EQ(offsetof(Endpoint, pitch), 72U);
  EXPECT_EQ(offsetof(Endpoint, height), 80U);

  EXPECT_EQ(sizeof(PeerCopy), 200U);
  EXPECT_EQ(offsetof(PeerCopy, from), 0U);
  EXPECT_EQ(offsetof(PeerCopy, to), 88U);
  EXPECT_EQ(offsetof(PeerCopy, width_bytes), 176U);
  EXPECT_EQ(offsetof(PeerCopy, height), 184U);
  EXPECT_EQ(offsetof(PeerCopy, depth), 192U);
}

}  // namespace
}  // namespace tidepool::cuda
