#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include <tidepool/pool/error.h>

struct sqlite3;

namespace tidepool::store {

/// One SQLite connection, for one thread at a time. Failures are `store_failed`.
class Sqlite {
 public:
  using Parameter = std::variant<std::int64_t, std::string_view>;
  /// Each column as text, valid during the call.
  using OnRow = std::function<Result<>(std::span<const std::string_view>)>;

  [[nodiscard]] static Result<Sqlite> open(const std::filesystem::path& file);

  /// Runs statements that have no parameters.
  [[nodiscard]] Result<> script(const std::string& sql);
  /// Runs one statement to its end, or until `on_row` fails.
  [[nodiscard]] Result<> query(std::string_view sql, std::initializer_list<Parameter> parameters,
                               const OnRow& on_row = {});

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
  };

  [[nodiscard]] tl::unexpected<Error> last_error() const;

  std::unique_ptr<sqlite3, Close> connection_;
};

}  // namespace tidepool::store
