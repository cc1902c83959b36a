#include "sdk/cli/input/follower.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "sdk/cli/input/survey.h"
#include "sdk/cli/shell/failure.h"
#include "sdk/model/saturating.h"
#include "sdk/text/escape.h"

namespace perfscope::cli {
namespace {

constexpr std::size_t kFollowChunk = std::size_t{1} << 20;
constexpr std::size_t kRememberedBytes = 4096;

int open_to_follow(const std::string& path) {
  return open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

}  // namespace

Follower::Follower(std::string path, WarningHandler warn)
    : path_(std::move(path)),
      name_(path_ == "-" ? "stdin" : text::printable(path_)),
      warn_(std::move(warn)),
      descriptor_(path_ == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open_to_follow(path_)) {
  if (descriptor_ < 0 && errno == ENOENT) {
    warn_(name_ + " does not exist; waiting for it");
    return;
  }
  const auto refuse = [&](const std::string& cause) {
    if (descriptor_ >= 0) close(descriptor_);
    throw Failure(fmt::format("cannot follow {}: {}", name_, cause),
                  "name a file that a jsonl sink is writing; `perfscope report` reads old ones");
  };
  struct stat status {};
  if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) refuse(std::strerror(errno));
  if (S_ISDIR(status.st_mode)) refuse("it is a folder");
  if (isatty(descriptor_) == 1) refuse("it is a terminal");
  is_pipe_ = path_ == "-" || !S_ISREG(status.st_mode);
  if (is_pipe_) return;
  const std::string magic = read_at(0, 2);
  if (magic == "\x1F\x8B") refuse("it is compressed");
  if (magic == "\xFF\xFE" || magic == "\xFE\xFF") refuse("it is UTF-16 text");
  skip_to_the_last_lines(status.st_size);
}

Follower::~Follower() {
  if (descriptor_ >= 0) close(descriptor_);
}

// Goes back by a chunk, and by twice as much each time that this holds no whole record.
void Follower::skip_to_the_last_lines(off_t size) {
  for (std::size_t back = kFollowChunk; back < static_cast<std::size_t>(size); back *= 2) {
    const off_t start = size - static_cast<off_t>(back);
    const std::string tail = read_at(start, back);
    const std::size_t line = tail.find('\n');
    if (tail.find('\n', tail.find(kRecordMark, line)) == tail.npos &&
        back < RecordReader::kLongestRecord) {
      continue;
    }
    offset_ = start + static_cast<off_t>(line + 1);
    return;
  }
}

std::string Follower::read_at(off_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  const ssize_t got = pread(descriptor_, bytes.data(), size, offset);
  bytes.resize(got > 0 ? static_cast<std::size_t>(got) : 0);
  return bytes;
}

bool Follower::read(const RecordHandler& handle) {
  return is_pipe_ ? read_pipe(handle) : read_file(handle);
}

bool Follower::read_file(const RecordHandler& handle) {
  // The name is looked at first: what went to the old file until then is read below.
  struct stat named {};
  struct stat held {};
  const bool is_held = descriptor_ >= 0 && fstat(descriptor_, &held) == 0;
  const bool replaced = stat(path_.c_str(), &named) == 0 &&
                        (!is_held || named.st_dev != held.st_dev || named.st_ino != held.st_ino);
  const auto start_again = [&] {
    offset_ = 0;
    before_offset_.clear();
    take("\n", handle);
  };
  if (is_held) {
    const std::size_t known = before_offset_.size();
    if (read_at(offset_ - static_cast<off_t>(known), known) != before_offset_) start_again();
    const off_t left = lseek(descriptor_, 0, SEEK_END) - offset_;
    const std::string bytes =
        read_at(offset_, static_cast<std::size_t>(std::clamp<off_t>(left, 0, kFollowChunk)));
    if (!bytes.empty()) {
      offset_ += static_cast<off_t>(bytes.size());
      before_offset_ += bytes;
      before_offset_.erase(0, model::sub_saturating(before_offset_.size(), kRememberedBytes));
      take(bytes, handle);
      return true;
    }
  }
  if (!replaced) return false;
  const int next = open_to_follow(path_);
  if (next < 0) {
    warn_(fmt::format("cannot read the new {}: {}", name_, std::strerror(errno)));
    return false;
  }
  if (descriptor_ >= 0) close(descriptor_);
  descriptor_ = next;
  start_again();
  return true;
}

bool Follower::read_pipe(const RecordHandler& handle) {
  pollfd ready{pipe(), POLLIN, 0};
  if (poll(&ready, 1, 0) <= 0) return false;
  std::string bytes(std::size_t{1} << 16, '\0');
  const ssize_t got = ::read(descriptor_, bytes.data(), bytes.size());
  if (got < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  ended_ = got <= 0;
  take(ended_ ? "\n" : std::string_view(bytes.data(), static_cast<std::size_t>(got)), handle);
  return !ended_;
}

void Follower::take(std::string_view bytes, const RecordHandler& handle) {
  const std::size_t whole = bytes.rfind('\n') + 1;
  std::string lines;
  if (whole > 0) lines = std::exchange(line_, {}).append(bytes.substr(0, whole));
  line_ += bytes.substr(whole);
  if (line_.size() > RecordReader::kLongestRecord) {
    throw Failure(
        fmt::format("{}: a line is longer than {} MiB", name_, RecordReader::kLongestRecord >> 20),
        "name a file that a jsonl sink is writing");
  }
  if (lines.empty()) return;

  std::string_view rest = lines;
  const auto source = [&](char* into, std::size_t size) {
    const std::size_t copied = rest.copy(into, size);
    rest.remove_prefix(copied);
    return copied;
  };
  // The reader's line numbers are not the file's, which is read from its middle.
  const auto warn_without_line = [&](std::string_view message) {
    message.remove_prefix(message.find(": ", name_.size()));
    warn_(name_ + std::string(message.substr(0, message.find(", on "))));
  };
  RecordReader reader(name_, source, warn_without_line, lines.size() + 1);
  for (Snapshot record; reader.next(record);) handle(record);
  if (reader.wrapped()) warn_without_line(reader.wrapped()->cause);
}

}  // namespace perfscope::cli
