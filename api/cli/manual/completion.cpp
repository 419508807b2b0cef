// Each script is self-contained: it neither runs the program nor needs the shell's completion package.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/cli/manual/manual.h"

namespace tidepool::cli {
namespace {

/// Puts a backslash before each character that is in `signs`.
std::string escaped(std::string_view text, std::string_view signs) {
  std::string safe;
  for (const char letter : text) {
    safe.append(signs.find(letter) == std::string_view::npos ? "" : "\\") += letter;
  }
  return safe;
}

/// These two put text in double quotes, escaping the characters that are special there in each shell.
std::string zsh_word(std::string_view text) { return '"' + escaped(text, "\"\\$`") + '"'; }
std::string fish_word(std::string_view text) { return '"' + escaped(text, "\"\\$") + '"'; }

std::string choices_of(const Flag& flag) { return fmt::format("{}", fmt::join(flag.choices, " ")); }

std::string bash_case(const Subcommand& command) {
  std::string names;
  std::string values;
  std::string others;
  for (const Flag* flag : command.all_flags()) {
    names += ' ' + flag->name;
    if (flag->value == "FILE" || flag->value == "DIR") {
      values +=
          fmt::format("        {}) offer={} ;;\n", flag->name, flag->value == "DIR" ? "dirnames" : "default");
    } else if (!flag->choices.empty()) {
      values += fmt::format("        {}) offer=choices choices='{}' ;;\n", flag->name, choices_of(*flag));
    } else if (!flag->value.empty()) {
      others.append(others.empty() ? "" : " | ").append(flag->name);
    }
  }
  if (!others.empty()) {
    values += fmt::format("        {}) offer=nothing ;;\n", others);
  }
  return fmt::format(
      "    {})\n      flags='{}'\n      operands={}\n      case $before in\n{}      esac\n      ;;\n",
      command.name, names.substr(1), command.operands == Operands::files ? "default" : "flags", values);
}

std::string zsh_spec(const Flag& flag) {
  const std::string help = escaped(flag.help, "[]:\\");
  if (flag.value.empty()) {
    return fmt::format("{}[{}]", flag.name, help);
  }
  const std::string action = flag.value == "FILE"   ? "_files"
                             : flag.value == "DIR"  ? "_files -/"
                             : flag.choices.empty() ? " "
                                                    : '(' + choices_of(flag) + ')';
  return fmt::format("{}{}=[{}]:{}:{}", flag.repeats ? "*" : "", flag.name, help, escaped(flag.value, ":"),
                     action);
}

std::string fish_value(const Flag& flag) {
  if (flag.value.empty()) {
    return {};
  }
  if (flag.value == "FILE") {
    return " -r -F";
  }
  if (flag.value == "DIR") {
    return " -x -a '(__fish_complete_directories)'";
  }
  return flag.choices.empty() ? " -x" : " -x -a " + fish_word(choices_of(flag));
}

}  // namespace

std::string bash_completion(const Program& program) {
  std::string first_words;
  std::string cases;
  for (const Subcommand& command : program.commands) {
    first_words.append(command.name) += ' ';
    cases += bash_case(command);
  }
  for (const Definition& flag : program.flags) {
    first_words += flag.name + ' ';
  }
  first_words.pop_back();
  return fmt::format(R"sh(# shellcheck shell=bash
_tidepool() {{
  local word=$2 before=${{COMP_WORDS[COMP_CWORD - 1]}} flags='' operands=flags offer='' choices='' earlier
  # bash makes three words of --flag=value.
  if [[ $before == = ]]; then
    before=${{COMP_WORDS[COMP_CWORD - 2]}}
  fi
  case ${{COMP_WORDS[1]}} in
{}  esac
  if ((COMP_CWORD == 1)); then
    offer=flags flags='{}'
  fi
  for earlier in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    [[ $earlier != -- ]] || offer=$operands flags=''
  done
  if [[ ! $offer && $word == -* ]]; then
    offer=flags
  fi
  COMPREPLY=()
  case ${{offer:=$operands}} in
    flags) mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$word") ;;
    choices) mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word") ;;
    default | dirnames) compopt -o "$offer" ;;
  esac
}}
complete -F _tidepool tidepool
)sh",
                     cases, first_words);
}

std::string zsh_completion(const Program& program) {
  std::string first_words;
  std::string cases;
  for (const Subcommand& command : program.commands) {
    first_words += fmt::format("    {}\n", zsh_word(fmt::format("{}:{}", command.name, command.summary)));
    cases += fmt::format("  {})\n    _arguments -S", command.name);
    for (const Flag* flag : command.all_flags()) {
      cases += " \\\n      " + zsh_word(zsh_spec(*flag));
    }
    cases += command.operands == Operands::files  ? " \\\n      '*:file:_files'"
             : command.operands == Operands::none ? ""
                                                  : " \\\n      '1:ID: '";
    cases += "\n    ;;\n";
  }
  for (const Definition& flag : program.flags) {
    first_words += fmt::format("    {}\n", zsh_word(flag.name + ':' + flag.meaning));
  }
  return fmt::format(R"(#compdef tidepool
if ((CURRENT == 2)); then
  local -a first_words=(
{}  )
  _describe command first_words
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     first_words, cases);
}

std::string fish_completion(const Program& program) {
  std::string script = R"(function __tidepool_runs
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
end
complete -c tidepool -f
)";
  for (const Definition& flag : program.flags) {
    script += fmt::format("complete -c tidepool -n __tidepool_runs -l {} -d {}\n", flag.name.substr(2),
                          fish_word(flag.meaning));
  }
  for (const Subcommand& command : program.commands) {
    script += fmt::format("complete -c tidepool -n __tidepool_runs -a {} -d {}\n", command.name,
                          fish_word(command.summary));
    const std::string start = fmt::format("complete -c tidepool -n '__tidepool_runs {}'", command.name);
    if (command.operands == Operands::files) {
      // `-F` here would offer files for every flag's value too.
      script += start + " -a '(__fish_complete_path (commandline -ct))'\n";
    }
    for (const Flag* flag : command.all_flags()) {
      script += fmt::format("{} -l {}{} -d {}\n", start, flag->name.substr(2), fish_value(*flag),
                            fish_word(flag->help));
    }
  }
  return script;
}

}  // namespace tidepool::cli
