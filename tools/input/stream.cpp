#include "input/stream.h"

#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"
#include "input/refusal.h"

namespace tutti::input {
namespace {

constexpr unsigned buffer_bytes = 1U << 17;

[[noreturn]] void cannot_read(int error) {
  throw Refusal(text("cannot be read: {}", std::strerror(error)));
}

gzFile open_file(const std::string& path) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) cannot_read(errno);
  gzFile file = gzdopen(descriptor, "rb");
  if (file == nullptr) {
    close(descriptor);
    cannot_read(ENOMEM);
  }
  gzbuffer(file, buffer_bytes);
  return file;
}

}  // namespace

Stream::Stream(const std::string& path)
    : file_(open_file(path), gzclose), from_utf16_(nullptr, iconv_close), held_(2, '\0') {
  held_.resize(inflate(held_));
  if (held_ != "\xff\xfe" && held_ != "\xfe\xff") return;
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) throw Refusal("is UTF-16, which iconv lacks here");
  from_utf16_.reset(converter);
}

std::size_t Stream::read(std::span<char> space) {
  if (from_utf16_) return convert(space);
  const std::size_t first = held_.copy(space.data(), held_.size());
  held_.clear();
  return first + inflate(space.subspan(first));
}

std::size_t Stream::inflate(std::span<char> space) {
  const int count = gzread(file_.get(), space.data(), static_cast<unsigned>(space.size()));
  if (count > 0) return static_cast<std::size_t>(count);
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) cannot_read(errno);
  if (error == Z_BUF_ERROR) throw Refusal("is a gzip file that stops short; zcat can save the rest of it");
  if (error != Z_OK) throw Refusal("is a damaged gzip file");
  return 0;
}

std::size_t Stream::convert(std::span<char> space) {
  char* out = space.data();
  for (std::size_t room = space.size(); out == space.data();) {
    if (const std::size_t kept = held_.size(); kept < sizeof(char32_t)) {
      held_.resize(kept + buffer_bytes);
      held_.resize(kept + inflate(std::span(held_).subspan(kept)));
    }
    char* in = held_.data();
    std::size_t left = held_.size();
    const bool stopped = iconv(from_utf16_.get(), &in, &left, &out, &room) == static_cast<std::size_t>(-1);
    if (stopped && errno == EILSEQ) throw Refusal("starts as UTF-16, but does not go on as such");
    // Nothing is left, or half a character.
    if (left == held_.size()) break;
    held_.erase(0, held_.size() - left);
  }
  return static_cast<std::size_t>(out - space.data());
}

}  // namespace tutti::input
