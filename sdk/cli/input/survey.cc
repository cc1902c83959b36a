#include "sdk/cli/input/survey.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "sdk/cli/input/shape.h"

namespace perfscope::cli {
namespace {

constexpr std::size_t kShortestCut = 256;

// How much of the inside of an unfinished JSON string can go, without splitting an escape.
std::size_t whole_characters(std::string_view inside) {
  std::size_t size = 0;
  while (size + kLongestToken < inside.size()) {
    if (inside[size] != '\\') {
      ++size;
    } else if (inside[size + 1] != 'u') {
      size += 2;
    } else {
      const bool starts_pair =
          (inside[size + 2] | ' ') == 'd' &&
          std::string_view("89ab").find(static_cast<char>(inside[size + 3] | ' ')) !=
              std::string_view::npos;
      size += starts_pair ? 12 : 6;
    }
  }
  return size;
}

// One step of a path for jq, which is safe to paste into a shell between single quotes.
std::string jq_step(std::string_view key) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const auto is_safe = [&](unsigned char c) {
    return is_plain(c) || c == '@' || c == '.' || c == '-';
  };
  if (key.empty() || key.size() > 40 || !std::all_of(key.begin(), key.end(), is_safe)) {
    return ".FIELD";
  }
  const bool bare = std::all_of(key.begin(), key.end(), is_plain) && std::isdigit(key[0]) == 0;
  return bare ? "." + std::string(key) : ".\"" + std::string(key) + '"';
}

class Surveyor {
 public:
  explicit Surveyor(std::string_view text) : text_(text), json_(text) {}

  Survey run() && {
    pass_value(&record_shape());
    survey_.fault = json_.fault();
    survey_.size = json_.position();
    if (is_skipping()) cut_unfinished_member();
    return std::move(survey_);
  }

 private:
  using Kind = JsonReader::Kind;
  enum class Token { kOpening, kKey, kValue };  // A key has its colon.

  // An object or array that is open.
  struct Level {
    bool is_object;
    std::string key = {};  // The latest.
  };

  bool is_skipping() const { return skip_depth_ != 0; }

  // `shape` is null inside an unknown member. A fault leaves everything as it was just before.
  void pass_value(const Shape* shape) {
    const Kind kind = json_.peek();
    if (kind == Kind::kObject || kind == Kind::kArray) {
      levels_.push_back({kind == Kind::kObject});
      passed(Token::kOpening, json_.position() + 1);
      if (kind == Kind::kObject) {
        json_.read_object([&](std::string_view key) { pass_member(shape, key); });
      } else {
        json_.read_array([&] { pass_value(shape); });
      }
      if (!json_.fault()) levels_.pop_back();
    } else if (kind == Kind::kString) {
      look_for_record(json_.read_string());
    } else {
      json_.skip_value();
    }
    // At the end of the text, more digits may be to come.
    if (json_.fault() || (kind == Kind::kNumber && json_.position() == text_.size())) return;
    if (is_skipping() && levels_.size() == skip_depth_) {
      skip_depth_ = 0;
      cut(skip_start_, json_.position(), "\"\"");
    }
    passed(Token::kValue, json_.position());
  }

  void pass_member(const Shape* object, std::string_view key) {
    levels_.back().key = key;
    passed(Token::kKey, json_.position());
    const Shape* shape = object != nullptr ? object->find(key) : nullptr;
    if (shape == nullptr && !is_skipping()) {
      skip_depth_ = levels_.size();
      skip_start_ = json_.position();
    }
    const bool is_format = levels_.size() == 1 && key == "format";
    if (is_format && !std::exchange(has_format_, true) && json_.peek() == Kind::kString) {
      survey_.format = json_.read_string();
    } else {
      pass_value(shape);
    }
  }

  void passed(Token token, std::size_t end) {
    last_token_ = token;
    last_token_end_ = end;
  }

  // What has been parsed of the member becomes the least text that leaves the parser in this state.
  void cut_unfinished_member() {
    std::string least;
    for (std::size_t i = skip_depth_; i < levels_.size(); ++i) {
      least += levels_[i].is_object ? "{" : "[";
      const bool is_empty = i + 1 == levels_.size() && last_token_ == Token::kOpening;
      if (levels_[i].is_object && !is_empty) least += "\"\":";
    }
    if (last_token_ == Token::kValue) least += "\"\"";
    cut(skip_start_, last_token_end_, std::move(least));
    if (!survey_.fault || !survey_.fault->open_string) return;
    const std::size_t start = *survey_.fault->open_string;
    cut(start, start + whole_characters(text_.substr(start, survey_.size - start)), "");
  }

  // A line that was cut short can swallow the next line's record, which must be found again.
  void cut(std::size_t start, std::size_t end, std::string replacement) {
    if (end - start < kShortestCut + replacement.size()) return;
    if (text_.substr(start, end - start).find(kRecordMark) != text_.npos) return;
    survey_.cuts.push_back({start, end - start, std::move(replacement)});
  }

  // A log shipper puts each line into a field of its own JSON, as a string or as an object.
  void look_for_record(std::string_view value) {
    if (!survey_.wrapper.empty()) return;
    const bool is_format = levels_.size() > 1 && levels_.back().key == "format" &&
                           value.rfind(kRecordMark.substr(1), 0) == 0;
    const bool is_line =
        value.find(kRecordMark) != value.npos && value.find("\"format\"") != value.npos;
    if (!is_format && !is_line) return;
    for (std::size_t i = 0; i < levels_.size() - (is_format ? 1 : 0); ++i) {
      survey_.wrapper += levels_[i].is_object ? jq_step(levels_[i].key) : "[]";
    }
  }

  std::string_view text_;
  JsonReader json_;
  Survey survey_;
  bool has_format_ = false;
  std::vector<Level> levels_;
  std::size_t skip_depth_ = 0;  // Of the object whose unknown member is being skipped, from 1.
  std::size_t skip_start_ = 0;  // Just after that member's colon.
  Token last_token_ = Token::kKey;
  std::size_t last_token_end_ = 0;
};

}  // namespace

Survey survey_json(std::string_view text) { return Surveyor(text).run(); }

}  // namespace perfscope::cli
