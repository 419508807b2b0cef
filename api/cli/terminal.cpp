#include "api/cli/terminal.h"

#include <algorithm>
#include <cstdio>

#include <fmt/core.h>
#include <unistd.h>

#include "service/wire/forms.h"

namespace tidepool::cli {
namespace {

constexpr std::size_t bar_width = 24;
constexpr std::chrono::seconds line_interval{10};

}  // namespace

std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
  return text;
}

std::string error_line(const Error& error) {
  return fmt::format("tidepool: {} [{}{}]", error.message, error.code,
                     error.field.empty() ? "" : " at " + error.field);
}

wire::json::object error_json(const Error& error) { return {{"error", wire::to_json(error)}}; }

std::string json_text(const wire::json::value& value) {
  return wire::print(value, wire::Layout::indented) + '\n';
}

void say(const std::string& line) { std::fputs((printable(line) + '\n').c_str(), stderr); }

void say_warnings(const std::vector<Warning>& warnings) {
  for (const Warning& warning : warnings) {
    say(fmt::format("tidepool: warning: {} [{}]", warning.message, warning.code));
  }
}

void print_text(const std::string& text) { std::fputs(text.c_str(), stdout); }

void print_json(const wire::json::value& value) { print_text(json_text(value)); }

ProgressLine::ProgressLine() : terminal_(::isatty(STDERR_FILENO) != 0) {}

void ProgressLine::show(const Progress& progress) {
  const double seconds = std::chrono::duration<double>{progress.elapsed}.count();
  const double fraction = std::clamp(progress.fraction, 0.0, 1.0);
  const std::string figures =
      fmt::format("{:3}%  {} frames  {:.1f} fps", static_cast<int>(fraction * 100), progress.frames,
                  seconds > 0 ? static_cast<double>(progress.frames) / seconds : 0.0);
  if (terminal_) {
    const std::string done(static_cast<std::size_t>(fraction * bar_width), '#');
    std::fputs(fmt::format("{}[{:-<{}}] {}", erase_line, done, bar_width, figures).c_str(), stderr);
    drawn_ = true;
  } else if (progress.elapsed - last_line_ >= line_interval) {
    last_line_ = progress.elapsed;
    say(figures);
  }
}

void ProgressLine::clear() {
  if (std::exchange(drawn_, false)) {
    std::fputs(erase_line, stderr);
  }
}

}  // namespace tidepool::cli
