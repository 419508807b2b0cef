#include "api/cli/options.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>

#include <fmt/core.h>

#include "service/jobs/errors.h"
#include "service/wire/forms.h"

namespace tidepool::cli {
namespace {

namespace json = wire::json;

/// As `Budget::open` has it.
constexpr std::size_t longest_budget_name = 64;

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

/// A flag's text as the value that a job file would have in its place.
json::value value_of(const std::string& text) {
  Result<json::value> value = wire::parse(text);
  return value && (value->is_number() || value->is_bool()) ? std::move(*value) : wire::to_json(text);
}

/// Reads a flag with the decoder of job files, so that both take the same values.
template <class T>
Result<> apply(const std::string& field, const json::value& value, T& into) {
  return wire::decode(value, into)
      .map([&](const T& changed) { into = changed; })
      .map_error([&](const Error& error) {
        const std::string cause = error.message.substr(error.message.find(" must be"));
        return fail(errc::invalid_setting, flag_for(field) + cause).value();
      });
}

Result<Job> base_job(const JobOptions& options) {
  if (options.job_file && options.input) {
    return fail(errc::invalid_setting, "give IN and OUT, or --job FILE, not both");
  }
  if (options.job_file) {
    return read_settings_file(*options.job_file).and_then([&](const std::string& text) {
      return wire::parse_as<Job>(text).map_error([&](Error error) {
        error.message = fmt::format("{}: {}", *options.job_file, error.message);
        return error;
      });
    });
  }
  if (!options.input || !options.output) {
    return fail(errc::invalid_setting, "give IN and OUT, or --job FILE");
  }
  return Job{.input = *options.input, .outputs = {Output{.path = *options.output}}};
}

}  // namespace

std::string flag_for(std::string field) {
  std::ranges::replace(field, '_', '-');
  return "--" + field;
}

Result<StatedLimits> limits_from(const BudgetOptions& options) {
  if (options.name && (options.name->empty() || options.name->size() > longest_budget_name)) {
    return fail(errc::invalid_setting, fmt::format("the budget's name must have 1 to {} bytes, not {}",
                                                   longest_budget_name, options.name->size()));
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

Result<std::chrono::milliseconds> wait_timeout_from(const std::string& seconds) {
  constexpr double longest = 1e9;
  const json::value value = value_of(seconds);
  const double count = value.is_number() ? value.to_number<double>() : -1;
  if (count < 0) {
    return fail(errc::invalid_setting,
                fmt::format("--wait-timeout must be a number of seconds, 0 or more, not '{}'", seconds));
  }
  return std::chrono::ceil<std::chrono::milliseconds>(
      std::chrono::duration<double>{std::min(count, longest)});
}

Result<Job> job_from(const JobOptions& options) {
  return base_job(options).and_then([&](Job job) {
    Result<> applied = options.engine ? apply("engine", value_of(*options.engine), job.engine) : Result<>{};
    job.device = options.device.value_or(job.device);
    job.fit |= options.fit;
    for (Output& output : job.outputs) {
      output.overwrite |= options.overwrite;
      // A flag for one kind of rate control replaces the file's other kind.
      if (options.video.contains("quality") || options.video.contains("bitrate_kbps")) {
        output.video.quality.reset();
        output.video.bitrate_kbps.reset();
      }
      if (options.video.contains("quality")) {
        output.video.rate_control.reset();
        output.video.max_bitrate_kbps.reset();
      }
      for (const auto& [field, text] : options.video) {
        if (applied) {
          applied = apply(field, json::object{{field, value_of(text)}}, output.video);
        }
      }
    }
    return applied.map([&] { return std::move(job); });
  });
}

Result<std::string> read_settings_file(const std::string& name) {
  constexpr Bytes largest = mib(1);
  const auto refuse = [&](const std::string& cause) {
    return fail(errc::invalid_setting, fmt::format("cannot read '{}': {}", name, cause));
  };
  const std::unique_ptr<std::FILE, decltype(&std::fclose)> opened{
      name == "-" ? nullptr : std::fopen(name.c_str(), "rbe"), std::fclose};
  std::FILE* file = name == "-" ? stdin : opened.get();
  if (file == nullptr) {
    return refuse(std::generic_category().message(errno));
  }
  std::string text(largest.count() + 1, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file));
  if (std::ferror(file) != 0) {
    return refuse(std::generic_category().message(errno));
  }
  if (text.size() > largest.count()) {
    return refuse("it is larger than " + to_string(largest));
  }
  return text;
}

}  // namespace tidepool::cli
