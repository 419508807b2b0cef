#include "gst-plugin/codecs/vpl/encoder.h"

#include <atomic>
#include <chrono>
#include <limits>

#include "gst-plugin/codecs/vpl/parameters.h"

namespace tidepool::gst::vpl {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Longer than the kernel takes to notice a hang and reset the GPU, so that its verdict comes first.
constexpr auto gpu_patience = 30s;
constexpr mfxU32 sync_slice_ms = 100;

bool is_locked(mfxFrameSurface1& surface) { return std::atomic_ref{surface.Data.Locked}.load() > 0; }

/// The VP9 encoder turns any type with more flags than plain I into a P-frame.
mfxU16 keyframe_type(Codec codec) {
  return codec == Codec::vp9 ? MFX_FRAMETYPE_I : MFX_FRAMETYPE_I | MFX_FRAMETYPE_IDR | MFX_FRAMETYPE_REF;
}

}  // namespace

Result<std::uint32_t> surfaces_needed(const Session& session, const Settings& settings,
                                      const GstVideoInfo& format) {
  if (const Result<> possible =
          settings.uses_enc_tools() ? check_enc_tools(settings, session.api_version()) : Result<>{};
      !possible) {
    return fail(possible.error());
  }
  Parameters asked{settings, format};
  Parameters corrected{settings, format};
  const mfxStatus status = session.encode_query(asked.get(), corrected.get());
  // When it refuses, it may have cleared everything, and not only the setting at fault.
  if (status < MFX_ERR_NONE || status == MFX_WRN_PARTIAL_ACCELERATION) {
    return failure("MFXVideoENCODE_Query", status);
  }
  if (const auto kept = corrected.read_back(); !kept) {
    return fail(kept.error());
  }
  mfxFrameAllocRequest request{};
  if (const mfxStatus counted = session.encode_query_io_surf(asked.get(), &request); counted < MFX_ERR_NONE) {
    return failure("MFXVideoENCODE_QueryIOSurf", counted);
  }
  return request.NumFrameSuggested + settings.async_depth - settings.runtime_depth();
}

Result<std::unique_ptr<Encoder>> Encoder::open(const VaDisplay& display, const Settings& settings,
                                               const GstVideoInfo& format) {
  auto session = Session::open(display);
  if (!session) {
    return fail(std::move(session.error()));
  }
  // Each mode has a lookahead of its own, and one that refuses a setting is no reason to change modes.
  if (settings.lookahead > 0 && !settings.low_power) {
    Settings decided = settings;
    decided.low_power = !surfaces_needed(*session, {.codec = settings.codec, .low_power = false}, format);
    return open(display, decided, format);
  }
  auto encoder = std::make_unique<Encoder>(std::move(*session));
  const Result<> opened = encoder->initialise(settings, format);
  if (opened) {
    return encoder;
  }
  // The runtime does not fall back by itself where the driver has only the low-power encoder.
  if (opened.error().is(errc::unsupported_setting) && !settings.low_power) {
    Settings low_power = settings;
    low_power.low_power = true;
    encoder.reset();
    if (auto second = open(display, low_power, format)) {
      return second;
    }
  }
  return fail(opened.error());
}

Result<> Encoder::initialise(const Settings& settings, const GstVideoInfo& format) {
  const auto surfaces = surfaces_needed(session_, settings, format);
  if (!surfaces) {
    return fail(surfaces.error());
  }
  Parameters parameters{settings, format};
  frame_ = parameters.get()->mfx.FrameInfo;
  if (const mfxStatus status = session_.encode_init(parameters.get()); status < MFX_ERR_NONE) {
    auto refusal = failure("MFXVideoENCODE_Init", status);
    if (settings.lookahead > 0 && refusal.value().is(errc::unsupported_setting)) {
      refusal.value().message += "; it may have no lookahead for this codec and mode";
    }
    return refusal;
  }
  if (const mfxStatus status = session_.encode_get_video_param(parameters.get()); status < MFX_ERR_NONE) {
    return failure("MFXVideoENCODE_GetVideoParam", status);
  }
  return parameters.read_back().map([&](const Settings& chosen) {
    settings_ = chosen;
    surfaces_ = *surfaces;
    coded_frame_bytes_ = std::min(parameters.coded_frame_bytes(), Bytes{std::numeric_limits<mfxU32>::max()});
    completer_ = std::jthread{[this](const std::stop_token& stop) { complete_tasks(stop); }};
  });
}

