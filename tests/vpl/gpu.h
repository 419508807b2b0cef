#pragma once

#include <fcntl.h>
#include <gmock/gmock.h>
#include <tidepool/vpl/frame_allocator.h>
#include <va/va_drm.h>

#include "pool/unique_fd.h"
#include "tests/support/gpu_bytes.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {

inline constexpr const char* render_node = "/dev/dri/renderD128";

/// Opens a new display on the emulated render node, so that the driver's cache starts empty.
class Gpu : public testing::Test {
 protected:
  Gpu() {
    int major = 0;
    int minor = 0;
    if (vaInitialize(display.get(), &major, &minor) != VA_STATUS_SUCCESS) {
      throw std::runtime_error{"cannot use the render node"};
    }
  }

  static Bytes gem_bytes() { return Bytes{test::gpu_bytes()}; }

  UniqueFd node{::open(render_node, O_RDWR | O_CLOEXEC)};
  std::unique_ptr<void, decltype(&vaTerminate)> display{vaGetDisplayDRM(node.get()), vaTerminate};
  Domain gpu = vpl::domain_of(render_node);
};

}  // namespace tidepool::test

namespace tidepool {
inline void PrintTo(Bytes bytes, std::ostream* out) { *out << bytes.count(); }
}  // namespace tidepool
