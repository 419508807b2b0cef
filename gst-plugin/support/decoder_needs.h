#pragma once

#include <cstdint>
#include <optional>

#include <gst/gst.h>

// How many frames a decoder keeps. The pools and a job's plan use the same functions, so that they agree.
namespace tidepool::gst {

/// The largest decoded picture buffer (DPB) of any H.264 or HEVC level.
inline constexpr std::uint32_t max_dpb_pictures = 16;

/// The DPB size that a level allows for pictures of `samples` luma samples. Level 4.1 is given as 41. An
/// unknown level, given as zero, allows `max_dpb_pictures`.
[[nodiscard]] std::uint32_t h264_pictures(std::uint32_t level, std::uint64_t samples);
[[nodiscard]] std::uint32_t hevc_pictures(std::uint32_t level, std::uint64_t samples);

/// Tells the pools how many frames a decoder keeps, if the caller has read that from the stream. Otherwise
/// the pools assume the limit of the stream's level. It also serves for an element that passes frames through
/// while a pad probe keeps some.
void declare_kept_frames(GstElement* element, std::uint32_t frames);
[[nodiscard]] std::optional<std::uint32_t> declared_kept_frames(GstElement* element);

/// The number of threads that `leandec` uses if its `max-threads` property is `chosen`.
[[nodiscard]] std::uint32_t lean_decoder_threads(std::uint32_t chosen, std::uint32_t cpus);
/// The pictures that those threads hold in addition to the DPB.
[[nodiscard]] std::uint32_t lean_decoder_thread_frames(std::uint32_t threads);

}  // namespace tidepool::gst
