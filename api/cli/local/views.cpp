#include "api/cli/local/views.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/cli/output/summary.h"
#include "api/cli/output/table.h"
#include "api/cli/output/text.h"
#include "service/pipeline/spec/location.h"

namespace tidepool::cli {
namespace {

struct Meaning {
  std::string_view reason;
  std::string_view words;
};

constexpr std::array meanings{
    Meaning{reason::references, "references that later frames build on"},
    Meaning{reason::reordering, "reordering, for B-frames"},
    Meaning{reason::lookahead, "lookahead, to choose how to encode"},
    Meaning{reason::async_depth, "async depth: on the GPU at once"},
    Meaning{reason::threads, "threads that each work on a frame"},
    Meaning{reason::queue, "a queue before the next stage"},
    Meaning{reason::in_flight, "in flight to the next stage"},
    Meaning{reason::declared, "declared by it, with no reason given"},
    Meaning{reason::codec, "the codec's own pictures and tables"},
    Meaning{reason::driver, "the GPU driver's own memory"},
    Meaning{reason::process, "the process's code and data"},
    Meaning{reason::reconstruction, "the encoder's reconstructed pictures"},
    Meaning{reason::coded_buffers, "buffers for the coded frames"},
    Meaning{reason::driver_cache, "kept by the driver once it is freed"},
    Meaning{reason::measured, "what earlier jobs used beyond them"},
    Meaning{reason::margin, "a margin until a job is measured"},
};

std::string describe_subtitles(std::size_t tracks) {
  return tracks == 0 ? "" : ", " + count_of(tracks, "subtitle track");
}

std::string describe(const MediaInfo& input) {
  const std::string others =
      count_of(input.audio.size(), "audio track") + describe_subtitles(input.subtitles.size());
  if (!input.video) {
    return "no video, " + others;
  }
  const VideoTrack& video = *input.video;
  return fmt::format("{} {}x{} {}-bit {}, {}", video.codec, video.width, video.height, video.bit_depth,
                     video.chroma, others);
}

std::string describe(const EffectiveImages& images) {
  const std::string picture = fmt::format("{} {}x{}", images.format, images.width, images.height);
  if (images.frame_rate) {
    return fmt::format("{}, animated at {:.4g} fps", picture, *images.frame_rate);
  }
  if (images.every) {
    return fmt::format(
        "{}, one every {:g} s{}", picture, std::chrono::duration<double>{*images.every}.count(),
        images.columns
            ? fmt::format(", in sprite sheets of {} by {}", *images.columns, images.rows.value_or(1))
            : "");
  }
  return picture +
         (images.at ? ", the frame at " + position_text(*images.at) : ", the first frame that is not blank");
}

std::string describe(const VideoSettings& video) {
  if (video.codec == Codec::copy) {
    return "copied video";
  }
  return fmt::format("{} {}x{}{}", name_of(video.codec), video.width.value_or(0), video.height.value_or(0),
                     video.max_frame_rate ? fmt::format(" at up to {:.4g} fps", *video.max_frame_rate) : "");
}

std::string describe(const EffectiveOutput& output) {
  if (output.images) {
    return describe(*output.images);
  }
  if (output.segments_of) {
    return "a manifest";
  }
  std::vector<std::string> tracks;
  const auto add_video = [&](const VideoSettings& video) { tracks.push_back(describe(video)); };
  if (!output.video) {
    tracks.emplace_back("no video");
  } else if (output.renditions.empty()) {
    add_video(*output.video);
  }
  std::ranges::for_each(output.renditions, add_video);
  for (const EffectiveAudio& audio : output.audio) {
    tracks.push_back(fmt::format("{} in {}",
                                 audio.codec == AudioCodec::copy ? "copied audio" : name_of(audio.codec),
                                 count_of(audio.channels, "channel")));
  }
  return fmt::format("{}{}", fmt::join(tracks, ", "), describe_subtitles(output.subtitles.size()));
}

std::string heading(const JobPlan& plan, std::size_t width) {
  const Effective& effective = plan.effective;
  Table table{{Table::Column::left, Table::Column::wrap}};
  table.add_row({"input", fmt::format("{}: {}", pipeline::shown(plan.job.input), describe(plan.input))});
  std::vector<std::string> paths;
  std::ranges::transform(plan.job.outputs, std::back_inserter(paths),
                         [](const Output& output) { return output.path.native(); });
  for (std::size_t i = 0; i < effective.outputs.size(); ++i) {
    table.add_row({"output", fmt::format("{}: {}", paths.at(i), describe(effective.outputs[i]))});
    for (const std::string& note : notes_on(effective.outputs[i], paths)) {
      table.add_row({"", note});
    }
  }
  table.add_row({"engine", fmt::format("{}: {}", name_of(effective.engine), effective.reason)});
  if (!effective.encoder.empty()) {
    table.add_row({"video", fmt::format("{} to {}", effective.decoder, effective.encoder)});
  }
  return table.text(width);
}

std::string meaning_of(const Term& term) {
  const auto known = std::ranges::find(meanings, term.reason, &Meaning::reason);
  return known == meanings.end() ? term.reason : std::string{known->words};
}

using Rows = std::vector<std::vector<std::string>>;

/// An integrated GPU's terms are listed once, in its own table, and the host's has their sum.
Rows share_of(const Demand& demand, const Domain& domain, const char* words) {
  Rows rows;
  for (const auto& [gpu, bytes] : demand) {
    if (domain.is_host() && gpu.is_integrated()) {
      rows.push_back({"  GPU", words, "", to_string(bytes)});
    }
  }
  return rows;
}

/// Adds the terms of one kind in one domain, and then `more`, under a title. It adds nothing if there are no
/// rows.
void add_terms(Table& table, const char* title, const Plan& memory, const Domain& domain, Term::Kind kind,
               const Rows& more = {}) {
  Rows rows;
  for (const Term& term : memory.terms) {
    if (term.kind == kind && term.domain == domain && term.bytes > Bytes{}) {
      rows.push_back({"  " + term.stage, meaning_of(term),
                      term.frames == 0 ? "" : std::to_string(term.frames), to_string(term.bytes)});
    }
  }
  rows.insert(rows.end(), more.begin(), more.end());
  if (!rows.empty()) {
    table.add_line(title);
  }
  for (std::vector<std::string>& row : rows) {
    table.add_row(std::move(row));
  }
}

std::string verdict(Bytes floor, Bytes planned, Bytes limit) {
  if (floor > limit) {
    return fmt::format("It does not fit: the floor is {} above the budget.", to_string(floor - limit));
  }
  return planned < limit ? fmt::format("It fits, with {} to spare.", to_string(limit - planned))
                         : "It fits, with nothing to spare.";
}

void add_domain(Table& table, const Plan& memory, const Domain& domain, Basis basis, Bytes planned,
                Bytes limit) {
  const Bytes floor = memory.floor()[domain];
  const auto add_sum = [&](const char* name, const char* words, const std::string& size) {
    table.add_row({name, words, "", size});
  };
  table.add_line("");
  table.add_line(domain.is_host() ? "HOST MEMORY" : "GPU MEMORY of " + domain.name());
  table.add_row({"held by", "reason", "frames", "size"});
  add_terms(table, "Frames that it stalls without", memory, domain, Term::Kind::floor);
  add_terms(table,
            basis == Basis::measured ? "Memory outside the frame pools, measured on this machine"
                                     : "Memory outside the frame pools, estimated",
            memory, domain, Term::Kind::overhead,
            share_of(memory.floor(), domain, "its floor, below, is host memory too"));
  add_sum("Floor", "the least that it can run in", to_string(floor));
  add_terms(table, "Headroom: frames that it borrows to run faster", memory, domain, Term::Kind::headroom,
            share_of(memory.sum(Term::Kind::headroom), domain, "its headroom, below"));
  if (const Bytes left_out = memory.total()[domain] - planned; left_out > Bytes{}) {
    add_sum("Less", "headroom that the budget cannot lend", '-' + to_string(left_out));
  }
  add_sum("Planned", "the most that it will use", to_string(planned));
  add_sum("Budget", "the limit", to_string(limit));
  table.add_line(verdict(floor, planned, limit));
}

std::string describe(const VideoTrack& video) {
  // These are in the order of the enumerators.
  constexpr std::array orientations{"",
                                    ", rotated by 90 degrees",
                                    ", rotated by 180 degrees",
                                    ", rotated by 270 degrees",
                                    ", mirrored",
                                    ", flipped",
                                    ", transposed",
                                    ", transposed and rotated by 180 degrees"};
  std::string text = fmt::format("{} {}x{} {}-bit {}", video.codec, video.width, video.height,
                                 video.bit_depth, video.chroma);
  if (const std::optional<Fraction>& rate = video.frame_rate) {
    text += fmt::format(", {:.5g} fps", static_cast<double>(rate->numerator) / rate->denominator);
  }
  if (const Fraction& aspect = video.pixel_aspect; aspect.numerator != aspect.denominator) {
    text += fmt::format(", pixel aspect {}:{}", aspect.numerator, aspect.denominator);
  }
  return text.append(video.interlaced ? ", interlaced" : "")
      .append(video.hdr ? ", HDR" : "")
      .append(orientations.at(static_cast<std::size_t>(video.orientation)));
}

std::string device_row(std::string_view name, std::string_view value) {
  return fmt::format("  {:<10}{}\n", name, value);
}

std::string depth(std::uint32_t bits) { return fmt::format("{}-bit", bits); }

std::string decoder_row(const Device& device) {
  std::vector<std::string> names;
  names.reserve(device.decoders.size());
  for (const Device::Decoder& decoder : device.decoders) {
    names.push_back(decoder.codec + ' ' + depth(decoder.max_bit_depth));
  }
  return device_row("decoders", names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", ")));
}

