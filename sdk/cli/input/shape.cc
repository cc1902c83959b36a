#include "sdk/cli/input/shape.h"

#include "sdk/model/fields.h"

namespace perfscope::cli {
namespace {

template <typename T>
const Shape* shape_of();

template <typename T>
Shape make_shape(const T* /*type*/) {
  Shape shape;
  if constexpr (model::kEntryCount<T> != 0) {
    model::for_each_entry<T>([&](const auto& entry) {
      using Entry = std::decay_t<decltype(entry)>;
      if constexpr (model::kIsDerived<Entry>) {
        shape.members.emplace_back(entry.key, shape_of<double>());
      } else if constexpr (Entry::kSpelling == model::Spelling::kTotals) {
        shape.members.emplace_back(entry.key, shape_of<ByName<Total>>());
      } else {
        using Member = std::decay_t<decltype(std::declval<T>().*entry.member)>;
        shape.members.emplace_back(entry.key, shape_of<Member>());
      }
    });
  }
  return shape;
}

template <typename T>
Shape make_shape(const std::optional<T>* /*type*/) {
  return *shape_of<T>();
}

template <typename T>
Shape make_shape(const std::vector<T>* /*type*/) {
  return *shape_of<T>();
}

template <typename T>
Shape make_shape(const ByName<T>* /*type*/) {
  return {{}, shape_of<T>()};
}

template <typename T>
const Shape* shape_of() {
  static const Shape shape = make_shape(static_cast<const T*>(nullptr));
  return &shape;
}

}  // namespace

const Shape* Shape::find(std::string_view key) const {
  for (const auto& [name, shape] : members) {
    if (name == key) return shape;
  }
  return any_member;
}

const Shape& record_shape() { return *shape_of<Snapshot>(); }

}  // namespace perfscope::cli
