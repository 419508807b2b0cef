#include "service/pipeline/storage/delivery.h"

#include <algorithm>
#include <cerrno>

#include <fmt/format.h>

#include "service/pipeline/storage/errors.h"
#include "service/pipeline/storage/publication.h"
#include "service/pipeline/storage/shipment.h"

namespace tidepool::pipeline {
namespace {

using Ending = Shipment::Ending;

constexpr const char* may_be_published = "These outputs may have been published";
constexpr const char* stay_published =
    "These outputs were published and stay, since they cannot be taken back safely";

/// Adds a sentence that lists the outputs, if there are any.
Error naming(Error error, const char* lead, const Shipment::Outputs& outputs) {
  for (const Destination* output : outputs) {
    error.message += output == outputs.front() ? fmt::format(". {}: ", lead) : ", ";
    error.message += fmt::format("'{}'", output->shown_path());
  }
  return error;
}

Error with_cleanup_failures(Error error, const std::vector<Error>& failures) {
  for (const Error& failure : failures) {
    error.message += ". Clearing up failed too: " + failure.message;
  }
  return error;
}

/// Objects are published before files, and cannot always be taken back. So a path that was taken during the
/// run is looked for before the first of them appears.
Result<> check_files_vacant(std::span<const Destination> destinations, const Receipt& receipt) {
  for (std::uint32_t index = 0; index < destinations.size(); ++index) {
    const Destination& to = destinations[index];
    if (to.remote() == nullptr && !to.overwrite() &&
        identify(to.folder(), to.name()).value_or(receipt[index].file) != receipt[index].file) {
      return fail(Place{index}.locate(to.error(EEXIST)));
    }
  }
  return {};
}

/// Takes back what it can of a sealed shipment that is not published, and returns the outputs that stay.
/// `noted` is its part that nobody has cleared up after.
Result<Shipment::Outputs> take_back(const Shipment& shipment, const Shipment& noted) {
  return noted.take_back().and_then([&] { return noted.empty() ? Shipment::Outputs{} : shipment.arrived(); });
}

/// Clears up after the run's own publication has failed with `cause` and is sealed, and adds what stays to
/// it.
Error undo(const Shipment& shipment, const Error& cause) {
  return shipment.with_notes()
      .and_then([&](const Shipment& noted) {
        return take_back(shipment, noted).map([&](const Shipment::Outputs& staying) {
          return with_cleanup_failures(naming(cause, stay_published, staying), noted.tidy(Ending::failed));
        });
      })
      .value_or(naming(cause, may_be_published, shipment.all()));
}

/// The same after a run that could not do so itself. An output that stays and may not be replaced would fail
/// the next run with a misleading error, so it is an error here. The notes then stay, so that a repeated
/// clear-up gives the same answer.
Result<> undo_for_next_run(const Shipment& shipment) {
  const Result<Shipment> noted = shipment.with_notes();
  const auto staying = noted.and_then([&](const Shipment& own) { return take_back(shipment, own); });
  if (!staying) {
    return fail(naming(staying.error(), may_be_published, shipment.all()));
  }
  const bool can_run_again = std::ranges::all_of(*staying, &Destination::overwrite);
  const std::vector<Error> failures =
      noted->tidy(can_run_again ? Ending::failed : Ending::failed_keeping_notes);
  if (can_run_again) {
    return {};
  }
  Error error = fail(errc::output_unwritable,
                     "a run was cut short as it published, and its other outputs cannot be put in place")
                    .value();
  return fail(with_cleanup_failures(naming(std::move(error), stay_published, *staying), failures));
}

}  // namespace

Result<std::vector<Warning>> deliver(std::span<const Destination> destinations, const Receipt& receipt) {
  const Shipment shipment{destinations, receipt};
  Result<> outcome = (shipment.empty() ? Result<>{} : check_files_vacant(destinations, receipt))
                         .and_then([&] { return shipment.check_vacant(); })
                         .and_then([&] { return shipment.commit(); });
  if (!outcome) {
    // A cancel does not give up a publication that has begun.
    const bool is_cancelled = outcome.error().is(errc::cancelled);
    if (is_cancelled) {
      shipment.hurry();
    }
    // A commit can take effect and lose its reply, and a node that has taken the job over may have gone on.
    const Result<bool> whole = is_cancelled ? shipment.finish_or_seal() : shipment.seal();
    if (!whole) {
      return fail(naming(outcome.error(), may_be_published, shipment.all()));
    }
    outcome = *whole ? Result<>{} : outcome;
  }
  outcome = outcome.and_then([&] { return publish(destinations, receipt); });
  if (!outcome) {
    return fail(undo(shipment, outcome.error()));
  }
  std::vector<Warning> warnings;
  for (const Error& failure : shipment.tidy(Ending::published)) {
    warnings.push_back(
        {warning::cleanup_failed, "the outputs are published, but clearing up failed: " + failure.message});
  }
  return warnings;
}

Result<bool> settle(std::span<const Destination> destinations, const Receipt& receipt) {
  if (receipt.empty()) {
    discard(destinations);
    return false;
  }
  const Shipment shipment{destinations, receipt};
  return check_visible(destinations)
      .and_then([&] { return shipment.finish_or_seal(); })
      .map_error([&](Error error) { return naming(std::move(error), may_be_published, shipment.all()); })
      .and_then([&](bool whole) -> Result<bool> {
        if (!clear_up(destinations, receipt, whole && !shipment.empty()) || !whole) {
          return undo_for_next_run(shipment).map([] { return false; });
        }
        (void)shipment.tidy(Ending::published);
        return true;
      });
}

std::vector<Error> discard(std::span<const Destination> destinations) {
  std::vector<Error> failures;
  for (const Destination& to : destinations) {
    to.sweep();
    if (const Result<> removed = to.remote() != nullptr ? discard_upload(to) : Result<>{}; !removed) {
      failures.push_back(removed.error());
    }
  }
  return failures;
}

Error discard_after(Error cause, std::span<const Destination> destinations) {
  return with_cleanup_failures(std::move(cause), discard(destinations));
}

}  // namespace tidepool::pipeline
