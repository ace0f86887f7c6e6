#include "sampler/inspector/preload.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/file.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "formats/json/json_string.h"
#include "sampler/procfs.h"

namespace unspool::inspector {
namespace {

constexpr char kOptionsVariable[] = "NODE_OPTIONS";

// It runs in each worker thread too. The pipe can be opened only while we hold its other end.
constexpr char kScript[] = R"js('use strict';
const { openSync, writeSync, closeSync, constants } = require('fs');
const { isMainThread, isInternalThread } = require('worker_threads');

function tell(text) {
  try {
    const fd = openSync(__dirname + '/pipe', constants.O_WRONLY | constants.O_NONBLOCK);
    try { writeSync(fd, text); } finally { closeSync(fd); }
    return true;
  } catch (error) {
    return error.code === 'EMFILE';
  }
}

function awaitRelease(milliseconds) {
  const released = Symbol.for('unspool.released');
  const cell = new Int32Array(new SharedArrayBuffer(4));
  const deadline = Date.now() + milliseconds;
  while (!process[released] && Date.now() < deadline && tell('')) Atomics.wait(cell, 0, 0, 1);
  delete process[released];
}

function openInspector(inspector) {
  if ($PORT !== 0) inspector.open($PORT, $HOST);
  if (!inspector.url()) inspector.open(0, '127.0.0.1');
  const watch = setInterval(() => {
    if (tell('')) return;
    clearInterval(watch);
    inspector.close();
  }, 1000).unref();
}

if (!isMainThread) {
  if (!isInternalThread) awaitRelease(2000);
} else if (process.features.inspector && tell('')) {
  const inspector = require('inspector');
  if (!inspector.url()) openInspector(inspector);
  if (inspector.url() && tell(`${process.pid} ${inspector.url()}\n`)) awaitRelease(10000);
}
)js";

absl::Status WritePublicFile(const std::string& path, std::string_view text) {
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (!file.valid() || fchmod(file.get(), 0644) != 0) return ErrnoError("cannot write " + path);
  return WriteAll(file.get(), text, path);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Preload>> Preload::Install(const std::optional<Address>& address,
                                                          const std::optional<InvokingUser>& user) {
  if (address && !address->IsLoopback()) {
    return absl::InvalidArgumentError(
        "an inspector lets whoever reaches it run code, so a command's opens on loopback only");
  }
  std::error_code error;
  std::string folder = std::filesystem::absolute(
      std::filesystem::temp_directory_path(error) / "unspool-inspector-XXXXXX", error);
  if (mkdtemp(folder.data()) == nullptr) return ErrnoError("cannot make " + folder);
  std::unique_ptr<Preload> preload(new Preload(folder));
  if (const char* options = getenv(kOptionsVariable)) preload->earlier_options_ = options;

  // A child that changes its user must still find the script, but is not heard.
  const std::string pipe = folder + "/pipe";
  if (mkfifo(pipe.c_str(), 0600) != 0 || (user && chown(pipe.c_str(), user->uid, user->gid) != 0) ||
      chmod(folder.c_str(), 0755) != 0) {
    return ErrnoError("cannot make " + pipe);
  }
  preload->pipe_ = UniqueFd(open(pipe.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  if (!preload->pipe_.valid()) return ErrnoError("cannot open " + pipe);
  const std::string script = absl::StrCat(folder, "/", ToAbsl(kFileName));
  const Address first = address.value_or(Address());
  RETURN_IF_ERROR(
      WritePublicFile(script, absl::StrReplaceAll(kScript, {{"$PORT", std::to_string(first.port)},
                                                            {"$HOST", JsonString(first.host)}})));

  // The URL holds a secret, which the inspector would otherwise tell any local user over HTTP.
  const std::string options =
      absl::StrCat("--inspect-publish-uid=stderr --require \"",
                   absl::StrReplaceAll(script, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\" ",
                   preload->earlier_options_.value_or(""));
  setenv(kOptionsVariable, options.c_str(), 1);
  return preload;
}

Preload::~Preload() {
  earlier_options_ ? setenv(kOptionsVariable, earlier_options_->c_str(), 1)
                   : unsetenv(kOptionsVariable);
  const bool is_needed = std::ranges::any_of(ListAllProcesses(), [&](pid_t pid) {
    const std::string variables = ReadFile(ProcessPath(pid, "environ")).value_or("");
    return variables.find(Basename(folder_)) != variables.npos;
  });
  std::error_code error;
  std::filesystem::remove_all(is_needed ? folder_ + "/pipe" : folder_, error);
}

std::vector<Preload::Announcement> Preload::ReadAnnouncements() {
  // Each is written at once, and this is all that a pipe holds, so none is cut.
  std::string text(size_t{64} << 10, '\0');
  text.resize(std::max<ssize_t>(read(pipe_.get(), text.data(), text.size()), 0));
  std::vector<Announcement> announcements;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::pair<std::string, std::string> words = absl::StrSplit(line, ' ');
    const absl::StatusOr<Address> address = Address::Parse(words.second);
    if (pid_t pid = 0; address.ok() && absl::SimpleAtoi(words.first, &pid)) {
      announcements.push_back({pid, *address});
    }
  }
  return announcements;
}

}  // namespace unspool::inspector
