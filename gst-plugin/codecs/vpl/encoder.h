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
#include "gst-plugin/codecs/vpl/settings.h"
#include "pool/backends/host/pages.h"

namespace tidepool::gst::vpl {

/// The most input surfaces that the runtime will hold, the one being handed in included. It allocates nothing
/// on the GPU, and fails if the runtime can tell beforehand that it would not honour a setting.
[[nodiscard]] Result<std::uint32_t> surfaces_needed(const Session& session, const Settings& settings,
                                                    const GstVideoInfo& format);

/// Encodes VA surfaces of one format.
///
/// Call it from one thread. A thread of its own waits for the GPU, and lets each surface go as soon as the
/// runtime has unlocked it.
class Encoder {
 public:
  struct Coded {
    /// What the frame was submitted with.
    std::uint64_t tag = 0;
    Owned<GstBuffer> data;
    bool keyframe = false;
  };

  [[nodiscard]] static Result<std::unique_ptr<Encoder>> open(const VaDisplay& display,
                                                             const Settings& settings,
                                                             const GstVideoInfo& format);
  /// Use `open`.
  explicit Encoder(Session session) : session_(std::move(session)) {}
  ~Encoder();

  /// With every choice filled in.
  [[nodiscard]] const Settings& settings() const { return settings_; }
  /// As `surfaces_needed`.
  [[nodiscard]] std::uint32_t surfaces() const { return surfaces_; }

  /// Hands a surface of the display to the GPU, then waits until fewer frames than the async depth are under
  /// way.
  [[nodiscard]] Result<> submit(Owned<GstBuffer> surface, std::uint64_t tag, bool force_keyframe);
  /// Encodes what the runtime has kept back, and waits for all of it. Nothing may be submitted afterwards.
  [[nodiscard]] Result<> drain();
  /// The frames that are done, in coding order.
  [[nodiscard]] std::vector<Coded> take_coded();

 private:
  struct Input {
    Owned<GstBuffer> buffer;
    unsigned surface_id = 0;
    mfxFrameSurface1 surface{};
    mfxEncodeCtrl control{};
  };

  struct Task {
    host::Pages pages;
    mfxBitstream bitstream{};
    mfxSyncPoint sync = nullptr;
  };

  [[nodiscard]] Result<> initialise(const Settings& settings, const GstVideoInfo& format);
  /// A list of one, which has the place of the next frame in the stream.
  [[nodiscard]] std::list<Input> next_input(Owned<GstBuffer> surface, std::uint64_t tag, bool force_keyframe);
  /// Passes queued surfaces to the runtime while it has room.
  void feed();
  /// Null asks for a frame that was kept back. False when the runtime started no frame.
  [[nodiscard]] Result<bool> start_task(Input* input);
  /// Starts one of the frames that the runtime has kept back, or brings it nearer. False when none is left.
  [[nodiscard]] Result<bool> start_kept_back();
  /// Until fewer than so many frames are queued or running.
  [[nodiscard]] Result<> wait_for_fewer_than(std::size_t frames);
  void complete_tasks(const std::stop_token& stop);
  [[nodiscard]] Result<Coded> complete(Task& task, const std::stop_token& stop) const;
  void release_unlocked();
  [[nodiscard]] bool has_failed();

  Session session_;
  Settings settings_;
  mfxFrameInfo frame_{};
  Bytes coded_frame_bytes_;
  std::uint32_t surfaces_ = 0;
  /// Counted only where the runtime must be told each frame's type.
  mfxU32 frame_order_ = 0;
  std::uint32_t frames_to_keyframe_ = 0;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  /// One thread at a time passes frames to the runtime, which keeps them in order.
  bool feeding_ = false;
  std::uint64_t frames_fed_ = 0;
  std::uint64_t frames_started_ = 0;
  std::list<Input> queued_;
  /// What the runtime has been given, and may still have locked.
  std::list<Input> inputs_;
  std::list<Task> running_;
  std::list<Task> spare_;
  std::vector<Coded> coded_;
  std::optional<Error> error_;
  std::jthread completer_;
};

}  // namespace tidepool::gst::vpl
