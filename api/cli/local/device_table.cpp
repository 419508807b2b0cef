#include "api/cli/local/device_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tidepool::cli {
namespace {

std::string row(std::string_view name, std::string_view value) {
  return fmt::format("  {:<10}{}\n", name, value);
}

std::string depth(std::uint32_t bits) { return fmt::format("{}-bit", bits); }

std::string decoder_row(const Device& device) {
  std::vector<std::string> names;
  names.reserve(device.decoders.size());
  for (const Device::Decoder& decoder : device.decoders) {
    names.push_back(decoder.codec + ' ' + depth(decoder.max_bit_depth));
  }
  return row("decoders", names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", ")));
}

std::string encoder_rows(const Device& device) {
  if (device.encoders.empty()) {
    return row("encoders", "none");
  }
  constexpr std::string_view columns = "{:<8}{:<7}{:<11}{:<8}{}";
  std::string text = row("encoders", fmt::format(columns, "engine", "codec", "mode", "depth", "lookahead"));
  for (const Device::Encoder& encoder : device.encoders) {
    text += row("", fmt::format(columns, name_of(encoder.engine), name_of(encoder.codec),
                                encoder.low_power ? "low-power" : "normal", depth(encoder.max_bit_depth),
                                encoder.lookahead ? "yes" : "no"));
  }
  return text;
}

std::string describe(const Device& device) {
  std::string text = device.path + '\n';
  if (!device.pci_id.empty()) {
    text += row("PCI id", device.pci_id);
  }
  if (!device.driver.empty()) {
    text += row("driver", device.driver);
  }
  if (!device.problem.empty()) {
    return text + row("problem", device.problem);
  }
  return text + row("memory", device.memory ? to_string(*device.memory) : "shares the host's") +
         row("usage", device.usage_observable ? "observable" : "not observable") + decoder_row(device) +
         encoder_rows(device);
}

}  // namespace

std::string device_table(const std::vector<Device>& devices) {
  if (devices.empty()) {
    return "No GPU was found. Jobs run on the software engine.\n";
  }
  std::string text;
  for (const Device& device : devices) {
    text.append(text.empty() ? "" : "\n").append(describe(device));
  }
  return text;
}

}  // namespace tidepool::cli
