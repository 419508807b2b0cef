#include <fmt/format.h>

#include "api/cli/manual/manual.h"
#include "api/cli/output/table.h"
#include "api/cli/output/text.h"

namespace tidepool::cli {
namespace {

Table two_columns() { return Table{{Table::Column::left, Table::Column::wrap}}; }

void add_title(Table& table, std::string_view title) {
  table.add_line("");
  table.add_line(fmt::format("{}:", title));
}

void add_flags(Table& table, std::string_view title, const std::vector<Flag>& flags) {
  add_title(table, title);
  for (const Flag& flag : flags) {
    table.add_row({"  " + flag.usage(), flag.help});
  }
}

std::string section(std::string_view title, const std::vector<Definition>& definitions, std::size_t width) {
  Table table = two_columns();
  add_title(table, title);
  for (const Definition& definition : definitions) {
    table.add_row({"  " + definition.name, definition.meaning});
  }
  return definitions.empty() ? "" : table.text(width);
}

std::string section(const std::vector<Example>& examples, std::size_t width) {
  std::string text = "\nExamples:\n";
  for (const Example& example : examples) {
    text += fmt::format("{}  {}\n", paragraph("  # ", example.purpose, width), example.command);
  }
  return text;
}

}  // namespace

std::string help_for(const Program& program, std::size_t width) {
  std::vector<Definition> commands;
  commands.reserve(program.commands.size());
  for (const Subcommand& command : program.commands) {
    commands.push_back({std::string{command.name}, std::string{command.summary}});
  }
  return "Usage: tidepool COMMAND [FLAG...]\n\n" + paragraph("", program.description, width) +
         section("Commands", commands, width) + section("Flags", program.flags, width) +
         section(program.examples, width) + section("Exit status", program.exit_statuses, width) + '\n' +
         paragraph("", "`tidepool COMMAND --help` lists a command's flags, and `man tidepool` all.", width);
}

std::string help_for(const Subcommand& command, std::size_t width) {
  std::string text;
  for (const std::string_view usage : command.usages) {
    text += fmt::format("{} tidepool {} {}\n", text.empty() ? "Usage:" : "   or:", command.name, usage);
  }
  text += '\n' + paragraph("", fmt::format("{}.", command.summary), width);
  for (const std::string_view words : command.paragraphs) {
    text += '\n' + paragraph("", words, width);
  }
  Table flags = two_columns();
  add_flags(flags, "Flags", command.flags);
  for (const FlagGroup* group : command.groups) {
    add_flags(flags, group->title, group->flags);
  }
  return text + flags.text(width) + section("Environment", command.variables, width) +
         section(command.examples, width);
}

}  // namespace tidepool::cli
