#include "service/queue/event.h"

#include <fmt/format.h>

#include "service/wire/conversions.h"

namespace tidepool::jobs {

std::string JobEvent::json() const {
  return fmt::format(R"({{"id":{},"type":"{}","time":{},"job":{}}})", id ? std::to_string(*id) : "null", type,
                     wire::print(wire::to_json(time)), job);
}

}  // namespace tidepool::jobs
