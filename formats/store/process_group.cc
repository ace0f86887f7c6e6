#include "formats/store/process_group.h"

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "absl/strings/str_split.h"
#include "base/file.h"
#include "base/text.h"
#include "formats/utf8.h"

namespace unspool {
namespace {

using Options = std::initializer_list<std::string_view>;

// The first word after the options. `with_value` take the next word, and `with_code` a program.
std::string_view FindSubject(std::string_view command, Options with_value, Options with_code) {
  const std::vector<absl::string_view> words =
      absl::StrSplit(ToAbsl(command), ' ', absl::SkipEmpty());
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string_view word = ToStd(words[i]);
    if (word == "-" || word == "..." || std::ranges::count(with_code, word) > 0) break;
    if (!word.starts_with('-') && !word.starts_with('@')) return Basename(word);
    i += std::ranges::count(with_value, word);
  }
  return {};
}

std::string_view SubjectOfProcess(std::string_view name, std::string_view command) {
  const std::string_view unversioned = name.substr(0, name.find_first_of("0123456789"));
  if (unversioned == "python") return FindSubject(command, {"-X", "-W"}, {"-c"});
  if (name == "java") {
    return FindSubject(
        command,
        {"-cp", "-classpath", "--class-path", "-p", "--module-path", "--add-modules", "--add-opens",
         "--add-exports", "--add-reads", "--patch-module", "--enable-native-access", "--source"},
        {});
  }
  if (name == "node" || name == "nodejs") {
    return FindSubject(command, {"-r", "--require", "--import", "--loader", "--env-file"},
                       {"-e", "--eval", "-p", "--print"});
  }
  return {};
}

}  // namespace

std::string ProcessGroupName(std::string_view process_name, std::string_view command) {
  std::string name(process_name);
  const std::string_view subject = SubjectOfProcess(process_name, command);
  if (!subject.empty()) name.append(" ").append(subject);
  return name;
}

std::string ProcessGroupOf(const Profile& profile, ThreadId thread, LabelSetId labels) {
  std::string_view command;
  if (labels.valid()) {
    for (const Label& label : profile.label_sets[labels]) {
      if (label.text.valid() && profile.strings[label.key] == "command") {
        command = profile.strings[label.text];
      }
    }
  }
  return ValidUtf8(
      ProcessGroupName(profile.strings[profile.threads[thread].process_name], command));
}

}  // namespace unspool
