#include "sdk/symbols/file_version.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <utility>

#include "sdk/base/clock.h"
#include "sdk/base/system.h"

namespace perfscope::symbols {
namespace {

using base::in_ns;
using base::system_call;

constexpr std::uint64_t kPinBytes = 4096;

FileVersion::Id id_of(const struct stat& file) {
  return {file.st_dev, file.st_ino, file.st_size, in_ns(file.st_mtim)};
}

// Through libc, like the opening: libdw uses these descriptors, and ThreadSanitizer follows them.
void close_file(int fd) {
  const base::KeepErrno keep_errno;
  close(fd);
}

// Opening a device may have effects, so the first look is by name.
int open_regular(const std::string& path, struct stat& file) {
  const base::KeepErrno keep_errno;
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return -1;
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return -1;
  if (fstat(fd, &file) == 0) return fd;
  close_file(fd);
  return -1;
}

// Fills `bytes`, or cuts it short, and closes the descriptor.
void read_and_close(int fd, std::uint64_t offset, std::string& bytes) {
  const long got = system_call(SYS_pread64, fd, bytes.data(), bytes.size(), offset);
  close_file(fd);
  bytes.resize(static_cast<std::size_t>(std::max(got, 0L)));
}

// Through a pipe, so that a file that has been cut short gives an error and not SIGBUS.
bool copy_mapped(const char* from, std::string& to) {
  int ends[2];
  if (system_call(SYS_pipe2, ends, O_CLOEXEC | O_NONBLOCK) != 0) return false;
  std::size_t done = 0;
  while (done < to.size()) {
    const long sent = system_call(SYS_write, ends[1], from + done, to.size() - done);
    if (sent <= 0 || system_call(SYS_read, ends[0], &to[done], sent) != sent) break;
    done += static_cast<std::size_t>(sent);
  }
  for (const int end : ends) system_call(SYS_close, end);
  return done == to.size();
}

}  // namespace

FileVersion::FileVersion(std::string path) : path_(std::move(path)) {
  std::string page(kPinBytes, '\0');
  struct stat file {};
  const int fd = open_regular(path_, file);
  if (fd < 0) return;
  struct statfs system {};
  is_layered_ =
      system_call(SYS_fstatfs, fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
  id_ = id_of(file);
  changed_ns_ = in_ns(file.st_ctim);
  read_and_close(fd, 0, page);
  first_page_ = std::move(page);
}

FileVersion FileVersion::of_bytes(std::string bytes) {
  FileVersion file;
  file.id_ = {0, 0, bytes.size(), 0};
  file.first_page_ = std::move(bytes);
  return file;
}

int FileVersion::open_same_inode(bool& is_overwritten) const {
  struct stat file {};
  const int fd = open_regular(path_, file);
  if (fd < 0 || id_of(file) == id_) return fd;
  close_file(fd);
  is_overwritten = file.st_dev == std::get<0>(id_) && file.st_ino == std::get<1>(id_);
  return -1;
}

int FileVersion::open() const {
  bool ignored = false;
  return open_same_inode(ignored);
}

void FileVersion::Unmap::operator()(void* page) const { system_call(SYS_munmap, page, kPinBytes); }

void FileVersion::pin() {
  const int fd = is_pinned() ? -1 : open();
  if (fd < 0) return;
  const long page =
      system_call(SYS_mmap, nullptr, kPinBytes, long{PROT_READ}, long{MAP_SHARED}, long{fd}, 0L);
  close_file(fd);
  if (page > 0) pin_.reset(reinterpret_cast<void*>(page));
}

std::string FileVersion::read_pinned(std::uint64_t offset, std::uint64_t size) const {
  std::string start(first_page_.size(), '\0');
  std::string bytes(size, '\0');
  // With an old size of 0, this maps the same file a second time.
  const std::uint64_t length = std::max(offset + size, kPinBytes);
  const long view = system_call(SYS_mremap, pin_.get(), 0L, length, long{MREMAP_MAYMOVE});
  if (view <= 0) return {};
  const auto* file = reinterpret_cast<const char*>(view);
  // The first page has the headers and the build id, so it shows if the file has been overwritten.
  const bool is_right =
      copy_mapped(file + offset, bytes) && copy_mapped(file, start) && start == first_page_;
  system_call(SYS_munmap, view, length);
  return is_right ? bytes : std::string();
}

std::string FileVersion::read(std::uint64_t offset, std::uint64_t size) const {
  if (offset >= this->size()) return {};
  size = std::min(size, this->size() - offset);
  if (path_.empty()) return first_page_.substr(offset, size);
  std::string bytes(size, '\0');
  bool is_overwritten = false;
  if (const int fd = open_same_inode(is_overwritten); fd >= 0) {
    read_and_close(fd, offset, bytes);
    return bytes;
  }
  return is_pinned() && !is_overwritten ? read_pinned(offset, size) : std::string();
}

}  // namespace perfscope::symbols
