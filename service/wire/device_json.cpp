#include "service/wire/conversions.h"

namespace tidepool::wire {

json::value to_json(const Device::Decoder& decoder) {
  return json::object{{"codec", decoder.codec}, {"max_bit_depth", decoder.max_bit_depth}};
}

json::value to_json(const Device::Encoder& encoder) {
  return json::object{{"engine", to_json(encoder.engine)},
                      {"codec", to_json(encoder.codec)},
                      {"low_power", encoder.low_power},
                      {"max_bit_depth", encoder.max_bit_depth},
                      {"lookahead", encoder.lookahead}};
}

json::value to_json(const Device& device) {
  return json::object{{"path", device.path},
                      {"pci_id", text_or_null(device.pci_id)},
                      {"driver", text_or_null(device.driver)},
                      {"memory_bytes", to_json(device.memory)},
                      {"usage_observable", device.usage_observable},
                      {"decoders", to_json(device.decoders)},
                      {"encoders", to_json(device.encoders)},
                      {"problem", text_or_null(device.problem)}};
}

void read(const JsonNode& node, Device::Decoder& into) {
  const JsonMembers members{node};
  members.required("codec", into.codec);
  members.required("max_bit_depth", into.max_bit_depth);
}

void read(const JsonNode& node, Device::Encoder& into) {
  const JsonMembers members{node};
  members.required("engine", into.engine);
  members.required("codec", into.codec);
  members.required("low_power", into.low_power);
  members.required("max_bit_depth", into.max_bit_depth);
  members.required("lookahead", into.lookahead);
}

void read(const JsonNode& node, Device& into) {
  const JsonMembers members{node};
  members.required("path", into.path);
  members.optional("pci_id", into.pci_id);
  members.optional("driver", into.driver);
  members.optional("memory_bytes", into.memory);
  members.optional("usage_observable", into.usage_observable);
  members.optional("decoders", into.decoders);
  members.optional("encoders", into.encoders);
  members.optional("problem", into.problem);
}

}  // namespace tidepool::wire
