#pragma once

#include <string>
#include <variant>
#include <vector>

namespace tidepool::cli {

/// Text in columns, two spaces apart. All that goes into it is made printable.
class Table {
 public:
  /// `wrap` and `cut` are aligned left, and give way when the table is too wide. At most one column may.
  enum class Column { left, right, wrap, cut };

  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  /// Cells that are left out are empty.
  void add_row(std::vector<std::string> cells);
  /// A line across the columns, which does not widen them. It is wrapped, and keeps its indent.
  void add_line(std::string text);

  /// It is wider than `width` only if the columns that do not give way need that.
  [[nodiscard]] std::string text(std::size_t width) const;

 private:
  using Row = std::vector<std::string>;

  [[nodiscard]] std::vector<std::size_t> widths_within(std::size_t width) const;
  [[nodiscard]] std::string text_of(const Row& row, const std::vector<std::size_t>& widths) const;

  std::vector<Column> columns_;
  std::vector<std::variant<Row, std::string>> entries_;
};

}  // namespace tidepool::cli