std::string encoder_rows(const Device& device) {
  if (device.encoders.empty()) {
    return device_row("encoders", "none");
  }
  constexpr std::string_view columns = "{:<8}{:<7}{:<11}{:<8}{}";
  std::string text =
      device_row("encoders", fmt::format(columns, "engine", "codec", "mode", "depth", "lookahead"));
  for (const Device::Encoder& encoder : device.encoders) {
    text += device_row("", fmt::format(columns, name_of(encoder.engine), name_of(encoder.codec),
                                       encoder.low_power ? "low-power" : "normal",
                                       depth(encoder.max_bit_depth), encoder.lookahead ? "yes" : "no"));
  }
  return text;
}

std::string describe(const Device& device) {
  std::string text = device.path + '\n';
  if (!device.pci_id.empty()) {
    text += device_row("PCI id", device.pci_id);
  }
  if (!device.driver.empty()) {
    text += device_row("driver", device.driver);
  }
  if (!device.problem.empty()) {
    return text + device_row("problem", device.problem);
  }
  return text + device_row("memory", device.memory ? to_string(*device.memory) : "shares the host's") +
         device_row("usage", device.usage_observable ? "observable" : "not observable") +
         decoder_row(device) + encoder_rows(device);
}

}  // namespace

std::string plan_table(const JobPlan& plan, const Demand& planned, const Limits& limits, std::size_t width) {
  using enum Table::Column;
  Table table{{left, wrap, right, right}};
  add_domain(table, plan.memory, Domain::host(), plan.host_basis, planned[Domain::host()], limits.host);
  for (const auto& [domain, bytes] : planned) {
    if (!domain.is_host()) {
      add_domain(table, plan.memory, domain, plan.device_basis, bytes, limits.device);
    }
  }
  return heading(plan, width) + table.text(width);
}

