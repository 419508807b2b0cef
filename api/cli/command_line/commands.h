#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// The commands and their flags, each described once for the parser, the help, the man page and the shells.
namespace tidepool::cli {

struct CommandLine;

/// `worker` is how `serve` starts its workers, and is no command for users.
enum class Action {
  transcode,
  plan,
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

using Store = std::function<void(CommandLine& into, const std::string& text)>;

struct Flag {
  /// With its dashes.
  std::string name;
  /// Stands for the value in the help; empty for a switch. Shells complete `FILE` and `DIR`.
  std::string_view value;
  std::string help;
  Store store;
  /// Values for a shell to offer.
  std::vector<std::string_view> choices;
  /// Whether it takes a value more than once.
  bool repeats = false;

  /// `--height N`.
  [[nodiscard]] std::string usage() const { return value.empty() ? name : name + ' ' + std::string{value}; }
};

/// Flags that several commands share.
struct FlagGroup {
  std::string_view title;
  std::vector<Flag> flags;
};

struct Example {
  std::string_view purpose;
  /// For a shell, on one line.
  std::string_view command;
};

/// A name and what it means.
struct Definition {
  std::string name;
  std::string meaning;
};

enum class Operands { none, files, id, optional_id };

struct Command {
  Action action{};
  std::string_view name;
  std::string_view summary;
  /// What may follow the name, in each of its forms.
  std::vector<std::string_view> forms;
  std::vector<std::string_view> paragraphs;
  Operands operands = Operands::none;
  std::vector<Flag> flags;
  std::vector<const FlagGroup*> groups;
  /// Those that no flag stands for.
  std::vector<Definition> variables;
  std::vector<Example> examples;

  /// Its own, and those of its groups.
  [[nodiscard]] std::vector<const Flag*> all_flags() const;
};

struct Program {
  std::string_view summary;
  std::string_view description;
  /// Those that stand in the place of a command.
  std::vector<Definition> flags;
  std::vector<Command> commands;
  std::vector<Example> examples;
  std::vector<Definition> exit_statuses;
};

[[nodiscard]] const Program& the_program();

}  // namespace tidepool::cli
