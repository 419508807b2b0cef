#include "gst-plugin/codecs/vpl/encoder.h"

#include <atomic>
#include <chrono>
#include <limits>

#include "gst-plugin/codecs/vpl/parameters.h"

namespace tidepool::gst::vpl {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// This is longer than the kernel takes to detect a hang and reset the GPU, so the kernel's error is reported
// first.
constexpr auto gpu_timeout = 30s;
constexpr mfxU32 sync_slice_ms = 100;

bool is_locked(mfxFrameSurface1& surface) { return std::atomic_ref{surface.Data.Locked}.load() > 0; }

/// The VP9 encoder codes a P-frame if the type has any flag besides MFX_FRAMETYPE_I.
mfxU16 keyframe_type(VplCodec codec) {
  return codec == VplCodec::vp9 ? MFX_FRAMETYPE_I : MFX_FRAMETYPE_I | MFX_FRAMETYPE_IDR | MFX_FRAMETYPE_REF;
}

Result<std::uint32_t> query_surfaces(const VplSession& session, const VplSettings& settings,
                                     const GstVideoInfo& format) {
  if (const Result<> possible =
          settings.uses_enc_tools() ? check_enc_tools(settings, session.runtime().api) : Result<>{};
      !possible) {
    return fail(possible.error());
  }
  VplParameters requested{settings, format};
  VplParameters corrected{settings, format};
  const mfxStatus status = session.call(&VplRuntime::MFXVideoENCODE_Query, requested.get(), corrected.get());
  // On failure the runtime may have cleared every setting, so `corrected` does not show which one was at
  // fault.
  if (status < MFX_ERR_NONE || status == MFX_WRN_PARTIAL_ACCELERATION) {
    return failure("MFXVideoENCODE_Query", status);
  }
  if (const auto kept = corrected.read_back(); !kept) {
    return fail(kept.error());
  }
  mfxFrameAllocRequest request{};
  if (const mfxStatus counted =
          session.call(&VplRuntime::MFXVideoENCODE_QueryIOSurf, requested.get(), &request);
      counted < MFX_ERR_NONE) {
    return failure("MFXVideoENCODE_QueryIOSurf", counted);
  }
  return request.NumFrameSuggested + settings.async_depth - settings.runtime_depth();
}

}  // namespace

Result<VplProbe> VplProbe::open(const VaDisplay& display) {
  return VplSession::open(display).map(
      [](VplSession opened) { return VplProbe{std::make_shared<VplSession>(std::move(opened))}; });
}

VplRuntimeFile VplProbe::runtime() const { return {session->runtime().path, session->runtime().api.Version}; }

Result<std::uint32_t> surfaces_needed(const VplProbe& probe, const VplSettings& settings,
                                      const GstVideoInfo& format) {
  return query_surfaces(*probe.session, settings, format);
}

Result<std::unique_ptr<VplEncoder>> VplEncoder::open(const VaDisplay& display, const VplSettings& settings,
                                                     const GstVideoInfo& format) {
  auto session = VplSession::open(display);
  if (!session) {
    return fail(std::move(session.error()));
  }
  // The normal and low-power modes have different lookaheads. Choose the mode first, so that an unsupported
  // lookahead setting is reported instead of causing a change of mode.
  if (settings.lookahead > 0 && !settings.low_power) {
    VplSettings decided = settings;
    decided.low_power = !query_surfaces(*session, {.codec = settings.codec, .low_power = false}, format);
    return open(display, decided, format);
  }
  auto encoder = std::make_unique<VplEncoder>(std::move(*session));
  const Result<> opened = encoder->initialise(settings, format);
  if (opened) {
    return encoder;
  }
  // If the driver has only the low-power encoder, the runtime does not fall back to it by itself.
  if (opened.error().is(errc::unsupported_setting) && !settings.low_power) {
    VplSettings low_power = settings;
    low_power.low_power = true;
    encoder.reset();
    if (auto fallback = open(display, low_power, format)) {
      return fallback;
    }
  }
  return fail(opened.error());
}

