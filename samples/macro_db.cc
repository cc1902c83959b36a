// Loads every #define under a folder into SQLite, one in-memory database to a thread, and then
// looks each macro up again. docs/tutorial.md finds its bottleneck, which --prepare-once removes.
//
// Usage: macro_db FOLDER [--prepare-once]
#include <perfscope/perfscope.h>
#include <sqlite3.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

namespace fs = std::filesystem;

constexpr std::size_t kThreads = 2;
bool prepare_once = false;

struct Macro {
  std::string name;
  std::string value;
};

class Database {
 public:
  Database() {
    check(sqlite3_open(":memory:", &db_));
    check(sqlite3_exec(
        db_,
        "CREATE TABLE macro(name TEXT, value TEXT); CREATE INDEX by_name ON macro(name); BEGIN",
        nullptr, nullptr, nullptr));
  }
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database() {
    sqlite3_finalize(insert_);
    sqlite3_finalize(select_);
    sqlite3_close(db_);
  }

  void insert(const Macro& macro) { run(insert_, "INSERT INTO macro VALUES(?1, ?2)", macro); }

  // Whether another macro has this one's name and a different value.
  bool has_conflict(const Macro& macro) {
    return run(select_, "SELECT 1 FROM macro WHERE name = ?1 AND value <> ?2 LIMIT 1", macro);
  }

 private:
  // Whether the statement gave a row.
  bool run(sqlite3_stmt*& statement, const char* sql, const Macro& macro) {
    if (statement == nullptr) check(sqlite3_prepare_v2(db_, sql, -1, &statement, nullptr));
    check(sqlite3_bind_text(statement, 1, macro.name.c_str(), -1, SQLITE_STATIC));
    check(sqlite3_bind_text(statement, 2, macro.value.c_str(), -1, SQLITE_STATIC));
    const bool has_row = sqlite3_step(statement) == SQLITE_ROW;
    check(prepare_once ? sqlite3_reset(statement)
                       : sqlite3_finalize(std::exchange(statement, nullptr)));
    return has_row;
  }

  void check(int result) const {
    if (result == SQLITE_OK) return;
    std::fprintf(stderr, "macro_db: %s\n", sqlite3_errmsg(db_));
    std::exit(1);
  }

  sqlite3* db_ = nullptr;
  sqlite3_stmt* insert_ = nullptr;
  sqlite3_stmt* select_ = nullptr;
};

void scan(const fs::path& path, std::vector<Macro>& macros) {
  PERF_SCOPE("scan");
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    constexpr std::string_view kDefine = "#define ";
    if (line.compare(0, kDefine.size(), kDefine) != 0) continue;
    const std::size_t end = std::min(line.find_first_of(" \t(", kDefine.size()), line.size());
    macros.push_back({line.substr(kDefine.size(), end - kDefine.size()), line.substr(end)});
  }
}

// Takes every kThreads-th file. Gives the number of definitions that conflict with another.
std::size_t work(const std::vector<fs::path>& files, std::size_t first) {
  std::vector<Macro> macros;
  for (std::size_t i = first; i < files.size(); i += kThreads) scan(files[i], macros);
  Database database;
  for (const Macro& macro : macros) {
    PERF_SCOPE("insert");
    database.insert(macro);
  }
  std::size_t conflicts = 0;
  for (const Macro& macro : macros) {
    PERF_SCOPE("query");
    conflicts += database.has_conflict(macro) ? 1U : 0U;
  }
  return conflicts;
}

}  // namespace

int main(int argc, char** argv) try {
  prepare_once = argc == 3 && std::string_view(argv[2]) == "--prepare-once";
  if (argc != (prepare_once ? 3 : 2)) {
    std::fprintf(stderr, "usage: macro_db FOLDER [--prepare-once]\n");
    return 2;
  }
  PERF_SCOPE("main");
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(argv[1])) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  std::atomic<std::size_t> conflicts{0};
  std::vector<std::thread> threads;
  for (std::size_t first = 0; first < kThreads; ++first) {
    threads.emplace_back(perfscope::propagate([&, first] { conflicts += work(files, first); }));
  }
  for (std::thread& thread : threads) thread.join();
  std::printf("%zu files, %zu conflicting definitions\n", files.size(), conflicts.load());
  return 0;
} catch (const fs::filesystem_error& error) {
  std::fprintf(stderr, "macro_db: %s; give a folder that you can read\n", error.what());
  return 2;
}
