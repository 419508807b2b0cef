#include "service/worker/output_lines.h"

#include <algorithm>

#include <fmt/format.h>

namespace tidepool::jobs {

void OutputLines::take(std::string_view text, TimePoint now) {
  if (now >= period_end_) {
    end_period();
    period_end_ = now + period;
  }
  while (!text.empty()) {
    const std::size_t end = text.find_first_of("\r\n");
    line_ += text.substr(0, std::min(end, longest_line - line_.size()));
    if (end == std::string_view::npos) {
      break;
    }
    end_line();
    text.remove_prefix(end + 1);
  }
}

void OutputLines::finish() {
  end_line();
  end_period();
}

void OutputLines::end_line() {
  if (!line_.empty() && ++lines_ <= most_lines) {
    on_line_(line_);
  }
  line_.clear();
}

void OutputLines::end_period() {
  if (lines_ > most_lines) {
    on_line_(fmt::format("({} more lines were left out)", lines_ - most_lines));
  }
  lines_ = 0;
}

}  // namespace tidepool::jobs
