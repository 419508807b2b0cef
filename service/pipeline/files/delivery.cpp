#include "service/pipeline/files/delivery.h"

#include <algorithm>

#include "service/pipeline/fields.h"
#include "service/pipeline/files/ladder_folder.h"
#include "service/pipeline/files/publication.h"

namespace tidepool::pipeline {
namespace {

/// Removes the segments that the playlist at the final name does not refer to, and then the note.
Result<> tidy(const Destination& to, const std::string& earlier_suffix) {
  Remote& remote = *to.remote();
  const Parcel parcel = to.parcel();
  const auto remove_unused = [&](const std::optional<Remote::Found>& found) {
    const bool in_use = found && hls::suffix_in(found->start, to.name()) == to.ladder_suffix();
    const std::string unused = in_use ? earlier_suffix : to.ladder_suffix();
    return unused.empty() ? Result<>{}
                          : remote.remove_files(parcel.name.beside(hls::folder_name(to.path(), unused)),
                                                hls::is_of_rendition);
  };
  return (to.is_ladder() ? remote.look(parcel, {}).and_then(remove_unused) : Result<>{}).and_then([&] {
    return remote.forget(parcel);
  });
}

/// The outputs of a receipt that go to buckets.
class Shipment {
 public:
  Shipment(std::span<const Destination> destinations, const Receipt& receipt) {
    // Those that replace nothing go first, since only they can be taken back.
    for (const bool overwrite : {false, true}) {
      for (std::uint32_t index = 0; index < receipt.size() && receipt.size() == destinations.size();
           ++index) {
        if (const Destination& to = destinations[index];
            to.remote() != nullptr && to.overwrite() == overwrite) {
          items_.push_back({&to, &receipt[index], {index}});
        }
      }
    }
  }

  [[nodiscard]] bool empty() const { return items_.empty(); }

  [[nodiscard]] Result<> commit() const {
    return each(
        [](const Item& item) { return item.remote().commit(item.to->parcel(), item.staged->ticket); });
  }

  /// How many are at their final names.
  [[nodiscard]] Result<std::size_t> arrived() const {
    std::size_t count = 0;
    return each([&](const Item& item) {
             return item.remote().look(item.to->parcel(), {}).map([&](const auto& found) {
               count += found && found->is_own ? 1 : 0;
             });
           })
        .map([&] { return count; });
  }

  /// Withdraws what is not committed, and says whether all were. Nobody can add to them afterwards, so the
  /// run and every node that clears up after it come to the same answer.
  [[nodiscard]] Result<bool> seal() const {
    return each([](const Item& item) {
             return item.remote().withdraw(item.to->parcel(), item.staged->ticket).map([](bool /*found*/) {});
           })
        .and_then([&] { return arrived(); })
        .map([&](std::size_t count) { return count == items_.size(); });
  }

  /// Once all are committed, or it is sealed. What cannot be tidied away changes no outcome.
  ///
  /// An output with no note has been concluded, and is left alone. Its job may have succeeded long ago, and
  /// the others have been moved or replaced since.
  [[nodiscard]] Result<> conclude(bool published) const {
    return each([&](const Item& item) -> Result<> {
      const Parcel parcel = item.to->parcel();
      const bool stays = published || parcel.overwrite;
      if (const auto note = item.remote().look({.name = parcel.note}, {}); !note || !*note) {
        return note || stays ? Result<>{} : fail(note.error());
      }
      const auto& ladder = item.staged->ladder;
      return (stays ? Result<>{} : item.remote().take_back(parcel)).map([&] {
        (void)tidy(*item.to, ladder ? ladder->earlier_suffix : "");
      });
    });
  }

 private:
  struct Item {
    const Destination* to;
    const Staged* staged;
    Place place;

    [[nodiscard]] Remote& remote() const { return *to->remote(); }
  };

  [[nodiscard]] Result<> each(const std::function<Result<>(const Item&)>& step) const {
    for (const Item& item : items_) {
      if (Result<> done = step(item); !done) {
        return fail(item.place.locate(std::move(done.error())));
      }
    }
    return {};
  }

  std::vector<Item> items_;
};

}  // namespace

Result<> deliver(std::span<const Destination> destinations, const Receipt& receipt) {
  const Shipment shipment{destinations, receipt};
  Result<> outcome = shipment.commit();
  if (!outcome) {
    // A commit can take effect and lose its reply, and a node that has taken the job over may have gone on.
    const Result<bool> whole = shipment.seal();
    if (!whole) {
      return outcome;
    }
    outcome = *whole ? Result<>{} : outcome;
  }
  outcome = outcome.and_then([&] { return publish(destinations, receipt); });
  (void)shipment.conclude(outcome.has_value());
  return outcome;
}

Result<bool> settle(std::span<const Destination> destinations, const Receipt& receipt) {
  if (receipt.empty()) {
    discard(destinations);
    return false;
  }
  const Shipment shipment{destinations, receipt};
  return check_visible(destinations)
      .and_then([&] { return shipment.arrived(); })
      .and_then([&](std::size_t arrived) -> Result<bool> {
        // Only an output in its place shows that the run had leave to publish.
        if (const Result<> rest = arrived > 0 ? shipment.commit() : Result<>{};
            !rest && rest.error().retryable) {
          return fail(rest.error());
        }
        return shipment.seal();
      })
      .and_then([&](bool whole) {
        const bool published = clear_up(destinations, receipt, whole && !shipment.empty()) && whole;
        return shipment.conclude(published).map([&] { return published; });
      });
}

void discard(std::span<const Destination> destinations) {
  for (const Destination& to : destinations) {
    to.sweep();
    const Result<bool> found = to.remote() != nullptr ? to.remote()->withdraw(to.parcel(), {}) : false;
    if (!found) {
      // The server has had its tries, and is not waited for again for each output.
      to.remote()->hurry();
    } else if (*found) {
      (void)tidy(to, {});
    }
  }
}

}  // namespace tidepool::pipeline
