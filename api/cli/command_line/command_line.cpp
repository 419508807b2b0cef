#include "api/cli/command_line/command_line.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <getopt.h>

#include "api/cli/options/flag_values.h"
#include "api/cli/options/habits.h"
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
  if (name == "-i" || name == "-y") {
    return refuse("a command comes first, and files need no flag, as in `tidepool transcode IN OUT`");
  }
  if (name.starts_with('-')) {
    return refuse(fmt::format("a command comes before its flags; {}", advice));
  }
  const std::string_view nearest = nearest_name(name, names);
  return refuse(nearest.empty() ? fmt::format("unknown command '{}'; {}", name, advice)
                                : fmt::format("unknown command '{}'; did you mean {}?", name, nearest));
}

bool has_flag(const Subcommand& command, std::string_view name) {
  return std::ranges::any_of(command.all_flags(), [&](const Flag* flag) { return flag->is_called(name); });
}

/// The advice for one of ffmpeg's options, unless it would recommend a flag that the command lacks.
std::string_view habit_advice(const Subcommand& command, std::string_view option) {
  const std::string_view advice = command.operands == Operands::files ? advice_on_option(option) : "";
  const std::string_view rest = advice.substr(std::min(advice.find("--"), advice.size()));
  return rest.empty() || has_flag(command, rest.substr(0, rest.find_first_of(" ,"))) ? advice : "";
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
  if (const std::string_view advice = habit_advice(command, name); !advice.empty()) {
    return std::string{advice};
  }
  for (const Subcommand& other : the_program().commands) {
    if (has_flag(other, name)) {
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

/// The word is quoted only if it is a known option, since any other may be a secret.
tl::unexpected<Error> refuse_single_dash(const Subcommand& command, const std::string& word) {
  if (const std::string_view advice = habit_advice(command, word); !advice.empty()) {
    return refuse(fmt::format("unknown flag {}; {}", word, advice));
  }
  if (const std::string flag = flag_for(word.substr(1)); has_flag(command, flag)) {
    return refuse(fmt::format("flags have two dashes; give {}{}", flag,
                              flag == "--codec" ? " for the video, and --audio-codec for the audio" : ""));
  }
  return refuse_stray_word(command);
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
    const std::vector<option> options = long_options();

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

  [[nodiscard]] std::vector<option> long_options() const {
    std::vector<option> options;
    for (const Flag* flag : flags_) {
      for (const std::string* name : {&flag->name, &flag->alias}) {
        if (!name->empty()) {
          options.push_back(
              {name->c_str() + 2, flag->value.empty() ? no_argument : required_argument, nullptr, 0});
        }
      }
    }
    options.emplace_back();
    return options;
  }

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
      return refuse_single_dash(command_, word);
    }
    // getopt accepts abbreviated flags. They are refused here, because a new flag could make one ambiguous.
    const std::string name = word.substr(0, word.find('='));
    const auto found = std::ranges::find_if(flags_, [&](const Flag* flag) { return flag->is_called(name); });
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
