#include "result/output.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include <unistd.h>

#include "base/random.h"
#include "base/text.h"
#include "result/escape.h"
#include "result/render.h"
#include "result/usage_error.h"

namespace tutti::result {
namespace {

bool wants_colour() {
  // Open MPI gives each process a terminal, even when its own output goes to a file.
  if (std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr) return false;
  const char* no_colour = std::getenv("NO_COLOR");
  return isatty(STDOUT_FILENO) != 0 && (no_colour == nullptr || *no_colour == '\0');
}

[[noreturn]] void cannot_write(std::string_view name, int error) {
  throw UsageError(text("cannot write {}: {}", name, std::strerror(error)));
}

bool write_all(std::FILE* stream, std::string_view words) {
  return std::fwrite(words.data(), 1, words.size(), stream) == words.size() && std::fflush(stream) == 0;
}

/// Returns errno, or 0.
int write_file(const std::string& name, std::string_view words) {
  std::FILE* stream = std::fopen(name.c_str(), "we");
  if (stream == nullptr) return errno;
  const bool written = write_all(stream, words);
  return std::fclose(stream) != 0 || !written ? errno : 0;
}

std::string render_as(const Document& document, std::string_view name) {
  if (name.ends_with(".csv")) return to_csv(document);
  if (name.ends_with(".html")) return to_html(document);
  return name.ends_with(".xml") ? to_junit(document) : to_json(document);
}

void write_document(const Document& document, const Output& output) {
  save(document, output);
  if (output.json) print(to_json(document));
}

}  // namespace

bool names_result_file(std::string_view word) {
  return word.ends_with(".json") || word.ends_with(".csv") || word.ends_with(".xml") ||
         word.ends_with(".html");
}

void check_writable(const Output& output) {
  for (const std::string& name : output.files) {
    if (!names_result_file(name)) {
      throw UsageError(text("cannot write {}: results are written as .json, .html, .csv or .xml", name));
    }
    check_writable(name);
  }
}

void check_writable(const std::string& name) {
  std::error_code ignored;
  if (std::filesystem::is_directory(name, ignored)) cannot_write(name, EISDIR);
  if (access(name.c_str(), W_OK) == 0) return;
  if (errno != ENOENT) cannot_write(name, errno);
  const auto folder = std::filesystem::path(name).parent_path() / ".";
  if (access(folder.c_str(), W_OK | X_OK) != 0) cannot_write(name, errno);
}

void check_not_read(const Output& output, const std::vector<std::string>& inputs) {
  for (const std::string& name : output.files) {
    for (const std::string& input : inputs) {
      std::error_code ignored;
      if (std::filesystem::equivalent(name, input, ignored)) {
        throw UsageError(text("cannot write {}: it is also an input, and would be lost", name));
      }
    }
  }
}

void replace_file(const std::string& name, std::string_view words) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::file_status old = fs::symlink_status(name, ignored);
  // A link or a device must stay what it is.
  if (!fs::exists(old) || (fs::is_regular_file(old) && fs::hard_link_count(name, ignored) == 1)) {
    const std::string draft = text("{}.{:08x}.part", name, random_value<std::uint32_t>());
    const int error = write_file(draft, words);
    if (fs::exists(old)) fs::permissions(draft, old.permissions(), ignored);
    if (error == 0 && std::rename(draft.c_str(), name.c_str()) == 0) return;
    std::remove(draft.c_str());
    if (error == ENOSPC || error == EDQUOT) cannot_write(name, error);
    // The file may be mounted by itself, or be in a folder that takes no new ones.
  }
  if (const int error = write_file(name, words); error != 0) cannot_write(name, error);
}

void save(const Document& document, const Output& output) {
  for (const std::string& name : output.files) replace_file(name, render_as(document, name));
}

void print(std::string_view words) {
  if (!write_all(stdout, words)) cannot_write("standard output", errno);
}

void publish(const Document& document, const Output& output) {
  for (const Finding& finding : document.findings) {
    std::string words = text("tutti {}: {}: {} [{}]\n", document.command, name_of(finding.severity),
                             for_terminal(finding.message), finding.id);
    if (finding.remedy) words += text("  {}\n", for_terminal(*finding.remedy));
    write_all(stderr, words);
  }
  write_document(document, output);
}

void present(const Document& document, const Output& output) {
  // The files come first: a reader of standard output, such as head, may end this process.
  write_document(document, output);
  if (!output.json) print(to_text(document, wants_colour()));
}

}  // namespace tutti::result
