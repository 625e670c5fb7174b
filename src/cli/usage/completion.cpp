#include "cli/usage/syntax.hpp"

namespace gwatt::app {
namespace {

constexpr std::string_view bash_script = R"(# bash completion for gwatt
_gwatt() {
  local kind count word
  COMPREPLY=()
  {
    read -r kind count
    while IFS=$'\t' read -r word _; do COMPREPLY+=("$word"); done
  } < <("${1/#\~\//$HOME/}" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  case $kind in
    files) compopt -o default ;;
    directories) compopt -o dirnames ;;
    command)
      if declare -F _command_offset >/dev/null; then
        _command_offset $((count + 1))
      elif ((COMP_CWORD == count + 1)) && [[ $2 != */* ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$2")
      else
        compopt -o default
      fi
      ;;
  esac
}
complete -F _gwatt gwatt
)";

constexpr std::string_view zsh_script = R"script(#compdef gwatt
_gwatt() {
  local -a lines offers
  lines=("${(@f)$(${(Q)words[1]/#\~\//$HOME/} --complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
  [[ $lines[1] == command* ]] || compset -P 1 '--*='
  case $lines[1] in
    files) _files ;;
    directories) _directories ;;
    command*)
      shift $((${lines[1]#* } + 1)) words
      ((CURRENT -= ${lines[1]#* } + 1))
      _normal
      ;;
    words)
      offers=("${(@)${(@)${(@)lines[2,-1]#--*=}%$'\t'}/$'\t'/:}")
      _describe gwatt offers
      ;;
  esac
}
if [[ $funcstack[1] == _gwatt ]]; then _gwatt; else compdef _gwatt gwatt; fi
)script";

constexpr std::string_view fish_script = R"(# fish completion for gwatt
function __gwatt_complete
    set -l words (commandline --tokenize --cut-at-cursor --current-process)
    set -l typing (commandline --current-token --cut-at-cursor)
    set -l program (string replace --regex '^~/' "$HOME/" -- $words[1])
    set -l lines ($program --complete $words[2..] "$typing" 2>/dev/null)
    set -l parts (string match --regex '^(--.*?=|)(.*)' -- "$typing")
    switch "$lines[1]"
        case files
            string join \n -- "$parts[2]"(__fish_complete_path "$parts[3]")
        case directories
            string join \n -- "$parts[2]"(__fish_complete_directories "$parts[3]")
        case 'command *'
            set -l first (math (string split ' ' $lines[1])[2] + 2)
            complete --do-complete (string join ' ' -- (string escape -- $words[$first..]) "$typing")
        case words
            string join \n -- $lines[2..]
    end
end
complete --command gwatt --no-files --arguments '(__gwatt_complete)'
)";

struct CompletionState {
  const Command* command;
  const Option* pending_option = nullptr;  ///< The option whose value comes next.
  std::size_t positionals = 0;
};

std::string offer_if_match(std::string_view partial, const std::string& word,
                           std::string_view meaning = "") {
  return word.starts_with(partial) ? word + "\t" + std::string(meaning) + "\n" : "";
}

// Each offer keeps the word's text before the position `value`, and a list's earlier items.
std::string values_of(const Option& option, std::string_view partial, std::size_t value = 0) {
  if (option.value == "DIR") return "directories\n";
  if (option.value == "FILE" || option.value == "PATH") return "files\n";
  const std::string kept(partial.substr(0, std::max(value, partial.rfind(',') + 1)));
  std::string answer = "words\n";
  for (const std::string& word :
       option.completions != nullptr ? option.completions() : option.choices())
    answer += offer_if_match(partial, kept + word);
  return answer;
}

std::string options_at(const Syntax& syntax, const Command& command, std::string_view partial) {
  if (const std::size_t equals = partial.find('='); equals != std::string_view::npos) {
    const Option* const option = syntax.option_named(command, partial.substr(0, equals));
    return option != nullptr ? values_of(*option, partial, equals + 1) : "words\n";
  }
  std::string answer = "words\n" + offer_if_match(partial, "--help", "What it does, with examples");
  for (const Option* const option : syntax.options_of(command)) {
    if (option->names.starts_with('-'))
      answer += offer_if_match(partial, option->name(), option->help);
  }
  return answer;
}

std::string word_at(const Syntax& syntax, const CompletionState& state, std::string_view partial) {
  if (state.pending_option != nullptr) return values_of(*state.pending_option, partial);
  if (partial.starts_with('-')) return options_at(syntax, *state.command, partial);
  if (state.command == &syntax.root || state.command->name == "help") {
    std::string answer = "words\n";
    for (const Command& one : syntax.commands)
      answer += offer_if_match(partial, std::string(one.name), one.summary);
    return answer;
  }
  std::size_t position = 0;
  for (const Option& option : state.command->options) {
    if (option.is_positional() && position++ == state.positionals)
      return values_of(option, partial);
  }
  return options_at(syntax, *state.command, partial);
}

}  // namespace

std::string completion_script(std::string_view shell) {
  if (shell == "bash") return std::string(bash_script);
  return std::string(shell == "zsh" ? zsh_script : fish_script);
}

std::string complete(const Syntax& syntax, const std::vector<std::string>& words) {
  if (words.empty()) return "words\n";
  const auto command_after = [](std::size_t count) {
    return "command " + std::to_string(count) + "\n";
  };
  CompletionState state{&syntax.root};
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    const std::string& word = words[i];
    if (state.pending_option != nullptr) {
      if (word != "=") state.pending_option = nullptr;  // bash makes three words of --sort=energy.
    } else if (word.starts_with('-') && word != "--") {
      const Option* const option = syntax.option_named(*state.command, word);
      if (option != nullptr && !option->is_flag()) state.pending_option = option;
    } else if (state.command->takes_user_command()) {
      return command_after(word == "--" ? i + 1 : i);
    } else if (state.command == &syntax.root && syntax.find(word) != nullptr) {
      state.command = syntax.find(word);
    } else if (state.command != &syntax.root) {
      ++state.positionals;
    }
  }
  const std::string partial = words.back() == "=" ? "" : words.back();
  if (state.command->takes_user_command() && state.pending_option == nullptr && !partial.empty() &&
      !partial.starts_with('-')) {
    return command_after(words.size() - 1);
  }
  return word_at(syntax, state, partial);
}

}  // namespace gwatt::app
