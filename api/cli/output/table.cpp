#include "api/cli/output/table.h"

#include <algorithm>
#include <numeric>

#include "api/cli/output/text.h"

namespace tidepool::cli {
namespace {

constexpr std::size_t gap = 2;
constexpr std::size_t narrowest_column = 8;

}  // namespace

void Table::add_row(std::vector<std::string> cells) {
  cells.resize(columns_.size());
  std::ranges::transform(cells, cells.begin(), printable);
  entries_.emplace_back(std::move(cells));
}

void Table::add_line(std::string text) { entries_.emplace_back(std::move(text)); }

std::vector<std::size_t> Table::widths_within(std::size_t width) const {
  std::vector<std::size_t> widths(columns_.size());
  for (const auto& entry : entries_) {
    if (const Row* row = std::get_if<Row>(&entry)) {
      std::ranges::transform(*row, widths, widths.begin(), [](const std::string& cell, std::size_t widest) {
        return std::max(widest, width_of(cell));
      });
    }
  }
  const std::size_t whole = std::accumulate(widths.begin(), widths.end(), gap * (widths.size() - 1));
  for (std::size_t i = 0; i < widths.size() && whole > width; ++i) {
    if (columns_[i] == Column::wrap || columns_[i] == Column::cut) {
      widths[i] -= std::min(whole - width, widths[i] - std::min(widths[i], narrowest_column));
    }
  }
  return widths;
}

std::string Table::text_of(const Row& row, const std::vector<std::size_t>& widths) const {
  std::string line;
  std::string further_lines;
  std::size_t start = 0;
  for (std::size_t i = 0; i < row.size(); start += widths[i++] + gap) {
    const Row parts =
        columns_[i] == Column::wrap ? wrapped(row[i], widths[i]) : Row{shortened(row[i], widths[i])};
    const std::string padding(widths[i] - width_of(parts.front()), ' ');
    line.append(columns_[i] == Column::right ? padding + parts.front() : parts.front() + padding)
        .append(gap, ' ');
    for (std::size_t part = 1; part < parts.size(); ++part) {
      further_lines.append(start, ' ').append(parts[part]) += '\n';
    }
  }
  line.erase(line.find_last_not_of(' ') + 1);  // npos wraps to 0.
  return line + '\n' + further_lines;
}

std::string Table::text(std::size_t width) const {
  const std::vector<std::size_t> widths = widths_within(width);
  std::string text;
  for (const auto& entry : entries_) {
    if (const Row* row = std::get_if<Row>(&entry)) {
      text += text_of(*row, widths);
    } else {
      const std::string_view line = std::get<std::string>(entry);
      const std::size_t indent = std::min(line.find_first_not_of(' '), line.size());
      text += paragraph(line.substr(0, indent), line.substr(indent), width);
    }
  }
  return text;
}

}  // namespace tidepool::cli
