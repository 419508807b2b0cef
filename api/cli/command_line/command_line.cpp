#include "api/cli/command_line/command_line.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <getopt.h>

#include "api/cli/options/flag_values.h"
#include "api/cli/output/text.h"
#include "api/cli/settings/setting_table.h"
#include "service/queue/errors.h"

namespace tidepool::cli {
namespace {

tl::unexpected<Error> refuse(std::string message) { return fail(errc::invalid_setting, std::move(message)); }

Result<const Subcommand*> find_command(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Subcommand& command : the_program().commands) {
    if (command.name == name) {
      return &command;
    }
    names.push_back(command.name);
  }
  constexpr std::string_view advice = "`tidepool --help` lists the commands";
  if (name.starts_with('-')) {
    return refuse(fmt::format("a command comes before its flags; {}", advice));
  }
  const std::string_view nearest = nearest_name(name, names);
  return refuse(nearest.empty() ? fmt::format("unknown command '{}'; {}", name, advice)
                                : fmt::format("unknown command '{}'; did you mean {}?", name, nearest));
}

/// Suggests what the user meant by an unknown flag. `name` includes its dashes.
std::string advice_for(const Subcommand& command, std::string_view name) {
  std::vector<std::string_view> names;
  for (const Flag* flag : command.all_flags()) {
    names.push_back(std::string_view{flag->name}.substr(2));
  }
  for (const Setting& setting : all_settings()) {
    const std::string flag = flag_for(std::string{setting.name});
    if (setting.secret && flag == name && std::ranges::count(names, flag.substr(2) + "-file") > 0) {
      return fmt::format("other users could see a secret there, so give {}-file or {}", flag,
                         variable_for(setting.name));
    }
  }
  for (const Subcommand& other : the_program().commands) {
    if (std::ranges::count(other.all_flags(), name, &Flag::name) > 0) {
      return fmt::format("{} has it, but {} does not", other.name, command.name);
    }
  }
  const std::string_view nearest = nearest_name(name.substr(2), names);
  return nearest.empty() ? fmt::format("`tidepool {} --help` lists the flags", command.name)
                         : fmt::format("did you mean --{}?", nearest);
}

tl::unexpected<Error> refuse_stray_word(const Subcommand& command) {
  if (command.operands == Operands::files) {
    return refuse("flags have two dashes; put a file's name that starts with a dash after --");
  }
  return refuse(fmt::format(
      R"({} takes {} flags with two dashes; put a value that has a space, such as "2 GB", in quotes)",
      command.name, command.operands == Operands::none ? "only" : "one ID, and"));
}

/// Parses the flags and operands of one command.
class FlagParser {
 public:
  explicit FlagParser(const Subcommand& command)
      : command_(command), flags_(command.all_flags()), line_{.action = command.action, .topic = &command} {}

  /// `words` starts with the command's name.
  Result<CommandLine> parse(std::vector<std::string> words) && {
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    std::vector<option> options(flags_.size() + 1);
    std::ranges::transform(flags_, options.begin(), [](const Flag* flag) {
      return option{flag->name.c_str() + 2, flag->value.empty() ? no_argument : required_argument, nullptr,
                    0};
    });

    Result<> taken;
    std::size_t next = 1;
    ::optind = 0;
    // In the option string, `-` keeps the arguments in order, and `:` stops getopt from printing errors.
    for (int kind = 0; taken && line_.action != CliAction::help &&
                       (kind = ::getopt_long(static_cast<int>(words.size()), arguments.data(),
                                             "-:", options.data(), nullptr)) != -1;
         next = static_cast<std::size_t>(::optind)) {
      taken = kind == an_operand ? take_operand(words[next]) : take_flag(words[next], kind);
    }
    if (taken && line_.action == CliAction::help) {
      return std::move(line_);
    }
    // Everything after `--` is an operand.
    for (next = static_cast<std::size_t>(::optind); taken && next < words.size(); ++next) {
      taken = take_operand(words[next]);
    }
    if (taken && command_.operands == Operands::id && !line_.subject) {
      return refuse(fmt::format("{} needs a job's ID; `tidepool jobs` lists them", command_.name));
    }
    return taken.map([&] { return std::move(line_); });
  }

 private:
  /// Return values of getopt_long.
  static constexpr int a_flag = 0;
  static constexpr int an_operand = 1;

  Result<> take_operand(const std::string& word) {
    if (command_.operands == Operands::files) {
      line_.job.files.push_back(word);
      line_.job.command = command_.name;
    } else if (command_.operands == Operands::none || line_.subject) {
      return refuse_stray_word(command_);
    } else if (word.empty()) {
      return refuse("the job's ID is empty");
    } else {
      line_.subject = word;
    }
    return {};
  }

  Result<> take_flag(const std::string& word, int kind) {
    if (word == "-h") {
      line_.action = CliAction::help;
      return {};
    }
    if (!word.starts_with("--")) {
      return refuse_stray_word(command_);
    }
    // getopt accepts abbreviated flags. They are refused here, because a new flag could make one ambiguous.
    const std::string name = word.substr(0, word.find('='));
    const auto found = std::ranges::find(flags_, name, &Flag::name);
    if (found == flags_.end()) {
      return refuse(fmt::format("unknown flag {}; {}", name, advice_for(command_, name)));
    }
    const Flag& flag = **found;
    if (kind != a_flag) {
      return refuse(flag.value.empty() ? name + " takes no value"
                                       : fmt::format("{} needs a value, as in {}", name, flag.usage()));
    }
    if (!flag.value.empty() && !flag.repeats && !seen_.insert(&flag).second) {
      return refuse(name + " is given twice; keep one");
    }
    flag.store(line_, flag.value.empty() ? "" : ::optarg);
    return {};
  }

  const Subcommand& command_;
  const std::vector<const Flag*> flags_;
  std::set<const Flag*> seen_;
  CommandLine line_;
};

}  // namespace

Result<CommandLine> parse_command_line(std::span<const std::string> words) {
  if (words.empty()) {
    return refuse("give a command, such as transcode; `tidepool --help` lists them, with examples");
  }
  const std::string& first = words.front();
  if (first == "worker" && words.size() == 2) {
    return CommandLine{.action = CliAction::worker, .subject = words[1]};
  }
  if (first == "--version") {
    return CommandLine{.action = CliAction::version};
  }
  if (first == "--help" || first == "-h" || first == "help") {
    return (words.size() == 1 ? Result<const Subcommand*>{nullptr} : find_command(words[1]))
        .map([](const Subcommand* topic) { return CommandLine{.action = CliAction::help, .topic = topic}; });
  }
  return find_command(first).and_then(
      [&](const Subcommand* command) { return FlagParser{*command}.parse({words.begin(), words.end()}); });
}

}  // namespace tidepool::cli
