#include "api/cli/output/progress.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "api/cli/output/streams.h"
#include "api/cli/output/text.h"

namespace tidepool::cli {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr std::size_t narrowest_bar = 12;
constexpr std::size_t widest_bar = 32;
constexpr std::chrono::seconds line_interval{10};
constexpr std::chrono::hours longest_estimate{1000};

struct ProgressField {
  std::string text;
  /// When the line is too long, the field with the highest rank is dropped first.
  int rank = 0;
};

/// Frames per second or, for an audio-only job, a multiple of real time.
std::string speed_of(const Progress& progress) {
  const Seconds elapsed = progress.elapsed;
  if (elapsed <= Seconds{} || (progress.frames == 0 && progress.position <= Seconds{})) {
    return {};
  }
  return progress.frames > 0
             ? fmt::format("{:.1f} fps", static_cast<double>(progress.frames) / elapsed.count())
             : fmt::format("{:.1f}x", progress.position / elapsed);
}

std::vector<ProgressField> figures_of(const jobs::Status& status) {
  const jobs::Memory& memory = status.memory;
  const auto use = [](const char* where, Bytes peak, Bytes planned) {
    return fmt::format("{} {} of {}", where, to_string(peak), to_string(planned));
  };
  const std::string left = time_left(status.progress);
  return {{fmt::format("{:>4}", percent_of(status.progress)), 0},
          {speed_of(status.progress), 3},
          {left.empty() ? "" : left + " left", 1},
          {use("memory", memory.host_peak(), memory.host.planned), 2},
          {memory.gpu ? use("GPU", memory.device_peak(), memory.device.planned) : "", 4}};
}

std::string joined(const std::vector<ProgressField>& figures) {
  std::string text;
  for (const ProgressField& figure : figures) {
    text.append(text.empty() || figure.text.empty() ? "" : "  ").append(figure.text);
  }
  return text;
}

}  // namespace

std::string bar_of(double fraction, std::size_t width) {
  const std::size_t inside = width - 2;
  const auto done = static_cast<std::size_t>(std::clamp(fraction, 0.0, 1.0) * static_cast<double>(inside));
  return fmt::format("[{:#<{}}{:-<{}}]", "", done, "", inside - done);
}

std::string percent_of(const Progress& progress) {
  return fmt::format("{}%", static_cast<int>(std::clamp(progress.fraction + 1e-9, 0.0, 1.0) * 100));
}

std::string time_left(const Progress& progress) {
  if (progress.fraction <= 0 || progress.fraction > 1) {
    return {};
  }
  const Seconds left = progress.elapsed * ((1 - progress.fraction) / progress.fraction);
  return left < longest_estimate ? clock_text(std::chrono::ceil<std::chrono::seconds>(left)) : "";
}

std::string progress_text(const jobs::Status& status) { return joined(figures_of(status)); }

std::string progress_bar(const jobs::Status& status, std::size_t width) {
  std::vector<ProgressField> figures = figures_of(status);
  while (figures.size() > 1 && narrowest_bar + 1 + joined(figures).size() > width) {
    figures.erase(std::ranges::max_element(figures, {}, &ProgressField::rank));
  }
  const std::string text = joined(figures);
  if (narrowest_bar + 1 + text.size() > width) {
    return text.substr(0, width);
  }
  // The bar's width does not depend on the text, so it stays still as the numbers change.
  const std::size_t steady = std::clamp(width / 5, narrowest_bar, widest_bar);
  return bar_of(status.progress.fraction, std::min(steady, width - text.size() - 1)) + ' ' + text;
}

void ProgressLine::show(const jobs::Status& status) {
  draw([&](std::size_t width) { return progress_bar(status, width); }, progress_text(status),
       status.progress.elapsed);
}

void ProgressLine::show(double fraction, std::string_view text, std::chrono::nanoseconds elapsed) {
  const std::string line = fmt::format("{:>4}  {}", percent_of({.fraction = fraction}), printable(text));
  draw([&](std::size_t width) { return shortened(bar_of(fraction, narrowest_bar) + ' ' + line, width); },
       line, elapsed);
}

void ProgressLine::draw(const std::function<std::string(std::size_t width)>& bar, const std::string& line,
                        std::chrono::nanoseconds elapsed) {
  const std::scoped_lock lock{mutex_};
  if (closed_) {
    return;
  }
  if (const std::optional<TerminalSize> size = terminal_size(::fileno(stream_))) {
    // Two columns stay free for the ^C that the terminal echoes, and one so that the line does not wrap.
    const std::size_t width = size->columns - std::min<std::size_t>(size->columns, 3);
    std::fputs((erase_line + bar(width)).c_str(), stream_);
    drawn_ = true;
  } else if (elapsed < last_line_) {  // The job has started again.
    last_line_ = {};
  } else if (elapsed - last_line_ >= line_interval) {
    last_line_ = elapsed;
    std::fputs((line + '\n').c_str(), stream_);
  }
}

void ProgressLine::note(std::string_view line) {
  if (stream_ != nullptr) {
    interject([&] { std::fputs(("tidepool: " + printable(line) + '\n').c_str(), stream_); });
  }
}

void ProgressLine::interject(const std::function<void()>& print) {
  const std::scoped_lock lock{mutex_};
  erase_locked();
  print();
}

void ProgressLine::close() {
  const std::scoped_lock lock{mutex_};
  erase_locked();
  closed_ = true;
}

void ProgressLine::erase_locked() {
  if (std::exchange(drawn_, false)) {
    std::fputs(erase_line, stream_);
  }
}

}  // namespace tidepool::cli
