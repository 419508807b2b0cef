// The chain builder, with fake providers of a GPU that has no back end.

#include <gmock/gmock.h>

#include "service/pipeline/backends/chain_builder.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {
namespace {

using pipeline::FrameMemory;
using testing::ElementsAre;

pipeline::PooledFrames frames_in(FrameMemory memory) {
  return {{}, memory == FrameMemory::host ? Domain::host() : Domain::gpu("gpu0", false), mib(1)};
}

/// Its elements are named after its memory type. On the GPU it cannot tone-map.
class FakeProviders : public pipeline::DecoderProvider, public pipeline::FilterProvider {
 public:
  explicit FakeProviders(FrameMemory memory)
      : memory_(memory), name_(memory == FrameMemory::host ? "cpu" : "gpu") {}

  [[nodiscard]] FrameMemory memory() const override { return memory_; }
  [[nodiscard]] std::string obstacle(const VideoTrack& /*source*/) const override { return {}; }
  [[nodiscard]] std::string obstacle(const pipeline::VideoFilter& filter) const override {
    return memory_ == FrameMemory::device && std::holds_alternative<pipeline::ToneMapFilter>(filter)
               ? "no curve"
               : "";
  }

  [[nodiscard]] Result<pipeline::DecoderStage> plan(
      const pipeline::VideoRequest& /*request*/,
      std::span<const pipeline::EncoderStage> /*encoders*/) const override {
    return pipeline::DecoderStage{
        {name_ + "dec"}, frames_in(memory_), {{name_ + "dec", reason::references, 4}}};
  }
  [[nodiscard]] std::vector<pipeline::FilterStage> plan(
      std::span<const pipeline::VideoFilter> /*filters*/, const pipeline::PooledFrames& /*input*/,
      const std::optional<pipeline::PooledFrames>& encoder_input) const override {
    return {
        {{{name_ + "filter"}}, encoder_input, {}, {{Domain::host(), "library", reason::process, mib(1)}}}};
  }
  [[nodiscard]] std::string download_obstacle(const pipeline::FrameFormat& /*format*/) const override {
    return downloads ? "" : "no download";
  }
  [[nodiscard]] std::vector<pipeline::FilterStage> plan_download(
      const pipeline::FrameDownload& /*download*/) const override {
    return {{{{"download"}}, frames_in(memory_)}};
  }

  bool downloads = true;

 private:
  FrameMemory memory_;
  std::string name_;
};

class FakeEncoderProvider : public pipeline::EncoderProvider {
 public:
  [[nodiscard]] bool takes(FrameMemory /*memory*/) const override { return true; }
  [[nodiscard]] Result<pipeline::EncoderStage> plan(const pipeline::BranchRequest& /*branch*/,
                                                    pipeline::EncoderConfig config,
                                                    FrameMemory input) const override {
    return pipeline::EncoderStage{{"enc"}, config, frames_in(input), {{"enc", reason::lookahead, 10}}};
  }
};

class ChainBuilder : public testing::Test {
 protected:
  [[nodiscard]] Result<pipeline::VideoChain> build(
      std::vector<const pipeline::DecoderProvider*> decoders) const {
    return pipeline::build_chain({source, renditions}, {std::move(decoders), {&gpu, &cpu}, encoder});
  }

  static std::vector<std::string> factories(const std::vector<pipeline::ElementSpec>& elements) {
    std::vector<std::string> names;
    std::ranges::transform(elements, std::back_inserter(names), &pipeline::ElementSpec::factory);
    return names;
  }

  VideoTrack source{.codec = "hevc", .width = 1280, .height = 720, .bit_depth = 10};
  std::vector<pipeline::Rendition> renditions{{.picture = {1280, 720, 10}}, {.picture = {640, 360, 8}}};
  FakeProviders gpu{FrameMemory::device};
  FakeProviders cpu{FrameMemory::host};
  FakeEncoderProvider encoder;
};

TEST_F(ChainBuilder, PoolsEachStageAndChargesEachHolderToThePoolThatItReads) {
  const pipeline::VideoChain chain = must(build({&gpu, &cpu}));
  EXPECT_THAT(factories(chain.decode_chain),
              ElementsAre("gpudec", "adaptivepool", "gpufilter", "adaptivepool", "tee"));
  EXPECT_THAT(factories(chain.branches.at(1).chain), ElementsAre("gpufilter", "adaptivepool", "enc"));
  std::vector<std::string> floors;
  std::ranges::transform(chain.pools, std::back_inserter(floors),
                         [](const PoolNeeds& pool) { return describe(pool.floor); });
  EXPECT_THAT(floors, ElementsAre("tee declared 1, gpudec references 4, gpudec in flight 1",
                                  "enc 1280x720 lookahead 10, gpufilter 1280x720 in flight 1",
                                  "enc 640x360 lookahead 10, gpufilter 640x360 in flight 1"));
  EXPECT_EQ(chain.overheads.size(), 1U) << "three stages share one library";
}

TEST_F(ChainBuilder, DownloadsOnlyTheRenditionThatNeedsAFilterThatTheGpuLacks) {
  source.hdr = true;
  const pipeline::VideoChain chain = must(build({&gpu, &cpu}));
  EXPECT_EQ(chain.decode_chain.front().factory, "gpudec");
  EXPECT_THAT(factories(chain.branches.at(0).chain), ElementsAre("gpufilter", "adaptivepool", "enc"));
  EXPECT_THAT(factories(chain.branches.at(1).chain),
              ElementsAre("download", "adaptivepool", "queue", "cpufilter", "adaptivepool", "queue", "enc"));
  EXPECT_THAT(chain.remark, testing::HasSubstr("no curve"));
}

TEST_F(ChainBuilder, FallsBackToTheNextDecoderWhenTheGpuCannotDownloadEither) {
  source.hdr = true;
  gpu.downloads = false;
  const pipeline::VideoChain chain = must(build({&gpu, &cpu}));
  EXPECT_EQ(chain.decode_chain.front().factory, "cpudec");
  EXPECT_THAT(factories(chain.branches.at(0).chain),
              ElementsAre("cpufilter", "adaptivepool", "queue", "enc"));
  EXPECT_THAT(chain.remark, testing::HasSubstr("no curve"));

  const Error error = error_of(build({&gpu}));
  EXPECT_EQ(error.code, "input_unsupported");
  EXPECT_EQ(error.field, "/input");
}

}  // namespace
}  // namespace tidepool::test
