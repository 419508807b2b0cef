#include "service/pipeline/plan/audio_rates.h"

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "service/pipeline/fields.h"

namespace tidepool::pipeline {
namespace {

using Rates = std::span<const std::uint32_t>;

constexpr std::uint32_t kbps_per_channel = 64;

constexpr std::array aac_rates{8000U,  11025U, 12000U, 16000U, 22050U, 24000U,
                               32000U, 44100U, 48000U, 64000U, 88200U, 96000U};
constexpr std::array mp3_rates{8000U, 11025U, 12000U, 16000U, 22050U, 24000U, 32000U, 44100U, 48000U};
constexpr std::array ac3_rates{32000U, 44100U, 48000U};

constexpr std::array mpeg1_bitrates{32U,  40U,  48U,  56U,  64U,  80U,  96U,
                                    112U, 128U, 160U, 192U, 224U, 256U, 320U};
constexpr std::array mpeg2_bitrates{8U, 16U, 24U, 32U, 40U, 48U, 56U, 64U, 80U, 96U, 112U, 128U, 144U, 160U};
constexpr std::array ac3_bitrates{32U,  40U,  48U,  56U,  64U,  80U,  96U,  112U, 128U, 160U,
                                  192U, 224U, 256U, 320U, 384U, 448U, 512U, 576U, 640U};

/// The lowest of the sorted `rates` that is at least `wanted`, or else the highest.
std::uint32_t next_rate(Rates rates, std::uint32_t wanted) {
  return *std::min(std::ranges::lower_bound(rates, wanted), rates.end() - 1);
}

Rates mp3_bitrates_at(std::uint32_t sample_rate) {
  // Below 16 kHz, LAME goes up to 64 kbit/s.
  return sample_rate >= 32000   ? Rates{mpeg1_bitrates}
         : sample_rate >= 16000 ? Rates{mpeg2_bitrates}
                                : Rates{mpeg2_bitrates}.first(8);
}

template <class Bitrates>
tl::unexpected<Error> refuse_bitrate(const EffectiveAudio& audio, const Bitrates& allowed) {
  return fail(errc::unsupported_setting,
              fmt::format("{} has no bitrate of {} kbit/s for audio track {}; it takes {}",
                          name_of(audio.codec), *audio.bitrate_kbps, audio.track, fmt::join(allowed, ", ")),
              output_field("audio/bitrate_kbps"));
}

/// Each of MP3's bitrates exists only at some sample rates, so a bitrate that the job sets comes first.
Result<EffectiveAudio> with_mp3_rates(EffectiveAudio audio, const Container& container) {
  std::vector<std::uint32_t> rates;
  std::set<std::uint32_t> bitrates;
  // The rates below 16 kHz are an extension, which MP4 does not allow.
  for (const std::uint32_t rate : Rates{mp3_rates}.subspan(container.has_sample_tables() ? 3 : 0)) {
    const Rates own = mp3_bitrates_at(rate);
    bitrates.insert(own.begin(), own.end());
    if (!audio.bitrate_kbps || std::ranges::binary_search(own, *audio.bitrate_kbps)) {
      rates.push_back(rate);
    }
  }
  if (rates.empty()) {
    return refuse_bitrate(audio, bitrates);
  }
  audio.sample_rate = next_rate(rates, audio.sample_rate);
  audio.bitrate_kbps = audio.bitrate_kbps.value_or(
      next_rate(mp3_bitrates_at(audio.sample_rate), kbps_per_channel * audio.channels));
  return audio;
}

Result<EffectiveAudio> with_ac3_rates(EffectiveAudio audio) {
  // With fewer bits, a frame may have no room for its exponents, and the encoder fails midway.
  constexpr std::uint32_t least_kbps_per_channel = 16;
  const Rates bitrates{std::ranges::lower_bound(ac3_bitrates, least_kbps_per_channel * audio.channels),
                       ac3_bitrates.end()};
  audio.sample_rate = next_rate(ac3_rates, audio.sample_rate);
  audio.bitrate_kbps = audio.bitrate_kbps.value_or(kbps_per_channel * audio.channels);
  if (!std::ranges::binary_search(bitrates, *audio.bitrate_kbps)) {
    return refuse_bitrate(audio, bitrates);
  }
  return audio;
}

Result<EffectiveAudio> with_aac_or_opus_rates(EffectiveAudio audio) {
  const bool opus = audio.codec == AudioCodec::opus;
  audio.sample_rate = opus ? 48000 : next_rate(aac_rates, audio.sample_rate);
  // AAC allows at most six bits for each sample of a channel.
  const std::uint32_t most_kbps = audio.channels * (opus ? 256 : 6 * audio.sample_rate / 1000);
  if (audio.bitrate_kbps > most_kbps) {
    return fail(errc::unsupported_setting,
                fmt::format("{} takes at most {} kbit/s for audio track {}", name_of(audio.codec), most_kbps,
                            audio.track),
                output_field("audio/bitrate_kbps"));
  }
  audio.bitrate_kbps = audio.bitrate_kbps.value_or(std::min(kbps_per_channel * audio.channels, most_kbps));
  return audio;
}

/// A FLAC frame states its rate in hertz or in tens of hertz, in 16 bits.
Result<EffectiveAudio> with_flac_rates(EffectiveAudio audio) {
  if (const std::uint32_t rate = audio.sample_rate;
      rate >= UINT16_MAX && (rate % 10 != 0 || rate / 10 >= UINT16_MAX)) {
    return fail(errc::unsupported_setting,
                fmt::format("flac cannot hold the {} Hz of audio track {}; use pcm", rate, audio.track),
                output_field("audio/codec"));
  }
  return audio;
}

}  // namespace

Result<EffectiveAudio> with_audio_rates(EffectiveAudio audio, const Container& container) {
  switch (audio.codec) {
    case AudioCodec::mp3:
      return with_mp3_rates(std::move(audio), container);
    case AudioCodec::ac3:
      return with_ac3_rates(std::move(audio));
    case AudioCodec::flac:
      return with_flac_rates(std::move(audio));
    case AudioCodec::pcm:
      return audio;
    default:
      return with_aac_or_opus_rates(std::move(audio));
  }
}

}  // namespace tidepool::pipeline
