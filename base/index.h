#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace unspool {

// A row number in one kind of table. The default refers to no row.
template <typename Tag>
class Index {
 public:
  constexpr Index() = default;
  constexpr explicit Index(size_t value) : value_(static_cast<uint32_t>(value)) {}

  constexpr uint32_t value() const { return value_; }
  constexpr bool valid() const { return value_ != UINT32_MAX; }

  bool operator==(const Index&) const = default;
  std::strong_ordering operator<=>(const Index& other) const { return value_ <=> other.value_; }

  template <typename H>
  friend H AbslHashValue(H state, Index index) {
    return H::combine(std::move(state), index.value_);
  }

 private:
  uint32_t value_ = UINT32_MAX;
};

// The indices from zero up to a table's size, for a range-based `for`.
template <typename Id>
class IndexRange {
 public:
  struct Iterator {
    Id operator*() const { return Id(position); }
    void operator++() { ++position; }
    bool operator==(const Iterator&) const = default;
    size_t position;
  };

  explicit IndexRange(size_t size) : size_(size) {}
  Iterator begin() const { return {0}; }
  Iterator end() const { return {size_}; }

 private:
  size_t size_;
};

// A vector that only its own kind of index can address.
template <typename Id, typename Row>
class Table {
 public:
  Table() = default;
  explicit Table(size_t size, const Row& fill = Row()) : rows_(size, fill) {}

  Id Add(Row row) {
    rows_.push_back(std::move(row));
    return Id(rows_.size() - 1);
  }

  decltype(auto) operator[](Id id) { return rows_[id.value()]; }
  decltype(auto) operator[](Id id) const { return rows_[id.value()]; }
  bool Contains(Id id) const { return id.value() < rows_.size(); }
  IndexRange<Id> ids() const { return IndexRange<Id>(rows_.size()); }

  size_t size() const { return rows_.size(); }
  bool empty() const { return rows_.empty(); }
  void reserve(size_t size) { rows_.reserve(size); }
  void resize(size_t size, const Row& fill = Row()) { rows_.resize(size, fill); }
  auto begin() { return rows_.begin(); }
  auto end() { return rows_.end(); }
  auto begin() const { return rows_.begin(); }
  auto end() const { return rows_.end(); }

 private:
  std::vector<Row> rows_;
};

}  // namespace unspool
