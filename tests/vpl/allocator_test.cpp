// Calls the allocator as a runtime would, over the real VA driver on the emulated render node.
#include <future>
#include <latch>

#include "pool/backends/va/object.h"
#include "tests/vpl/gpu.h"

namespace tidepool::test {
namespace {

using testing::HasSubstr;

constexpr mfxU16 scaled =
    MFX_MEMTYPE_EXTERNAL_FRAME | MFX_MEMTYPE_FROM_VPPOUT | MFX_MEMTYPE_VIDEO_MEMORY_PROCESSOR_TARGET;
constexpr mfxU16 decoded =
    MFX_MEMTYPE_EXTERNAL_FRAME | MFX_MEMTYPE_FROM_DECODE | MFX_MEMTYPE_VIDEO_MEMORY_DECODER_TARGET;
constexpr mfxU16 internal =
    MFX_MEMTYPE_INTERNAL_FRAME | MFX_MEMTYPE_FROM_ENCODE | MFX_MEMTYPE_VIDEO_MEMORY_DECODER_TARGET;

struct FrameRequest {
  mfxU16 count = 1;
  mfxU16 type = scaled;
  mfxU32 id = 0;
  mfxU32 fourcc = MFX_FOURCC_NV12;
  mfxU16 width = 1280;
  mfxU16 height = 720;

  [[nodiscard]] mfxFrameAllocRequest request() const {
    mfxFrameAllocRequest request{
        .AllocId = id, .Type = type, .NumFrameMin = count, .NumFrameSuggested = count};
    request.Info.FourCC = fourcc;
    request.Info.Width = width;
    request.Info.Height = height;
    return request;
  }
};

class VplAllocator : public Gpu {
 protected:
  mfxStatus alloc(const FrameRequest& wanted, mfxFrameAllocResponse& response) {
    mfxFrameAllocRequest request = wanted.request();
    return c().Alloc(c().pthis, &request, &response);
  }
  mfxFrameAllocResponse pool(const FrameRequest& wanted) {
    mfxFrameAllocResponse response{};
    if (alloc(wanted, response) != MFX_ERR_NONE) {
      throw std::runtime_error{last_error().message};
    }
    return response;
  }
  mfxStatus status_of(const FrameRequest& wanted) {
    mfxFrameAllocResponse response{};
    return alloc(wanted, response);
  }
  mfxStatus free(mfxFrameAllocResponse& response) { return c().Free(c().pthis, &response); }
  VAGenericID use(mfxMemId id) {
    mfxHDL handle = nullptr;
    if (c().GetHDL(c().pthis, id, &handle) != MFX_ERR_NONE) {
      throw std::runtime_error{last_error().message};
    }
    return *static_cast<VAGenericID*>(handle);
  }
  bool exists(VASurfaceID surface) { return vaSyncSurface(display.get(), surface) == VA_STATUS_SUCCESS; }

  void wait_with(Wait wait) { allocator = {display.get(), gpu, budget, {.wait = std::move(wait)}}; }
  Reservation other_holds(unsigned frames) {
    return must(budget.reserve({"another-job", {gpu, frame * frames}}));
  }

  const mfxFrameAllocator& c() { return *allocator.callbacks(); }
  Error last_error() { return allocator.take_error().value_or(Error{.code = "none"}); }
  [[nodiscard]] Bytes reserved() const { return budget.snapshot().reserved[gpu]; }
  [[nodiscard]] Bytes charged() const { return budget.snapshot().allocated[gpu]; }

