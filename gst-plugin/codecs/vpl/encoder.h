#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <vector>

#include "gst-plugin/codecs/vpl/session.h"
#include "gst-plugin/support/vpl_encoder.h"
#include "pool/backends/host/pages.h"

namespace tidepool::gst::vpl {

struct VplPacket {
  /// The `tag` that was passed to `submit`.
  std::uint64_t tag = 0;
  Owned<GstBuffer> data;
  bool keyframe = false;
};

/// Encodes VA surfaces of one format.
///
/// Call it from one thread. An internal thread waits for the GPU, and releases each surface as soon as the
/// runtime unlocks it.
class VplEncoder {
 public:
  [[nodiscard]] static Result<std::unique_ptr<VplEncoder>> open(const VaDisplay& display,
                                                                const VplSettings& settings,
                                                                const GstVideoInfo& format);
  /// Public only for `std::make_unique`; use `open`.
  explicit VplEncoder(VplSession session) : session_(std::move(session)) {}
  ~VplEncoder();

  /// The settings in effect, including the runtime's defaults.
  [[nodiscard]] const VplSettings& settings() const { return settings_; }
  /// The result of `surfaces_needed` for those settings.
  [[nodiscard]] std::uint32_t surfaces() const { return surfaces_; }

  /// Submits a surface of the encoder's display, then waits until fewer frames than the async depth are in
  /// flight.
  [[nodiscard]] Result<> submit(Owned<GstBuffer> surface, std::uint64_t tag, bool force_keyframe);
  /// Encodes the frames that the runtime has buffered, and waits for them. Nothing may be submitted
  /// afterwards.
  [[nodiscard]] Result<> drain();
  /// Returns the finished frames, in coding order.
  [[nodiscard]] std::vector<VplPacket> take_coded();

 private:
  struct VplInput {
    Owned<GstBuffer> buffer;
    unsigned surface_id = 0;
    mfxFrameSurface1 surface{};
    mfxEncodeCtrl control{};
  };

  struct VplTask {
    host::Pages pages;
    mfxBitstream bitstream{};
    mfxSyncPoint sync = nullptr;
  };

  [[nodiscard]] Result<> initialise(const VplSettings& settings, const GstVideoInfo& format);
  /// Prepares the next frame of the stream. It is returned in a list, so that it can be spliced without
  /// changing its address.
  [[nodiscard]] std::list<VplInput> next_input(Owned<GstBuffer> surface, std::uint64_t tag,
                                               bool force_keyframe);
  /// Passes queued surfaces to the runtime until that is at its async depth.
  void feed();
  /// A null input asks the runtime for a buffered frame. Returns false if the runtime started no frame.
  [[nodiscard]] Result<bool> start_task(VplInput* input);
  /// Starts a frame that the runtime has buffered, or advances its lookahead by one. Returns false once none
  /// is left.
  [[nodiscard]] Result<bool> start_buffered_frame();
  /// Waits until fewer than `frames` frames are queued or running.
  [[nodiscard]] Result<> wait_for_fewer_than(std::size_t frames);
  void complete_tasks(const std::stop_token& stop);
  [[nodiscard]] Result<VplPacket> complete(VplTask& task, const std::stop_token& stop) const;
  void release_unlocked();
  [[nodiscard]] bool has_failed();

  VplSession session_;
  VplSettings settings_;
  mfxFrameInfo frame_{};
  Bytes coded_frame_bytes_;
  std::uint32_t surfaces_ = 0;
  /// These two are used only if `needs_frame_types()`.
  mfxU32 frame_order_ = 0;
  std::uint32_t frames_to_keyframe_ = 0;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  /// A thread is in `feed`. Only one may be, so that frames reach the runtime in order.
  bool feeding_ = false;
  std::uint64_t frames_fed_ = 0;
  std::uint64_t frames_started_ = 0;
  std::list<VplInput> queued_;
  /// The inputs that have been passed to the runtime, which may still have them locked.
  std::list<VplInput> inputs_;
  std::list<VplTask> running_;
  std::list<VplTask> spare_;
  std::vector<VplPacket> coded_;
  std::optional<Error> error_;
  std::jthread sync_thread_;
};

}  // namespace tidepool::gst::vpl
