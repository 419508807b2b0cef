#include <algorithm>

#include <fmt/format.h>

#include "api/cli/manual/manual.h"

namespace tidepool::cli {
namespace {

/// Escapes text for roff, which would otherwise print typographic hyphens and quotes that a shell does not
/// accept, and treat a leading dot as a request.
std::string escaped(std::string_view text) {
  std::string roff = text.starts_with('.') ? R"(\&)" : "";
  for (const char letter : text) {
    roff += letter == '-'    ? R"(\-)"
            : letter == '\'' ? R"(\(aq)"
            : letter == '\\' ? R"(\e)"
                             : std::string(1, letter);
  }
  return roff;
}

std::string entry(std::string_view name, std::string_view value, std::string_view meaning) {
  return fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", escaped(name),
                     value.empty() ? "" : fmt::format(R"( \fI{}\fR)", escaped(value)), escaped(meaning));
}

std::string entries(const std::vector<Flag>& flags) {
  std::string roff;
  for (const Flag& flag : flags) {
    roff += entry(flag.name, flag.value, flag.help);
  }
  return roff;
}

std::string entries(const std::vector<Definition>& definitions) {
  std::string roff;
  for (const Definition& definition : definitions) {
    roff += entry(definition.name, "", definition.meaning);
  }
  return roff;
}

std::string entries(const std::vector<Example>& examples) {
  std::string roff;
  for (const Example& example : examples) {
    roff += fmt::format(".PP\n{}:\n.RS 4\n.EX\n{}\n.EE\n.RE\n", escaped(example.purpose),
                        escaped(example.command));
  }
  return roff;
}

std::string synopsis(const Subcommand& command) {
  std::string roff;
  for (const std::string_view usage : command.usages) {
    roff += fmt::format("\\fBtidepool {}\\fR {}\n.br\n", command.name, escaped(usage));
  }
  return roff;
}

std::string subsection(const Subcommand& command) {
  std::string roff = fmt::format(".SS tidepool {}\n{}.\n", command.name, escaped(command.summary));
  for (const std::string_view words : command.paragraphs) {
    roff += fmt::format(".PP\n{}\n", escaped(words));
  }
  std::string titles;
  for (const FlagGroup* group : command.groups) {
    titles += fmt::format(R"({}\fI{}\fR)", titles.empty() ? "" : "; ", group->title);
  }
  if (!titles.empty()) {
    roff += fmt::format(".PP\nBeside its own flags, it takes these shared ones: {}.\n", titles);
  }
  return roff + entries(command.flags) + entries(command.variables) + entries(command.examples);
}

}  // namespace

std::string man_page(const Program& program) {
  std::string usages;
  std::string commands;
  std::string shared;
  std::vector<const FlagGroup*> groups;
  for (const Subcommand& command : program.commands) {
    usages += synopsis(command);
    commands += subsection(command);
    for (const FlagGroup* group : command.groups) {
      if (std::ranges::count(groups, group) == 0) {
        groups.push_back(group);
        shared += fmt::format(".SS {}\n{}", group->title, entries(group->flags));
      }
    }
  }
  return fmt::format(R"(.TH TIDEPOOL 1 "" "Tidepool {}" "User Commands"
.nh
.ad l
.SH NAME
tidepool \- {}
.SH SYNOPSIS
{}.SH DESCRIPTION
{}
{}.SH COMMANDS
{}.SH SHARED FLAGS
{}.SH EXIT STATUS
{}.SH EXAMPLES
{})",
                     TIDEPOOL_VERSION, escaped(program.summary), usages, escaped(program.description),
                     entries(program.flags), commands, shared, entries(program.exit_statuses),
                     entries(program.examples));
}

}  // namespace tidepool::cli
