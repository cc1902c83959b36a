#include "sdk/sinks/destination.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace perfscope::sinks {
namespace {

// A process that was killed while it wrote, or a full disk, can leave part of a line.
bool ends_within_a_line(const std::string& path, off_t size) {
  if (size == 0) return false;
  const File file(path, O_RDONLY);
  const std::string last = file.is_open() ? file.read(static_cast<std::size_t>(size) - 1, 1) : "";
  return !last.empty() && last != "\n";
}

// Removes the bytes that were just appended, unless something has been written after them.
bool take_back(int descriptor, std::size_t bytes) {
  const off_t end = lseek(descriptor, 0, SEEK_CUR);
  struct stat now {};
  return fstat(descriptor, &now) == 0 && now.st_size == end &&
         ftruncate(descriptor, end - static_cast<off_t>(bytes)) == 0;
}

Status append_to_file(File& file, const std::string& path, std::string_view lines) {
  file.lock();
  std::string on_new_line;
  if (ends_within_a_line(path, lseek(file.descriptor(), 0, SEEK_END))) {
    lines = on_new_line.append("\n").append(lines);
  }
  const std::size_t written = write_all(file.descriptor(), lines);
  if (written == lines.size()) return {};
  const int error = errno;
  const bool undone = written == 0 || take_back(file.descriptor(), written);
  // With only the last newline missing the lines can be read, and must not come again.
  return !undone && written + 1 == lines.size() ? Status() : write_error(path, error);
}

}  // namespace

std::string Destination::sink_name(std::string_view kind) const {
  return std::string(kind) + (is_stderr() ? "" : ":" + path_.as_given());
}

Status Destination::append(std::string_view lines) {
  if (lines.empty()) return {};
  if (is_stderr()) {
    // An inherited stderr cannot be close-on-exec: such a descriptor is a file of the host's.
    const int flags = fcntl(STDERR_FILENO, F_GETFD);
    if (flags < 0 || (flags & FD_CLOEXEC) != 0) {
      return Status::error("stderr has been closed", "give the sink a path");
    }
    return append_to_stream(STDERR_FILENO, "stderr", lines);
  }
  const std::string path = path_.expand();
  File file(path, O_WRONLY | O_APPEND | O_CREAT);
  struct stat status {};
  if (!file.is_open() || fstat(file.descriptor(), &status) != 0) return write_error(path, errno);
  if (S_ISREG(status.st_mode)) return append_to_file(file, path, lines);
  if (S_ISFIFO(status.st_mode)) file.lock();  // A pipe keeps only short writes whole.
  return append_to_stream(file.descriptor(), path, lines);
}

Status Destination::append_to_stream(int descriptor, std::string_view name,
                                     std::string_view lines) {
  std::string on_new_line;
  if (torn_) lines = on_new_line.append("\n").append(lines);
  const std::size_t written = write_all(descriptor, lines);
  const int error = errno;
  if (written > 0) torn_ = lines[written - 1] != '\n';
  return written > 0 && written + 1 >= lines.size() ? Status() : write_error(name, error);
}

}  // namespace perfscope::sinks
