#include "engine/data/files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "engine/data/memory.h"

namespace fusestep {
namespace {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

Error failure(const std::filesystem::path& path, std::string_view verb) {
  return bad_file(path, fmt::format("cannot {} this file: {}", verb, std::generic_category().message(errno)));
}

std::string read_to_end(std::FILE* file, const std::filesystem::path& path) {
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (const size_t count = std::fread(chunk.data(), 1, chunk.size(), file)) {
    if (bytes.size() + count > bytes.capacity()) {
      require_memory(2.0 * static_cast<double>(bytes.size()), path.string());
    }
    bytes.append(chunk.data(), count);
  }
  if (std::ferror(file) != 0) throw failure(path, "read");
  return bytes;
}

}  // namespace

Error bad_file(const std::filesystem::path& path, const std::string& cause, std::string hint) {
  Error error = bad_input(cause, {}, std::move(hint));
  error.file = path.string();
  return error;
}

std::string read_file(const std::filesystem::path& path) {
  const File file(std::fopen(path.c_str(), "rb"));
  if (!file) throw failure(path, "read");
  return read_to_end(file.get(), path);
}

std::string read_standard_input() { return read_to_end(stdin, "<stdin>"); }

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  const std::string beside = fmt::format("{}.{}.part", path.string(), getpid());
  File file(std::fopen(beside.c_str(), "wb"));
  if (!file) throw failure(path, "write");
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size();
  if (std::fclose(file.release()) == 0 && written && std::rename(beside.c_str(), path.c_str()) == 0) return;
  const int cause = errno;
  std::remove(beside.c_str());
  errno = cause;
  throw failure(path, "write");
}

}  // namespace fusestep