Result<> VplEncoder::initialise(const VplSettings& settings, const GstVideoInfo& format) {
  const auto surfaces = query_surfaces(session_, settings, format);
  if (!surfaces) {
    return fail(surfaces.error());
  }
  VplParameters parameters{settings, format};
  frame_ = parameters.get()->mfx.FrameInfo;
  if (const mfxStatus status = session_.call(&VplRuntime::MFXVideoENCODE_Init, parameters.get());
      status < MFX_ERR_NONE) {
    auto error = failure("MFXVideoENCODE_Init", status);
    if (settings.lookahead > 0 && error.value().is(errc::unsupported_setting)) {
      error.value().message += "; it may have no lookahead for this codec and mode";
    }
    return error;
  }
  if (const mfxStatus status = session_.call(&VplRuntime::MFXVideoENCODE_GetVideoParam, parameters.get());
      status < MFX_ERR_NONE) {
    return failure("MFXVideoENCODE_GetVideoParam", status);
  }
  return parameters.read_back().map([&](const VplSettings& chosen) {
    settings_ = chosen;
    surfaces_ = *surfaces;
    coded_frame_bytes_ = std::min(parameters.coded_frame_bytes(), Bytes{std::numeric_limits<mfxU32>::max()});
    sync_thread_ = std::jthread{[this](const std::stop_token& stop) { complete_tasks(stop); }};
  });
}

VplEncoder::~VplEncoder() {
  {
    const std::scoped_lock lock{mutex_};
    error_ = Error{};
  }
  sync_thread_ = {};
  // This waits for the GPU, which may still be reading the inputs and writing the bitstreams.
  session_.call(&VplRuntime::MFXVideoENCODE_Close);
}

std::list<VplEncoder::VplInput> VplEncoder::next_input(Owned<GstBuffer> surface, std::uint64_t tag,
                                                       bool force_keyframe) {
  std::list<VplInput> added(1);
  VplInput& input = added.front();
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

Result<> VplEncoder::submit(Owned<GstBuffer> surface, std::uint64_t tag, bool force_keyframe) {
  std::list<VplInput> added = next_input(std::move(surface), tag, force_keyframe);
  {
    const std::scoped_lock lock{mutex_};
    queued_.splice(queued_.end(), added);
  }
  feed();
  Result<> outcome = wait_for_fewer_than(settings_.async_depth);
  release_unlocked();
  return outcome;
}

void VplEncoder::feed() {
  std::unique_lock lock{mutex_};
  if (std::exchange(feeding_, true)) {
    return;
  }
  while (!error_ && !queued_.empty() && running_.size() < settings_.runtime_depth()) {
    VplInput& input = queued_.front();
    lock.unlock();
    Result<bool> started = start_task(&input);
    lock.lock();
    // Move the input only now. Until the runtime has locked its surface, `release_unlocked` would free it.
    inputs_.splice(inputs_.end(), queued_, queued_.begin());
    // A runtime may accept a lookahead and ask for its surfaces, yet not use it. A frame that starts too
    // early shows that.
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

Result<> VplEncoder::drain() {
  {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return error_ || queued_.empty(); });
  }
  Result<bool> more = true;
  while (more && *more) {
    more = wait_for_fewer_than(settings_.runtime_depth()).and_then([&] { return start_buffered_frame(); });
  }
  Result<> outcome = more.and_then([&](bool /*more*/) { return wait_for_fewer_than(1); });
  release_unlocked();
  return outcome;
}

Result<bool> VplEncoder::start_buffered_frame() {
  if (!settings_.needs_frame_types()) {
    return start_task(nullptr);
  }
  // The runtime cannot be drained when we supply the frame types. Instead, repeats of the last frame push the
  // real frames out of the lookahead. The repeats stay there until the encoder is closed.
  std::unique_lock lock{mutex_};
  if (frames_started_ == frames_fed_ || inputs_.empty()) {
    return false;
  }
  std::list<VplInput> repeat = next_input(retain(inputs_.back().buffer.get()), 0, false);
  lock.unlock();
  const Result<bool> started = start_task(&repeat.front());
  lock.lock();
  inputs_.splice(inputs_.end(), repeat);
  return started.map([](bool /*started*/) { return true; });
}

Result<bool> VplEncoder::start_task(VplInput* input) {
  std::list<VplTask> taken;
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
  VplTask& task = taken.front();
  task.sync = nullptr;
  task.bitstream = {};
  task.bitstream.Data = reinterpret_cast<mfxU8*>(task.pages.data());
  task.bitstream.MaxLength = static_cast<mfxU32>(coded_frame_bytes_.count());

  const auto call = [&] {
    return session_.call(&VplRuntime::MFXVideoENCODE_EncodeFrameAsync,
                         input != nullptr && input->control.FrameType != 0 ? &input->control : nullptr,
                         input != nullptr ? &input->surface : nullptr, &task.bitstream, &task.sync);
  };
  mfxStatus status = call();
  for (const auto deadline = Clock::now() + gpu_timeout;
       status == MFX_WRN_DEVICE_BUSY && Clock::now() < deadline && !has_failed(); status = call()) {
    std::this_thread::sleep_for(500us);
  }

  const bool started = status >= MFX_ERR_NONE && task.sync != nullptr;
  lock.lock();
  frames_started_ += started ? 1 : 0;
  std::list<VplTask>& list = started ? running_ : spare_;
  list.splice(list.end(), taken);
  changed_.notify_all();
  if (status == MFX_WRN_DEVICE_BUSY || (status < MFX_ERR_NONE && status != MFX_ERR_MORE_DATA)) {
    return error_ ? fail(*error_) : failure("MFXVideoENCODE_EncodeFrameAsync", status);
  }
  return started;
}

Result<> VplEncoder::wait_for_fewer_than(std::size_t frames) {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return error_ || queued_.size() + running_.size() < frames; });
  return error_ ? Result<>{fail(*error_)} : Result<>{};
}

