#include <unistd.h>

#include "api/cli/local/commands.h"
#include "api/cli/local/device_table.h"
#include "api/cli/options/presets.h"
#include "api/cli/output/crash_report.h"
#include "api/cli/output/streams.h"
#include "api/cli/output/table.h"
#include "api/cli/output/terminal.h"
#include "service/wire/conversions.h"

namespace tidepool::cli {
namespace {

auto as_member(const char* name) {
  return [name](const auto& list) { return wire::json::object{{name, wire::to_json(list)}}; };
}

std::string preset_table(const wire::Presets& presets) {
  Table table{{Table::Column::left, Table::Column::wrap}};
  for (const auto& [name, preset] : presets) {
    table.add_row({name, preset.description});
  }
  return table.text(width_for(STDOUT_FILENO, any_width));
}

}  // namespace

Result<> devices_command(const CommandLine& line) {
  const Result<std::vector<Device>> devices = [&] {
    const CrashReport crash{line.json ? error_json : CrashReport::ErrorJson{}};
    return list_devices();
  }();
  return print_result(devices, line.json, as_member("devices"), device_table);
}

Result<> presets_command(const CommandLine& line) {
  return print_result(presets_from(line.job.presets_dir), line.json, as_member("presets"), preset_table);
}

}  // namespace tidepool::cli
