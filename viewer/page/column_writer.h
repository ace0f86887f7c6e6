// The encoding of all that the page is sent; web/src/data/columns.ts reads it.
//
// A message is a run of named columns. Each is its length (4 bytes, little-endian), the width of an
// element (1 byte), its name's length (1 byte), the name, and the elements. Name and elements are
// each padded to a multiple of 8 bytes, so the page uses them in place. Widths 1, 2 and 4 are
// signed integers, and 8 is a double.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace unspool {

class ColumnWriter {
 public:
  // In the narrowest width that holds them all.
  void Numbers(std::string_view name, std::span<const int64_t> numbers);
  void Number(std::string_view name, int64_t number) { Numbers(name, {&number, 1}); }
  // Their lengths under `name`, and their bytes under `name.bytes`.
  void Strings(std::string_view name, const std::vector<std::string_view>& strings);

  // A column of `field(row)` for each row.
  template <typename Rows, typename Field>
  void Numbers(std::string_view name, const Rows& rows, Field field) {
    scratch_.clear();
    for (const auto& row : rows) scratch_.push_back(field(row));
    Numbers(name, scratch_);
  }
  template <typename Rows, typename Field>
  void Strings(std::string_view name, const Rows& rows, Field field) {
    std::vector<std::string_view> strings;
    strings.reserve(rows.size());
    for (const auto& row : rows) strings.emplace_back(field(row));
    Strings(name, strings);
  }
  template <typename Rows>
  void Texts(std::string_view name, const Rows& rows) {
    Strings(name, {rows.begin(), rows.end()});
  }

  std::string Finish() && { return std::move(bytes_); }

 private:
  template <typename Element>
  void Append(std::string_view name, std::span<const int64_t> numbers);
  // Returns where the elements go.
  char* StartColumn(std::string_view name, size_t length, size_t width);

  std::string bytes_;
  std::vector<int64_t> scratch_;
};

}  // namespace unspool
