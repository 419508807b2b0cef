#pragma once

#include <string>

#include <tidepool/pool/budget.h>

// Explains a lack of memory in an error's message. These are inline because the serving process uses them
// too, and does not link the pipeline library.
namespace tidepool::pipeline {

/// Use the result only to look figures up, since it does not know whether a GPU is integrated.
[[nodiscard]] inline Domain domain_of(const Shortfall& shortfall) {
  return shortfall.domain == Domain::host().name() ? Domain::host() : Domain::gpu(shortfall.domain, false);
}

/// Ends the last sentence of `message` if it is open, and adds another.
inline void add_sentence(std::string& message, const std::string& sentence) {
  message += (message.ends_with('.') ? " " : ". ") + sentence;
}

/// Adds to an error's message who holds what in the domain of its shortfall, if it has one.
[[nodiscard]] inline Error with_holders(Error error, const BudgetSnapshot& budget) {
  if (error.shortfall) {
    error.message += " Without the job, it is " + describe(budget, domain_of(*error.shortfall)) + ".";
  }
  return error;
}

}  // namespace tidepool::pipeline