Encoder::~Encoder() {
  {
    const std::scoped_lock lock{mutex_};
    error_ = Error{};
  }
  completer_ = {};
  // This waits for the GPU, which may still be reading the inputs and writing the bitstreams.
  session_.encode_close();
}

std::list<Encoder::Input> Encoder::next_input(Owned<GstBuffer> surface, std::uint64_t tag,
                                              bool force_keyframe) {
  std::list<Input> added(1);
  Input& input = added.front();
  input.surface_id = va_surface_of(surface.get());
  input.buffer = std::move(surface);
  input.surface.Info = frame_;
  input.surface.Data.MemId = &input.surface_id;
  input.surface.Data.TimeStamp = tag;
  input.surface.Data.FrameOrder = MFX_FRAMEORDER_UNKNOWN;
  input.control.FrameType = force_keyframe ? keyframe_type(settings_.codec) : 0;
  if (settings_.needs_frame_types()) {
    const bool key = force_keyframe || frames_to_keyframe_ == 0;
    frames_to_keyframe_ = (key ? *settings_.keyframe_interval : frames_to_keyframe_) - 1;
    input.control.FrameType =
        key ? keyframe_type(settings_.codec) : static_cast<mfxU16>(MFX_FRAMETYPE_P | MFX_FRAMETYPE_REF);
    input.surface.Data.FrameOrder = frame_order_++;
  }
  return added;
}

Result<> Encoder::submit(Owned<GstBuffer> surface, std::uint64_t tag, bool force_keyframe) {
  std::list<Input> added = next_input(std::move(surface), tag, force_keyframe);
  {
    const std::scoped_lock lock{mutex_};
    queued_.splice(queued_.end(), added);
  }
  feed();
  Result<> outcome = wait_for_fewer_than(settings_.async_depth);
  release_unlocked();
  return outcome;
}

void Encoder::feed() {
  std::unique_lock lock{mutex_};
  if (std::exchange(feeding_, true)) {
    return;
  }
  while (!error_ && !queued_.empty() && running_.size() < settings_.runtime_depth()) {
    Input& input = queued_.front();
    lock.unlock();
    Result<bool> started = start_task(&input);
    lock.lock();
    // Only now, since until the runtime has locked it the surface would look finished with.
    inputs_.splice(inputs_.end(), queued_, queued_.begin());
    // A runtime can take a lookahead, count surfaces for it, and then do without.
    if (++frames_fed_ < settings_.lookahead + *settings_.b_frames && settings_.lookahead > 0 &&
        started.value_or(false)) {
      started = no_lookahead();
    }
    if (!started && !error_) {
      error_ = std::move(started.error());
    }
    changed_.notify_all();
  }
  feeding_ = false;
}

Result<> Encoder::drain() {
  {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return error_ || queued_.empty(); });
  }
  Result<bool> more = true;
  while (more && *more) {
    more = wait_for_fewer_than(settings_.runtime_depth()).and_then([&] { return start_kept_back(); });
  }
  Result<> outcome = more.and_then([&](bool /*more*/) { return wait_for_fewer_than(1); });
  release_unlocked();
  return outcome;
}

Result<bool> Encoder::start_kept_back() {
  if (!settings_.needs_frame_types()) {
    return start_task(nullptr);
  }
  // A runtime that is told the frames' types cannot be drained. Repeats of the last frame push the others out
  // of the lookahead, and stay in it themselves until the encoder is closed.
  std::unique_lock lock{mutex_};
  if (frames_started_ == frames_fed_ || inputs_.empty()) {
    return false;
  }
  std::list<Input> repeat = next_input(retain(inputs_.back().buffer.get()), 0, false);
  lock.unlock();
  const Result<bool> started = start_task(&repeat.front());
  lock.lock();
  inputs_.splice(inputs_.end(), repeat);
  return started.map([](bool /*started*/) { return true; });
}

