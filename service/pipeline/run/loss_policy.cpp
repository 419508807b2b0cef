#include "service/pipeline/run/loss_policy.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;
using enum Loss::Cause;

/// A job may lose this much, or a tenth of a shorter input.
constexpr Time most_lost = 2s;
constexpr std::size_t most_places_named = 6;

/// Clips the losses to a span, and sorts them.
void keep_within(std::vector<Loss>& losses, Span kept) {
  std::erase_if(losses, [&](const Loss& loss) {
    return loss.span.start >= kept.end || loss.span.end < kept.start ||
           (loss.span.end == kept.start && loss.span.length() > 0ns);
  });
  for (Loss& loss : losses) {
    loss.span = {std::max(loss.span.start, kept.start), std::min(loss.span.end, kept.end)};
  }
  std::ranges::sort(losses, {}, [](const Loss& loss) {
    return std::tuple{loss.cause == concealed, loss.span.start, loss.track, loss.cause};
  });
}

/// Sums sorted losses. A time that several tracks have lost counts once.
Time total_of(const std::vector<Loss>& losses) {
  Time covered{};
  Time counted_to = Time::min();
  // When timestamps come from counting packets, the timeline closes up after a loss, so the next loss may
  // overlap it.
  std::map<std::pair<int, Loss::Cause>, Time> sums;
  Time largest_sum{};
  for (const Loss& loss : losses) {
    if (loss.cause != concealed) {
      covered += std::max(loss.span.end - std::max(loss.span.start, counted_to), 0ns);
      counted_to = std::max(counted_to, loss.span.end);
      largest_sum = std::max(largest_sum, sums[{loss.track, loss.cause}] += loss.span.length());
    }
  }
  return std::max(covered, largest_sum);
}

std::string name_of_track(int stream, const MediaInfo& input) {
  const auto place_in = [&](const auto& tracks) {
    return std::ranges::find_if(tracks,
                                [&](const auto& track) { return std::cmp_equal(track.stream, stream); }) -
           tracks.begin();
  };
  if (std::cmp_less(place_in(input.audio), input.audio.size())) {
    return fmt::format("audio track {}", place_in(input.audio));
  }
  if (std::cmp_less(place_in(input.subtitles), input.subtitles.size())) {
    return fmt::format("subtitle track {}", place_in(input.subtitles));
  }
  return stream < 0 ? "the file" : "the video";
}

std::string describe(const Loss& loss, const MediaInfo& input) {
  const bool video = input.video && std::cmp_equal(input.video->stream, loss.track);
  const std::string frames =
      fmt::format("{} {}{}", loss.count, video ? "frame" : "packet", loss.count == 1 ? "" : "s");
  const std::string bytes = fmt::format("{} bytes", loss.count);
  const std::string what = loss.cause == concealed     ? frames + " with errors concealed"
                           : loss.cause == undecodable ? frames + " that cannot be decoded"
                           : loss.count == 0
                               ? (loss.cause == truncated ? "its end missing" : "packets missing")
                           : loss.cause == truncated ? bytes + " missing"
                                                     : bytes + " that cannot be read";
  const std::string where =
      loss.span.length() < 5ms
          ? fmt::format("at {:.2f} s", in_seconds(loss.span.start))
          : fmt::format("from {:.2f} s to {:.2f} s", in_seconds(loss.span.start), in_seconds(loss.span.end));
  return fmt::format("{} has {} {}", name_of_track(loss.track, input), what, where);
}

std::string describe(const std::vector<Loss>& losses, bool cut_off, const MediaInfo& input) {
  const Time total = total_of(losses);
  std::string text = fmt::format("the input is {}", cut_off ? "truncated" : "damaged");
  text += total >= 5ms ? fmt::format(", and {:.2f} s are lost", in_seconds(total)) : "";
  for (std::size_t index = 0; index < std::min(losses.size(), most_places_named); ++index) {
    text += (index == 0 ? ": " : "; ") + describe(losses[index], input);
  }
  return losses.size() > most_places_named
             ? fmt::format("{}; and there are {} more places", text, losses.size() - most_places_named)
             : text;
}

template <class Test>
std::vector<Loss> those_of(const std::vector<Loss>& losses, const Test& test) {
  std::vector<Loss> chosen;
  std::ranges::copy_if(losses, std::back_inserter(chosen), test);
  return chosen;
}

}  // namespace

Result<std::vector<Warning>> judge_losses(std::vector<Loss> losses, const Job& job, const MediaInfo& input,
                                          Time end) {
  // A truncated file ends in a partial packet, which does not count as separate damage.
  const std::vector<Loss> cuts = those_of(losses, [](const Loss& loss) { return loss.cause == truncated; });
  const auto is_at_cut = [&](const Loss& loss) {
    return loss.cause == truncated || (job.allow_truncated && loss.reaches_end) ||
           std::ranges::any_of(cuts, [&](const Loss& cut) { return loss.span.start >= cut.span.start - 1s; });
  };
  for (const Loss& loss : losses) {
    end = std::max(end, loss.span.end);
  }
  const Time start = job.trim.start.value_or(0ns);
  const Time length = std::min(end, job.trim.end.value_or(end)) - start;
  keep_within(losses, {start, job.trim.end.value_or(Time::max())});
  const std::vector<Loss> at_cut = those_of(losses, is_at_cut);
  const std::vector<Loss> damage = those_of(losses, [&](const Loss& loss) { return !is_at_cut(loss); });

  const Time allowed = std::min(most_lost, length / 10);
  if (const std::vector<Loss>& counted = job.allow_truncated ? damage : losses;
      !job.allow_damaged && total_of(counted) > std::max(allowed, 0ns)) {
    const bool cut_off = !job.allow_truncated && total_of(at_cut) > total_of(damage);
    return fail(cut_off ? errc::input_truncated : errc::input_corrupt,
                fmt::format("{}. A job may lose {:.2f} s{}; set {} to transcode the rest",
                            describe(counted, cut_off, input), in_seconds(allowed),
                            allowed < most_lost ? ", a tenth of this input" : "",
                            cut_off ? "allow_truncated" : "allow_damaged"),
                "/input");
  }
  std::vector<Warning> warnings;
  if (!damage.empty()) {
    warnings.push_back({warning::decode_errors, describe(damage, false, input)});
  }
  if (!at_cut.empty()) {
    warnings.push_back({warning::input_truncated, describe(at_cut, true, input)});
  }
  return warnings;
}

}  // namespace tidepool::pipeline
