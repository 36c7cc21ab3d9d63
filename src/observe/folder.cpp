#include "observe/folder.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include <fcntl.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

namespace tutti::observe {
namespace {

constexpr int new_file = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;

std::string host_for_a_file_name() {
  std::string host(host_name());
  const auto is_odd = [](char letter) {
    const int small = letter | 0x20;
    return (small < 'a' || small > 'z') && (letter < '0' || letter > '9') && letter != '-' && letter != '.';
  };
  std::ranges::replace_if(host, is_odd, '_');
  return host.empty() || host.front() == '.' ? '_' + host : host;
}

}  // namespace

Folder::Folder(const std::string& path) : path_(path) {
  std::error_code failure;
  std::filesystem::create_directories(path, failure);
  folder_ = Descriptor(::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder_) {
    if (errno == ENOENT && failure) errno = failure.value();
    throw_errno(text("use {} as a folder", path));
  }
  // Containers can have the same host name and pid, and a process can hold two copies of the library.
  const std::string own = text("{}-pid{}", host_for_a_file_name(), getpid());
  for (int attempt = 1; !lines_; ++attempt) {
    stem_ = attempt == 1 ? own : text("{}-{}", own, attempt);
    const std::string name = stem_ + ".jsonl";
    const int number = openat(folder_.get(), name.c_str(), new_file | O_APPEND, 0666);
    if (number < 0 && errno != EEXIST) refuse(name);
    lines_ = Descriptor(number);
  }
}

void Folder::refuse(const std::string& name) const {
  throw_errno(text("write {}/{}", path_, name));
}

void Folder::write_all(const Descriptor& file, const std::string& name, std::string_view words) const {
  while (!words.empty()) {
    const ssize_t written = ::write(file.get(), words.data(), words.size());
    if (written < 0 && errno != EINTR) refuse(name);
    words.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

void Folder::append(std::string_view lines) {
  const off_t size = lseek(lines_.get(), 0, SEEK_END);
  try {
    write_all(lines_, stem_ + ".jsonl", lines);
  } catch (const Error&) {
    // The next line would otherwise run into half of one.
    std::ignore = ftruncate(lines_.get(), size);
    throw;
  }
}

void Folder::replace_metrics(std::string_view words) const {
  const std::string name = stem_ + ".prom";
  const std::string draft = '.' + stem_ + ".draft";
  unlinkat(folder_.get(), draft.c_str(), 0);
  try {
    const Descriptor file(openat(folder_.get(), draft.c_str(), new_file, 0666));
    if (!file) refuse(name);
    write_all(file, name, words);
    if (renameat(folder_.get(), draft.c_str(), folder_.get(), name.c_str()) != 0) refuse(name);
  } catch (const Error&) {
    unlinkat(folder_.get(), draft.c_str(), 0);
    throw;
  }
}

}  // namespace tutti::observe