Result<bool> Encoder::start_task(Input* input) {
  std::list<Task> taken;
  std::unique_lock lock{mutex_};
  if (!spare_.empty()) {
    taken.splice(taken.end(), spare_, spare_.begin());
  }
  lock.unlock();
  if (taken.empty()) {
    auto pages = host::Pages::allocate(coded_frame_bytes_);
    if (!pages) {
      return fail(std::move(pages.error()));
    }
    taken.push_back({std::move(*pages)});
  }
  Task& task = taken.front();
  task.sync = nullptr;
  task.bitstream = {};
  task.bitstream.Data = reinterpret_cast<mfxU8*>(task.pages.data());
  task.bitstream.MaxLength = static_cast<mfxU32>(coded_frame_bytes_.count());

  const auto call = [&] {
    return session_.encode_frame_async(
        input != nullptr && input->control.FrameType != 0 ? &input->control : nullptr,
        input != nullptr ? &input->surface : nullptr, &task.bitstream, &task.sync);
  };
  mfxStatus status = call();
  for (const auto deadline = Clock::now() + gpu_patience;
       status == MFX_WRN_DEVICE_BUSY && Clock::now() < deadline && !has_failed(); status = call()) {
    std::this_thread::sleep_for(500us);
  }

  const bool started = status >= MFX_ERR_NONE && task.sync != nullptr;
  lock.lock();
  frames_started_ += started ? 1 : 0;
  std::list<Task>& list = started ? running_ : spare_;
  list.splice(list.end(), taken);
  changed_.notify_all();
  if (status == MFX_WRN_DEVICE_BUSY || (status < MFX_ERR_NONE && status != MFX_ERR_MORE_DATA)) {
    return error_ ? fail(*error_) : failure("MFXVideoENCODE_EncodeFrameAsync", status);
  }
  return started;
}

Result<> Encoder::wait_for_fewer_than(std::size_t frames) {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return error_ || queued_.size() + running_.size() < frames; });
  return error_ ? Result<>{fail(*error_)} : Result<>{};
}

void Encoder::complete_tasks(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  try {
    while (!error_ && changed_.wait(lock, stop, [&] { return !running_.empty(); })) {
      Task& task = running_.front();
      lock.unlock();
      Result<Coded> coded = complete(task, stop);
      release_unlocked();
      lock.lock();
      if (coded) {
        coded_.push_back(std::move(*coded));
        spare_.splice(spare_.begin(), running_, running_.begin());
      } else {
        error_ = std::move(coded.error());
      }
      changed_.notify_all();
      lock.unlock();
      feed();
      lock.lock();
    }
  } catch (const std::bad_alloc&) {
    if (!lock.owns_lock()) {
      lock.lock();
    }
    error_ = fail(errc::out_of_memory, "no memory").value();
    changed_.notify_all();
  }
}

Result<Encoder::Coded> Encoder::complete(Task& task, const std::stop_token& stop) const {
  mfxStatus status = MFX_WRN_IN_EXECUTION;
  for (const auto deadline = Clock::now() + gpu_patience;
       status == MFX_WRN_IN_EXECUTION && Clock::now() < deadline && !stop.stop_requested();) {
    status = session_.sync_operation(task.sync, sync_slice_ms);
  }
  if (status < MFX_ERR_NONE || status == MFX_WRN_IN_EXECUTION) {
    return failure("MFXVideoCORE_SyncOperation", status);
  }
  const mfxBitstream& bitstream = task.bitstream;
  if (bitstream.DataLength == 0) {
    return fail(errc::frames_lost, "the GPU finished a frame without writing any data");
  }
  // Only H.264 and HEVC have intra frames that a decoder cannot start from, and those are switched off.
  return Coded{bitstream.TimeStamp,
               adopt(gst_buffer_new_memdup(bitstream.Data + bitstream.DataOffset, bitstream.DataLength)),
               (bitstream.FrameType & (MFX_FRAMETYPE_IDR | MFX_FRAMETYPE_I)) != 0};
}

void Encoder::release_unlocked() {
  // Destroyed after the lock, since letting a surface go calls into its pool.
  std::list<Input> finished;
  const std::scoped_lock lock{mutex_};
  for (auto input = inputs_.begin(); input != inputs_.end();) {
    const auto candidate = input++;
    if (!is_locked(candidate->surface)) {
      finished.splice(finished.end(), inputs_, candidate);
    }
  }
}

bool Encoder::has_failed() {
  const std::scoped_lock lock{mutex_};
  return error_.has_value();
}

std::vector<Encoder::Coded> Encoder::take_coded() {
  const std::scoped_lock lock{mutex_};
  return std::exchange(coded_, {});
}

}  // namespace tidepool::gst::vpl