std::string media_table(const MediaInfo& media, std::size_t width) {
  const auto in_language = [](const std::string& language) {
    return language.empty() ? "" : ", " + language;
  };
  Table table{{Table::Column::left, Table::Column::wrap}};
  table.add_row({"format", media.format});
  table.add_row({"size", to_string(media.size)});
  table.add_row({"duration", media.duration ? position_text(*media.duration) : "unknown"});
  table.add_row({"video", media.video ? describe(*media.video) : "none"});
  for (std::size_t index = 0; const AudioTrack& audio : media.audio) {
    table.add_row({fmt::format("audio {}", index++),
                   fmt::format("{}, {}, {} Hz{}", audio.codec, count_of(audio.channels, "channel"),
                               audio.sample_rate, in_language(audio.language))});
  }
  for (std::size_t index = 0; const SubtitleTrack& track : media.subtitles) {
    table.add_row(
        {fmt::format("subtitles {}", index++),
         fmt::format("{}, {}{}", track.codec, track.text ? "text" : "bitmap", in_language(track.language))});
  }
  for (const std::string& track : media.other_tracks) {
    table.add_row({"other", track});
  }
  return table.text(width);
}

std::string device_table(const std::vector<Device>& devices) {
  if (devices.empty()) {
    return "No GPU was found. Jobs run on the software engine.\n";
  }
  std::string text;
  for (const Device& device : devices) {
    text.append(text.empty() ? "" : "\n").append(describe(device));
  }
  return text;
}

}  // namespace tidepool::cli
