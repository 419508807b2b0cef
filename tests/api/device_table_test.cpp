#include <gmock/gmock.h>

#include "api/cli/local/views.h"
#include "tests/support/service/fake_workers.h"

namespace tidepool::cli {
namespace {

TEST(DeviceTable, ShowsEachGpuOrItsProblem) {
  EXPECT_EQ(device_table(test::FakeWorkers::gpus()), R"(gpu0
  PCI id    8086:56a0
  driver    A driver 1.0
  memory    8.00 GiB
  usage     observable
  decoders  h264 8-bit, hevc 12-bit
  encoders  engine  codec  mode       depth   lookahead
            va      h264   normal     8-bit   no
            vpl     av1    low-power  10-bit  yes

gpu1
  problem   permission denied
)");
}

TEST(DeviceTable, ShowsMissingCapabilitiesAndAnEmptyList) {
  EXPECT_EQ(device_table({{.path = "gpu0"}}), R"(gpu0
  memory    shares the host's
  usage     not observable
  decoders  none
  encoders  none
)");
  EXPECT_THAT(device_table({}), testing::StartsWith("No GPU was found."));
}

}  // namespace
}  // namespace tidepool::cli
