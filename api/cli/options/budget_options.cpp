#include "api/cli/options/budget_options.h"

#include <fmt/format.h>

#include "service/queue/errors.h"

namespace tidepool::cli {
namespace {

Result<std::optional<Bytes>> size_from(const std::optional<std::string>& text, std::string_view name) {
  if (!text || *text == "auto") {
    return std::nullopt;
  }
  if (const std::optional<Bytes> size = parse_bytes(*text)) {
    return size;
  }
  return fail(errc::invalid_setting,
              fmt::format("the {} must be a size such as 512MiB or 2G, or auto, not '{}'", name, *text));
}

}  // namespace

Result<StatedLimits> limits_from(const BudgetOptions& options) {
  if (options.name && (options.name->empty() || options.name->size() > Budget::longest_name)) {
    return fail(errc::invalid_setting, fmt::format("the budget's name must have 1 to {} bytes, not {}",
                                                   Budget::longest_name, options.name->size()));
  }
  return size_from(options.host, "budget").and_then([&](std::optional<Bytes> host) {
    return size_from(options.device, "device budget").map([&](std::optional<Bytes> device) {
      return StatedLimits{host, device};
    });
  });
}

Result<Budget> budget_from(const BudgetOptions& options) {
  return limits_from(options).and_then([&](const StatedLimits& stated) -> Result<Budget> {
    if (!options.name) {
      const Limits automatic = Limits::automatic();
      return Budget{{stated.host.value_or(automatic.host), stated.device.value_or(automatic.device)}};
    }
    return Budget::open(*options.name, stated);
  });
}

}  // namespace tidepool::cli
