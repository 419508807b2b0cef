#include "service/pipeline/storage/shipment.h"

#include <algorithm>
#include <cerrno>

namespace tidepool::pipeline {
namespace {

/// Removes the expired folders if the ladder has been published, even by a run that then failed, and
/// otherwise its own. Whatever the receipt says, the folders that the playlist at the final name keeps are
/// left.
Result<> remove_unused_folders(const Destination& to, bool published,
                               const std::vector<std::string>& expired) {
  if (!to.is_ladder() || (published && expired.empty())) {
    return {};
  }
  return to.folder_history({}).and_then([&](const hls::FolderHistory& history) {
    const std::vector own{to.ladder_suffix()};
    Result<> removed;
    for (const std::string& suffix : published || history.keeps(own.front()) ? expired : own) {
      if (removed && !history.keeps(suffix)) {
        removed = to.remote()->remove_files(to.parcel().name.beside(hls::folder_name(to.path(), suffix)),
                                            hls::is_of_rendition);
      }
    }
    return removed;
  });
}

}  // namespace

Shipment::Shipment(std::span<const Destination> destinations, const Receipt& receipt) {
  for (const bool overwrite : {false, true}) {
    for (std::uint32_t index = 0; index < receipt.size() && receipt.size() == destinations.size(); ++index) {
      if (const Destination& to = destinations[index];
          to.remote() != nullptr && to.overwrite() == overwrite) {
        items_.push_back({&to, &receipt[index], {index}});
      }
    }
  }
}

Shipment::Outputs Shipment::all() const {
  Outputs outputs(items_.size());
  std::ranges::transform(items_, outputs.begin(), &Item::to);
  return outputs;
}

Result<Shipment::Outputs> Shipment::arrived() const {
  Outputs outputs;
  return each([&](const Item& item) {
           return item.remote().look(item.to->parcel(), {}).map([&](const auto& found) {
             if (found && found->is_own) {
               outputs.push_back(item.to);
             }
           });
         })
      .map([&] { return outputs; });
}

Result<> Shipment::check_vacant() const {
  return each([&](const Item& item) -> Result<> {
    // Committing the first one looks at its key before anything is published.
    if (item.to->overwrite() || &item == &items_.front()) {
      return {};
    }
    return item.remote().look(item.to->parcel(), {}).and_then([&](const auto& found) {
      return found && !found->is_own ? fail(item.to->error(EEXIST)) : Result<>{};
    });
  });
}

Result<> Shipment::commit() const {
  return each([](const Item& item) { return item.remote().commit(item.to->parcel(), item.staged->ticket); });
}

Result<bool> Shipment::seal() const {
  return each(&Item::withdraw).and_then([&] { return arrived(); }).map([&](const Outputs& outputs) {
    return outputs.size() == items_.size();
  });
}

Result<bool> Shipment::finish_or_seal() const {
  // A completion may be on its way. Once the first upload is withdrawn, the publication either has begun or
  // never will, so no output can arrive while the uploads of the others are being aborted.
  return (empty() ? Result<>{} : items_.front().withdraw())
      .and_then([&] { return arrived(); })
      .and_then([&](const Outputs& outputs) -> Result<bool> {
        // Only an output in its place shows that the run had leave to publish.
        if (const Result<> rest = outputs.empty() ? Result<>{} : commit(); !rest && rest.error().retryable) {
          return fail(rest.error());
        }
        return seal();
      });
}

Result<Shipment> Shipment::with_notes() const {
  Shipment noted;
  return each([&](const Item& item) {
           return item.remote().look({.name = item.to->parcel().note}, {}).map([&](const auto& note) {
             if (note) {
               noted.items_.push_back(item);
             }
           });
         })
      .map([&] { return noted; });
}

Result<> Shipment::take_back() const {
  return each([](const Item& item) {
    // An object that the server refuses to delete stays, like one that it cannot delete safely.
    const Result<> taken = item.to->overwrite() ? Result<>{} : item.remote().take_back(item.to->parcel());
    return taken || taken.error().is(errc::output_unwritable) ? Result<>{} : taken;
  });
}

std::vector<Error> Shipment::tidy(Ending ending) const {
  std::vector<Error> failures;
  const auto succeeds = [&](const Result<>& step) {
    if (!step) {
      failures.push_back(step.error());
    }
    return step.has_value();
  };
  const bool published = ending == Ending::published;
  for (const Item& item : items_) {
    const bool is_tidy = succeeds(remove_unused_folders(
        *item.to, published, item.staged->ladder.value_or(Staged::Ladder{}).expired_suffixes));
    // The note leads a later clear-up to a failed run's segments. The playlist itself lists expired folders.
    if (published || (is_tidy && ending == Ending::failed)) {
      succeeds(item.remote().forget(item.to->parcel()));
    }
  }
  return failures;
}

void Shipment::hurry() const {
  for (const Item& item : items_) {
    item.remote().hurry();
  }
}

Result<> Shipment::Item::withdraw() const {
  return remote().withdraw(to->parcel(), staged->ticket).map([](bool /*found*/) {});
}

Result<> Shipment::each(const std::function<Result<>(const Item&)>& step) const {
  for (const Item& item : items_) {
    if (Result<> done = step(item); !done) {
      return fail(item.place.locate(std::move(done.error())));
    }
  }
  return {};
}

Result<> discard_upload(const Destination& to) {
  Remote& remote = *to.remote();
  const Result<bool> found = remote.withdraw(to.parcel(), {});
  if (!found) {
    // The server has had its tries, and is not waited for again for each output.
    remote.hurry();
  }
  return found.value_or(false)
             ? remove_unused_folders(to, false, {}).and_then([&] { return remote.forget(to.parcel()); })
             : Result<>{};
}

}  // namespace tidepool::pipeline
