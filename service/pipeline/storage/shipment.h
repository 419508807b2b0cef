#pragma once

#include <span>

#include "service/pipeline/fields.h"
#include "service/pipeline/storage/destination.h"
#include "service/pipeline/storage/receipt.h"

namespace tidepool::pipeline {

/// The outputs of a receipt that go to buckets. The destinations and the receipt must outlive it.
///
/// Every process commits them in the same order and stops at its first failure. Those that replace nothing go
/// first, since only they can be taken back.
class Shipment {
 public:
  using Outputs = std::vector<const Destination*>;
  enum class Ending { published, failed, failed_keeping_notes };

  Shipment(std::span<const Destination> destinations, const Receipt& receipt);

  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] Outputs all() const;
  /// Those that are at their final names.
  [[nodiscard]] Result<Outputs> arrived() const;

  /// Fails with `output_exists` if `commit` would, but publishes nothing.
  [[nodiscard]] Result<> check_vacant() const;
  [[nodiscard]] Result<> commit() const;
  /// Withdraws what is not committed, and says whether all were. Nobody can add to them afterwards, so the
  /// run and every node that clears up after it come to the same answer.
  [[nodiscard]] Result<bool> seal() const;
  /// Commits the rest of a publication that has begun, and then seals. If a fault that may pass keeps it from
  /// committing, it fails and leaves the uploads open for a later try.
  [[nodiscard]] Result<bool> finish_or_seal() const;

  /// Those that still have their notes. An output with no note has been cleared up after, and is left alone:
  /// its job may have succeeded long ago, and the others have been moved or replaced since.
  [[nodiscard]] Result<Shipment> with_notes() const;
  /// For a sealed shipment: removes the outputs that replaced nothing, where the server makes that safe.
  [[nodiscard]] Result<> take_back() const;
  /// Removes the notes, unless it is to keep them, and the folders of segments that nobody needs. It returns
  /// the failures, which change no outcome.
  [[nodiscard]] std::vector<Error> tidy(Ending ending) const;

  /// As `Remote::hurry`.
  void hurry() const;

 private:
  struct Item {
    const Destination* to;
    const Staged* staged;
    Place place;

    [[nodiscard]] Remote& remote() const { return *to->remote(); }
    [[nodiscard]] Result<> withdraw() const;
  };

  Shipment() = default;
  [[nodiscard]] Result<> each(const std::function<Result<>(const Item&)>& step) const;

  std::vector<Item> items_;
};

/// Removes what one output that has no receipt has staged in its bucket. It fails only if the server answers,
/// and then does not delete.
[[nodiscard]] Result<> discard_upload(const Destination& to);

}  // namespace tidepool::pipeline
