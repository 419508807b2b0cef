#pragma once

#include <string>
#include <variant>
#include <vector>

namespace tidepool::cli {

/// Text in columns, two spaces apart. All text that is added is made printable.
class Table {
 public:
  /// `wrap` and `cut` columns are left-aligned, and shrink when the table is too wide. A table may have at
  /// most one of them.
  enum class Column { left, right, wrap, cut };

  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  /// Cells that are left out are empty.
  void add_row(std::vector<std::string> cells);
  /// A line across the columns, which does not widen them. It is wrapped, and keeps its indent.
  void add_line(std::string text);

  /// The result is wider than `width` only if the columns that cannot shrink need that much.
  [[nodiscard]] std::string text(std::size_t width) const;

 private:
  using Row = std::vector<std::string>;

  [[nodiscard]] std::vector<std::size_t> widths_within(std::size_t width) const;
  [[nodiscard]] std::string text_of(const Row& row, const std::vector<std::size_t>& widths) const;

  std::vector<Column> columns_;
  std::vector<std::variant<Row, std::string>> entries_;
};

}  // namespace tidepool::cli
