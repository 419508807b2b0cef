#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

/// The commands and their flags. The parser, the help, the man page and the shell completions are all
/// generated from these definitions.
namespace tidepool::cli {

struct CommandLine;

/// `worker` is internal: `serve` and `batch` use it to start their worker processes.
enum class CliAction {
  transcode,
  batch,
  plan,
  probe,
  devices,
  presets,
  serve,
  submit,
  jobs,
  cancel,
  top,
  help,
  version,
  worker
};

using FlagSetter = std::function<void(CommandLine& into, const std::string& text)>;

struct Flag {
  /// The name, including its dashes.
  std::string name;
  /// The value's placeholder in the help, or empty if the flag takes no value. Shells complete paths for
  /// `FILE` and `DIR`.
  std::string_view value;
  std::string help;
  FlagSetter store;
  /// The values that shell completion offers.
  std::vector<std::string_view> choices;
  /// Whether the flag may be given more than once.
  bool repeats = false;
  /// Another name that is accepted, or empty.
  std::string alias;

  [[nodiscard]] bool is_called(std::string_view word) const { return word == name || word == alias; }

  /// The flag as the help shows it, such as `--height N`.
  [[nodiscard]] std::string usage() const { return value.empty() ? name : name + ' ' + std::string{value}; }
};

/// Flags that several commands share.
struct FlagGroup {
  std::string_view title;
  std::vector<Flag> flags;
};

struct Example {
  std::string_view purpose;
  /// A one-line shell command.
  std::string_view command;
};

/// A name and what it means.
struct Definition {
  std::string name;
  std::string meaning;
};

enum class Operands { none, files, id, optional_id };

struct Subcommand {
  CliAction action{};
  std::string_view name;
  std::string_view summary;
  /// The arguments of each usage line.
  std::vector<std::string_view> usages;
  std::vector<std::string_view> paragraphs;
  Operands operands = Operands::none;
  std::vector<Flag> flags;
  std::vector<const FlagGroup*> groups;
  /// Environment variables that have no equivalent flag.
  std::vector<Definition> variables;
  std::vector<Example> examples;

  /// The command's own flags, and those of its groups.
  [[nodiscard]] std::vector<const Flag*> all_flags() const;
};

struct Program {
  std::string_view summary;
  std::string_view description;
  /// Flags that are given instead of a command.
  std::vector<Definition> flags;
  std::vector<Subcommand> commands;
  std::vector<Example> examples;
  std::vector<Definition> exit_statuses;
};

[[nodiscard]] const Program& the_program();

}  // namespace tidepool::cli
