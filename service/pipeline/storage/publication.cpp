#include "service/pipeline/storage/publication.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "service/pipeline/storage/errors.h"

namespace tidepool::pipeline {
namespace {

using Ending = Transaction::Ending;
using Transactions = std::vector<std::unique_ptr<Transaction>>;

/// One transaction for each store. Local files go last, because a rename is the step least likely to fail.
Transactions begin_transactions(std::span<const Destination> destinations, const Receipt& receipt) {
  std::map<std::pair<bool, LocationKind>, std::vector<StagedOutput>> by_store;
  for (std::size_t index = 0; index < destinations.size(); ++index) {
    const Destination& to = destinations[index];
    by_store[{to.location.is_local(), to.location.kind()}].push_back({&to, &receipt.at(index)});
  }
  Transactions transactions;
  for (const auto& [store, outputs] : by_store) {
    transactions.push_back(outputs.front().to->storage->begin(outputs));
  }
  return transactions;
}

/// Appends a sentence that lists the outputs, if there are any.
Error naming_outputs(Error error, const char* lead, const std::vector<const Destination*>& outputs) {
  for (const Destination* output : outputs) {
    error.message += output == outputs.front() ? fmt::format(". {}: ", lead) : ", ";
    error.message += fmt::format("'{}'", output->shown_path());
  }
  return error;
}

/// For when a server cannot say what was committed.
Error with_unknown_outcome(Error error, std::span<const Destination> destinations) {
  std::vector<const Destination*> remote;
  for (const Destination& to : destinations) {
    if (!to.location.is_local()) {
      remote.push_back(&to);
    }
  }
  return naming_outputs(std::move(error), "These outputs may have been published", remote);
}

Error with_cleanup_failures(Error error, const std::vector<Error>& failures) {
  for (const Error& failure : failures) {
    error.message += ". Clearing up failed too: " + failure.message;
  }
  return error;
}

/// What remains of a publication that has been rolled back.
struct RollbackRemains {
  std::vector<const Destination*> outputs;
  std::vector<Error> cleanup_failures;

  /// An output that stays and may not be replaced would fail the next run with a misleading error.
  [[nodiscard]] bool block_next_run() const { return !std::ranges::all_of(outputs, &Destination::overwrite); }
  [[nodiscard]] Error appended_to(Error error) const {
    const char* lead = "These outputs were published and stay, since they cannot be taken back safely";
    return with_cleanup_failures(naming_outputs(std::move(error), lead, outputs), cleanup_failures);
  }
};

/// `if_blocked` is the ending to use when an output stays that blocks the next run.
Result<RollbackRemains> roll_back_all(const Transactions& transactions, Ending if_blocked) {
  RollbackRemains remains;
  for (auto last = transactions.rbegin(); last != transactions.rend(); ++last) {
    const auto staying = (*last)->roll_back();
    if (!staying) {
      return fail(staying.error());
    }
    std::ranges::copy(*staying, std::back_inserter(remains.outputs));
    std::ranges::move((*last)->clean_up(remains.block_next_run() ? if_blocked : Ending::failed),
                      std::back_inserter(remains.cleanup_failures));
  }
  return remains;
}

std::vector<Warning> clean_up_published(const Transactions& transactions) {
  std::vector<Warning> warnings;
  for (auto last = transactions.rbegin(); last != transactions.rend(); ++last) {
    for (const Error& failure : (*last)->clean_up(Ending::published)) {
      warnings.push_back(
          {warning::cleanup_failed, "the outputs are published, but clearing up failed: " + failure.message});
    }
  }
  return warnings;
}

std::vector<Error> discard(std::span<const Destination> destinations) {
  std::vector<Error> failures;
  for (const Destination& to : destinations) {
    if (const Result<> removed = to.storage->discard(to); !removed) {
      failures.push_back(removed.error());
    }
  }
  return failures;
}

}  // namespace

Result<std::vector<Warning>> publish(std::span<const Destination> destinations, const Receipt& receipt) {
  const Transactions transactions = begin_transactions(destinations, receipt);
  // An object cannot always be rolled back, so the later stores are checked before the first one commits.
  Result<> outcome;
  for (std::size_t later = 1; later < transactions.size() && outcome; ++later) {
    outcome = transactions[later]->check_vacant();
  }
  for (const auto& transaction : transactions) {
    outcome = outcome.and_then([&] { return transaction->commit(); });
    if (outcome) {
      continue;
    }
    // The outputs may be committed all the same: a reply can be lost, and another node may have finished the
    // publication. A cancel does not abandon a publication that has begun.
    const Error cause = std::exchange(outcome, {}).error();
    const Result<bool> complete = cause.is(errc::cancelled)
                                      ? transaction->resume(transaction != transactions.front())
                                      : transaction->fence();
    if (!complete.value_or(false)) {
      const auto remains =
          complete.and_then([&](bool /*no*/) { return roll_back_all(transactions, Ending::failed); });
      return fail(remains ? remains->appended_to(cause) : with_unknown_outcome(cause, destinations));
    }
  }
  return clean_up_published(transactions);
}

Result<bool> recover(std::span<const Destination> destinations, const Receipt& receipt) {
  if (receipt.empty() || receipt.size() != destinations.size()) {
    discard(destinations);
    return false;
  }
  const Transactions transactions = begin_transactions(destinations, receipt);
  Result<> readable;
  for (const auto& transaction : transactions) {
    readable = readable.and_then([&] { return transaction->check_readable(); });
  }
  Result<bool> published = readable.map([] { return true; });
  for (const auto& transaction : transactions) {
    published = published.and_then([&](bool so_far) {
      return transaction->resume(so_far && transaction != transactions.front()).map([&](bool complete) {
        return so_far && complete;
      });
    });
  }
  if (published.value_or(false)) {
    clean_up_published(transactions);
    return true;
  }
  const auto remains =
      published.and_then([&](bool /*no*/) { return roll_back_all(transactions, Ending::failed_for_good); });
  if (!remains) {
    return fail(with_unknown_outcome(remains.error(), destinations));
  }
  if (remains->block_next_run()) {
    const char* why = "a run was cut short as it published, and its other outputs cannot be put in place";
    return fail(remains->appended_to(fail(errc::output_unwritable, why).value()));
  }
  return false;
}

Error discard_after(Error cause, std::span<const Destination> destinations) {
  return with_cleanup_failures(std::move(cause), discard(destinations));
}

}  // namespace tidepool::pipeline