  Bytes frame = must(vpl::demand_of(FrameRequest{}.request(), gpu))[gpu];
  Budget budget{{.host = gib(4), .device = frame * 10}};
  vpl::FrameAllocator allocator{display.get(), gpu, budget};
};

TEST_F(VplAllocator, ReservesAPoolWholeAndCreatesEachSurfaceOnFirstUse) {
  const Bytes idle = gem_bytes();
  mfxFrameAllocResponse response = pool({8});
  EXPECT_EQ(response.NumFrameActual, 8);
  EXPECT_EQ(reserved(), frame * 8);
  EXPECT_EQ(charged(), Bytes{});
  EXPECT_EQ(gem_bytes(), idle);

  const VASurfaceID surface = use(response.mids[0]);
  EXPECT_EQ(use(response.mids[0]), surface);
  EXPECT_NE(use(response.mids[5]), surface);
  EXPECT_EQ(charged(), frame * 2);
  EXPECT_EQ(gem_bytes() - idle, charged());

  EXPECT_TRUE(exists(surface));
  EXPECT_EQ(free(response), MFX_ERR_NONE);
  EXPECT_FALSE(exists(surface));
  EXPECT_THAT(budget.snapshot().holders, testing::IsEmpty());
}

TEST_F(VplAllocator, ChargesWhatTheDriverAllocatesInEveryFormat) {
  budget.set_limits({gib(4), gib(4)});
  for (const mfxU32 fourcc :
       {MFX_FOURCC_NV12, MFX_FOURCC_P010, MFX_FOURCC_P016, MFX_FOURCC_YUY2, MFX_FOURCC_UYVY, MFX_FOURCC_Y210,
        MFX_FOURCC_Y216, MFX_FOURCC_AYUV, MFX_FOURCC_Y410, MFX_FOURCC_Y416, MFX_FOURCC_RGB4, MFX_FOURCC_BGR4,
        MFX_FOURCC_A2RGB10}) {
    for (const auto& [width, height] : {std::pair<mfxU16, mfxU16>{352, 288},
                                        {720, 576},
                                        {1280, 720},
                                        {1920, 1088},
                                        {3840, 2160},
                                        {4096, 2160}}) {
      const Bytes gem = gem_bytes();
      const Bytes account = charged();
      use(pool({.fourcc = fourcc, .width = width, .height = height}).mids[0]);
      EXPECT_EQ(charged() - account, gem_bytes() - gem) << budget.snapshot().holders.back().name;
    }
  }
}

TEST_F(VplAllocator, RefusesWhatCanNeverFitAndSaysByHowMuch) {
  EXPECT_EQ(status_of({11}), MFX_ERR_MEMORY_ALLOC);
  const Error error = last_error();
  EXPECT_TRUE(error.is(errc::budget_too_small));
  EXPECT_THAT(error.message, HasSubstr("oneVPL (11 of 1280x720 NV12)"));
  EXPECT_EQ(error.shortfall.value().needed, frame * 11);
  EXPECT_EQ(error.shortfall.value().available, frame * 10);
  EXPECT_EQ(reserved(), Bytes{});
  EXPECT_EQ(last_error().code, "none");
}

TEST_F(VplAllocator, SharesABudgetWithAnotherHolder) {
  const Reservation other = other_holds(4);
  EXPECT_EQ(status_of({7}), MFX_ERR_MEMORY_ALLOC);
  const Error error = last_error();
  EXPECT_TRUE(error.is(errc::budget_busy));
  EXPECT_THAT(error.message, HasSubstr("another-job"));

  const mfxFrameAllocResponse response = pool({6});
  EXPECT_TRUE(error_of(budget.reserve({"late", {gpu, frame}})).is(errc::budget_busy));
  for (mfxU16 i = 0; i < response.NumFrameActual; ++i) {
    use(response.mids[i]);
  }
  EXPECT_EQ(charged(), frame * 6);
}

TEST_F(VplAllocator, WaitsForAnotherHolderAndServesItsPoolsMeanwhile) {
  std::optional other = other_holds(8);
  std::latch waiting{1};
  wait_with({.timeout = std::chrono::minutes{4}, .on_wait = [&](const Error&) { waiting.count_down(); }});
  const mfxFrameAllocResponse first = pool({2});
  auto second = std::async(std::launch::async, [&] { return status_of({8}); });
  waiting.wait();
  EXPECT_TRUE(exists(use(first.mids[0])));
  other.reset();
  EXPECT_EQ(second.get(), MFX_ERR_NONE);
  EXPECT_EQ(reserved(), frame * 10);
}

TEST_F(VplAllocator, AWaitEndsWithItsTimeoutOrItsStopToken) {
  const Reservation other = other_holds(8);
  wait_with({.timeout = std::chrono::milliseconds{1}});
  EXPECT_EQ(status_of({3}), MFX_ERR_MEMORY_ALLOC);
  EXPECT_TRUE(last_error().is(errc::budget_busy));

  std::stop_source stop;
  wait_with({std::chrono::minutes{4}, stop.get_token(), [&](const Error&) { stop.request_stop(); }});
  EXPECT_EQ(status_of({3}), MFX_ERR_MEMORY_ALLOC);
  EXPECT_TRUE(last_error().is(errc::cancelled));
}

TEST_F(VplAllocator, DrawsOnWhatWasReservedForTheWholeProgram) {
  const FrameRequest first{4, decoded};
  const FrameRequest second{3};
  const Demand whole =
      must(vpl::demand_of(first.request(), gpu)) + must(vpl::demand_of(second.request(), gpu));
  allocator = {display.get(), gpu, Budget::within(must(budget.reserve({"program", whole})))};
  const Reservation other = other_holds(3);
  EXPECT_EQ(status_of(first), MFX_ERR_NONE);
  EXPECT_EQ(status_of(second), MFX_ERR_NONE);
  EXPECT_EQ(status_of({1}), MFX_ERR_MEMORY_ALLOC);
}

TEST_F(VplAllocator, NeverWaitsForItsOwnPools) {
  wait_with({.timeout = std::chrono::seconds{1}, .on_wait = [](const Error&) { ADD_FAILURE(); }});
  pool({6});
  EXPECT_EQ(status_of({6}), MFX_ERR_MEMORY_ALLOC);
  EXPECT_TRUE(last_error().is(errc::budget_too_small));
}

TEST_F(VplAllocator, NoExceptionReachesTheCaller) {
  const Reservation other = other_holds(10);
  wait_with({.timeout = std::chrono::minutes{4},
             .on_wait = [](const Error&) { throw std::logic_error{"thrown"}; }});
  EXPECT_EQ(status_of({1}), MFX_ERR_UNKNOWN);
  EXPECT_THAT(last_error().message, HasSubstr("thrown"));
  EXPECT_EQ(reserved(), frame * 10);
}

TEST_F(VplAllocator, ADecodersPoolLastsUntilEachResponseIsFreed) {
  mfxFrameAllocResponse program = pool({6, decoded, 7});
  mfxFrameAllocResponse runtime = pool({4, decoded, 7});
  EXPECT_EQ(runtime.mids, program.mids);
  EXPECT_EQ(runtime.NumFrameActual, 6);
  EXPECT_EQ(runtime.AllocId, 7U);
  const VASurfaceID surface = use(runtime.mids[0]);

  EXPECT_EQ(free(program), MFX_ERR_NONE);
  EXPECT_EQ(free(program), MFX_ERR_NONE);
  EXPECT_TRUE(exists(surface));
  EXPECT_EQ(reserved(), frame * 6);
  EXPECT_EQ(free(runtime), MFX_ERR_NONE);
  EXPECT_EQ(reserved(), Bytes{});
}

TEST_F(VplAllocator, OnlyADecodersExternalFramesAreShared) {
  for (const FrameRequest& wanted :
       {FrameRequest{1, scaled, 1}, FrameRequest{1, decoded, 1}, FrameRequest{1, decoded, 2},
        FrameRequest{1, scaled, 1}, FrameRequest{1, internal, 1}, FrameRequest{1, internal, 1}}) {
    pool(wanted);
  }
  EXPECT_EQ(reserved(), frame * 6);
}

TEST_F(VplAllocator, RefusesADecoderThatItsPoolCannotServe) {
  mfxFrameAllocResponse old = pool({2, decoded});
  const FrameRequest taller{.type = decoded, .height = 736};
  for (const FrameRequest& wanted :
       {FrameRequest{3, decoded}, FrameRequest{.type = decoded, .fourcc = MFX_FOURCC_P010}, taller}) {
    EXPECT_EQ(status_of(wanted), MFX_ERR_MEMORY_ALLOC);
    EXPECT_TRUE(last_error().is(errc::pool_mismatch));
  }
  free(old);
  EXPECT_EQ(status_of(taller), MFX_ERR_NONE);
}

TEST_F(VplAllocator, LocksNestAndKeepWhatWasWritten) {
  mfxMemId id = pool({}).mids[0];
  mfxFrameData outer{};
  mfxFrameData inner{};
  ASSERT_EQ(c().Lock(c().pthis, id, &outer), MFX_ERR_NONE);
  ASSERT_EQ(c().Lock(c().pthis, id, &inner), MFX_ERR_NONE);
  EXPECT_EQ(inner.Y, outer.Y);
  EXPECT_EQ(c().Unlock(c().pthis, id, &inner), MFX_ERR_NONE);
  EXPECT_EQ(inner.Y, nullptr);

  ASSERT_GE(outer.Pitch, 1280);
  EXPECT_GE(outer.UV - outer.Y, outer.Pitch * 720);
  EXPECT_EQ(outer.V, outer.U + 1);
  outer.Y[outer.Pitch * 719 + 1279] = 17;
  outer.V[0] = 99;
  EXPECT_EQ(c().Unlock(c().pthis, id, nullptr), MFX_ERR_NONE);

  ASSERT_EQ(c().Lock(c().pthis, id, &inner), MFX_ERR_NONE);
  EXPECT_EQ(inner.Y[inner.Pitch * 719 + 1279], 17);
  EXPECT_EQ(inner.UV[1], 99);
  EXPECT_EQ(charged(), frame);
}

TEST_F(VplAllocator, ChargesAnEncodersCodedBuffers) {
  VAGenericID id = VA_INVALID_ID;
  ASSERT_EQ(vaCreateConfig(display.get(), VAProfileH264Main, VAEntrypointEncSliceLP, nullptr, 0, &id),
            VA_STATUS_SUCCESS);
  const va::Object<vaDestroyConfig> config{display.get(), id};
  ASSERT_EQ(vaCreateContext(display.get(), config.id(), 1280, 720, VA_PROGRESSIVE, nullptr, 0, &id),
            VA_STATUS_SUCCESS);
  const va::Object<vaDestroyContext> context{display.get(), id};

  const Bytes idle = gem_bytes();
  mfxFrameAllocResponse response = pool({2, internal, context.id(), MFX_FOURCC_P8});
  EXPECT_NE(use(response.mids[0]), use(response.mids[1]));
  EXPECT_EQ(charged(), gem_bytes() - idle);
  EXPECT_EQ(charged(), reserved());
  mfxFrameData data{};
  EXPECT_EQ(c().Lock(c().pthis, response.mids[0], &data), MFX_ERR_NONE);
  EXPECT_NE(data.Y, nullptr);
  free(response);
  EXPECT_EQ(reserved(), Bytes{});
}

TEST_F(VplAllocator, ChargesNothingForWhatTheDriverRefuses) {
  const mfxFrameAllocResponse response = pool({1, internal, VA_INVALID_ID, MFX_FOURCC_P8});
  mfxHDL handle = nullptr;
  EXPECT_EQ(c().GetHDL(c().pthis, response.mids[0], &handle), MFX_ERR_MEMORY_ALLOC);
  EXPECT_THAT(last_error().message, HasSubstr("vaCreateBuffer"));
  EXPECT_EQ(charged(), Bytes{});
}

TEST_F(VplAllocator, RejectsBadRequestsAndHandles) {
  for (const FrameRequest& wanted :
       {FrameRequest{0}, FrameRequest{.width = 0}, FrameRequest{.fourcc = MFX_FOURCC_R16},
        FrameRequest{.type = MFX_MEMTYPE_SYSTEM_MEMORY},
        FrameRequest{.fourcc = MFX_FOURCC_P8, .width = 65535, .height = 65535}}) {
    EXPECT_EQ(status_of(wanted), MFX_ERR_UNSUPPORTED);
    EXPECT_TRUE(last_error().is(errc::unsupported_frames));
  }
  mfxFrameAllocResponse response = pool({});
  mfxFrameAllocResponse stale = response;
  mfxMemId id = response.mids[0];
  EXPECT_EQ(c().Alloc(c().pthis, nullptr, &response), MFX_ERR_NULL_PTR);
  EXPECT_EQ(c().Lock(c().pthis, id, nullptr), MFX_ERR_NULL_PTR);
  EXPECT_EQ(c().GetHDL(c().pthis, id, nullptr), MFX_ERR_NULL_PTR);
  EXPECT_EQ(c().Free(c().pthis, nullptr), MFX_ERR_NULL_PTR);
  free(response);

  mfxHDL handle = nullptr;
  mfxFrameData data{};
  EXPECT_EQ(free(stale), MFX_ERR_INVALID_HANDLE);
  EXPECT_EQ(c().GetHDL(c().pthis, id, &handle), MFX_ERR_INVALID_HANDLE);
  EXPECT_EQ(c().Lock(c().pthis, id, &data), MFX_ERR_INVALID_HANDLE);
  EXPECT_EQ(c().Unlock(c().pthis, id, &data), MFX_ERR_INVALID_HANDLE);
}

TEST_F(VplAllocator, GivesEverythingBackWhenDestroyed) {
  const VASurfaceID surface = use(pool({3, decoded}).mids[0]);
  {
    const mfxFrameAllocator* before = allocator.callbacks();
    const vpl::FrameAllocator moved{std::move(allocator)};
    EXPECT_EQ(moved.callbacks(), before);
  }
  EXPECT_FALSE(exists(surface));
  EXPECT_THAT(budget.snapshot().holders, testing::IsEmpty());
}

TEST_F(VplAllocator, ThreadsThatRaceGetOnePoolAndOneSurface) {
  constexpr int threads = 4;
  for (int round = 0; round < 50; ++round) {
    std::latch start{threads};
    std::latch used{threads};
    const auto share = [&] {
      start.arrive_and_wait();
      mfxFrameAllocResponse response = pool({10, decoded});
      const VASurfaceID surface = use(response.mids[0]);
      EXPECT_EQ(charged(), frame);
      used.arrive_and_wait();
      free(response);
      return surface;
    };
    std::array<std::future<VASurfaceID>, threads> futures;
    std::ranges::generate(futures, [&] { return std::async(std::launch::async, share); });
    std::array<VASurfaceID, threads> surfaces{};
    std::ranges::transform(futures, surfaces.begin(), [](auto& future) { return future.get(); });
    EXPECT_THAT(surfaces, testing::Each(surfaces[0]));
    ASSERT_EQ(reserved(), Bytes{});
  }
}

}  // namespace
}  // namespace tidepool::test