void VplEncoder::complete_tasks(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  try {
    while (!error_ && changed_.wait(lock, stop, [&] { return !running_.empty(); })) {
      VplTask& task = running_.front();
      lock.unlock();
      Result<VplPacket> coded = complete(task, stop);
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

Result<VplPacket> VplEncoder::complete(VplTask& task, const std::stop_token& stop) const {
  mfxStatus status = MFX_WRN_IN_EXECUTION;
  for (const auto deadline = Clock::now() + gpu_timeout;
       status == MFX_WRN_IN_EXECUTION && Clock::now() < deadline && !stop.stop_requested();) {
    status = session_.call(&VplRuntime::MFXVideoCORE_SyncOperation, task.sync, sync_slice_ms);
  }
  if (status < MFX_ERR_NONE || status == MFX_WRN_IN_EXECUTION) {
    return failure("MFXVideoCORE_SyncOperation", status);
  }
  const mfxBitstream& bitstream = task.bitstream;
  if (bitstream.DataLength == 0) {
    return fail(errc::frames_lost, "the GPU finished a frame without writing any data");
  }
  // Every intra frame is a keyframe: only H.264 and HEVC have non-IDR intra frames, and those are turned off.
  return VplPacket{bitstream.TimeStamp,
                   adopt(gst_buffer_new_memdup(bitstream.Data + bitstream.DataOffset, bitstream.DataLength)),
                   (bitstream.FrameType & (MFX_FRAMETYPE_IDR | MFX_FRAMETYPE_I)) != 0};
}

void VplEncoder::release_unlocked() {
  // Declared before the lock so that it is destroyed after it, because releasing a surface calls into its
  // pool.
  std::list<VplInput> finished;
  const std::scoped_lock lock{mutex_};
  for (auto input = inputs_.begin(); input != inputs_.end();) {
    const auto candidate = input++;
    if (!is_locked(candidate->surface)) {
      finished.splice(finished.end(), inputs_, candidate);
    }
  }
}

bool VplEncoder::has_failed() {
  const std::scoped_lock lock{mutex_};
  return error_.has_value();
}

std::vector<VplPacket> VplEncoder::take_coded() {
  const std::scoped_lock lock{mutex_};
  return std::exchange(coded_, {});
}

}  // namespace tidepool::gst::vpl
