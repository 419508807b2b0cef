#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pool/books.h"
#include "pool/named/board.h"
#include "pool/named/statement.h"

namespace tidepool::detail {

/// One member's exchange of statements with the others of its budget. Every failure is `budget_unavailable`.
/// Not thread-safe.
class Members {
 public:
  /// Of a budget without a name, which has nobody to tell and hears nothing.
  Members() = default;
  /// Takes a seat and reads the others. They see this member from its first `post`.
  [[nodiscard]] static Result<Members> join(const std::string& name);

  [[nodiscard]] bool named() const { return board_ != nullptr; }

  /// The budget must be named. After a failure the previous statement stands.
  [[nodiscard]] Result<> post(const Statement& statement);
  /// Reads the others again, for the calls below. After a failure the last reading stands.
  Result<> refresh();

  /// What an earlier member goes by where nobody states a limit. Empty when there is no other.
  [[nodiscard]] std::optional<Limits> automatic() const;
  /// The smallest that this member or another states, or else the smallest automatic figure.
  [[nodiscard]] LimitsInForce limits(StatedLimits own, Limits own_automatic) const;
  /// The others', without the requests that their processes have stopped renewing.
  [[nodiscard]] std::vector<Holding> holdings(Holding::Time now) const;

 private:
  std::unique_ptr<Board> board_;
  /// The other members' posts, and what they say.
  std::vector<std::string> posts_;
  std::vector<Statement> others_;
};

}  // namespace tidepool::detail
