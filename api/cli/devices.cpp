#include "api/cli/commands.h"
#include "api/cli/crash_report.h"
#include "api/cli/device_table.h"
#include "api/cli/terminal.h"
#include "service/wire/forms.h"

namespace tidepool::cli {

Result<> devices_command(bool json) {
  const Result<std::vector<Device>> devices = [&] {
    const CrashReport crash{json ? error_json : CrashReport::Form{}};
    return list_devices();
  }();
  if (json) {
    print_json(devices ? wire::json::object{{"devices", wire::to_json(*devices)}}
                       : error_json(devices.error()));
  } else if (devices) {
    print_text(device_table(*devices));
  }
  return devices.map([](const std::vector<Device>& /*printed*/) {});
}

}  // namespace tidepool::cli
