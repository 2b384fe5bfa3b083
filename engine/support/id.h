#pragma once

#include <compare>
#include <cstddef>
#include <vector>

namespace fusestep {

/// An index into one table. The tag keeps ids of different tables apart.
template <typename Tag>
struct Id {
  int index = -1;

  [[nodiscard]] bool valid() const { return index >= 0; }
  friend auto operator<=>(Id, Id) = default;
};

/// A vector that is indexed by one kind of id.
template <typename Key, typename Value>
class IdVector {
 public:
  IdVector() = default;
  explicit IdVector(int count, const Value& value = {}) : values_(static_cast<size_t>(count), value) {}

  Key add(Value value) {
    values_.push_back(std::move(value));
    return Key{size() - 1};
  }
  void reserve(int count) { values_.reserve(static_cast<size_t>(count)); }
  void resize(int count) { values_.resize(static_cast<size_t>(count)); }

  decltype(auto) operator[](Key key) { return values_.at(static_cast<size_t>(key.index)); }
  decltype(auto) operator[](Key key) const { return values_.at(static_cast<size_t>(key.index)); }
  [[nodiscard]] int size() const { return static_cast<int>(values_.size()); }

  [[nodiscard]] std::vector<Key> ids() const {
    std::vector<Key> keys(values_.size());
    for (int index = 0; index < size(); ++index) keys[static_cast<size_t>(index)] = Key{index};
    return keys;
  }

  [[nodiscard]] auto begin() { return values_.begin(); }
  [[nodiscard]] auto end() { return values_.end(); }
  [[nodiscard]] auto begin() const { return values_.begin(); }
  [[nodiscard]] auto end() const { return values_.end(); }

 private:
  std::vector<Value> values_;
};

}  // namespace fusestep
