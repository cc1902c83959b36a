// Counts the words of every file under a folder, on all cores, and lets perfscope say where the
// time went. Usage: indexer FOLDER
#include <oneapi/tbb/enumerable_thread_specific.h>
#include <oneapi/tbb/parallel_for.h>
#include <perfscope/perfscope.h>
#include <perfscope/tbb.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace {

namespace fs = std::filesystem;
using Index = std::unordered_map<std::string, std::size_t>;

constexpr std::uintmax_t kLargestFile = 64 << 20;

std::vector<fs::path> find_files(const fs::path& folder, std::error_code& error) {
  PERF_SCOPE("find");
  std::vector<fs::path> files;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied,
                                         error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    std::error_code unreadable;
    if (entry->is_regular_file(unreadable)) files.push_back(entry->path());
  }
  PERF_ITEMS(files.size());
  return files;
}

bool read_file(const fs::path& path, std::string& text) {
  PERF_SCOPE("read");
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  std::ifstream file(path, std::ios::binary);
  if (error || !file || size > kLargestFile) return false;
  text.resize(size);
  file.read(text.data(), static_cast<std::streamsize>(size));
  text.resize(static_cast<std::size_t>(file.gcount()));
  PERF_BYTES(text.size());
  return true;
}

std::vector<std::string_view> tokenize(std::string_view text) {
  PERF_SCOPE("tokenize");
  PERF_BYTES(text.size());
  const auto in_word = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  };
  std::vector<std::string_view> words;
  for (const char *at = text.data(), *end = at + text.size(); at != end;) {
    const char* word = std::find_if(at, end, in_word);
    at = std::find_if_not(word, end, in_word);
    if (at != word) words.emplace_back(word, at - word);
  }
  return words;
}

void add_words(const std::vector<std::string_view>& words, Index& index) {
  PERF_SCOPE("index");
  PERF_ITEMS(words.size());
  std::string key;
  for (const std::string_view word : words) ++index[key.assign(word)];
}

Index build_index(const std::vector<fs::path>& files, std::atomic<std::size_t>& skipped) {
  tbb::enumerable_thread_specific<Index> parts;
  {
    PERF_SCOPE("files");
    const auto index_files = [&](const tbb::blocked_range<std::size_t>& range) {
      for (std::size_t i = range.begin(); i != range.end(); ++i) {
        if (std::string text; read_file(files[i], text)) {
          add_words(tokenize(text), parts.local());
        } else {
          ++skipped;
        }
      }
    };
    tbb::parallel_for(tbb::blocked_range<std::size_t>(0, files.size()),
                      perfscope::propagate(index_files));
  }
  PERF_SCOPE("merge");
  Index all;
  for (Index& part : parts) {
    PERF_ITEMS(part.size());
    all.merge(part);  // Leaves the words that both have.
    for (const auto& [word, count] : part) all[word] += count;
  }
  return all;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: indexer FOLDER\n");
    return 2;
  }
  const perfscope::TbbObserver observer("worker");
  PERF_SCOPE("indexer");
  std::error_code error;
  const std::vector<fs::path> files = find_files(argv[1], error);
  if (error) {
    std::fprintf(stderr, "indexer: %s: %s; give a folder that you can read\n", argv[1],
                 error.message().c_str());
    return 2;
  }
  std::atomic<std::size_t> skipped{0};
  const Index index = build_index(files, skipped);
  std::size_t words = 0;
  for (const auto& [word, count] : index) words += count;
  std::printf("%zu files, %zu words, %zu distinct\n", files.size() - skipped, words, index.size());
  if (skipped != 0) std::printf("%zu files were unreadable or over 64 MiB\n", skipped.load());
  std::fflush(stdout);
  return 0;
}
