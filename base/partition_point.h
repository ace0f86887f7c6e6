#pragma once

#include <cstddef>

namespace unspool {

// The first index below `size` for which `is_before` is false, or `size`. Unlike the standard
// algorithm it needs no iterators, and is safe on a damaged table that is not in order.
template <typename Predicate>
size_t PartitionPoint(size_t size, Predicate is_before) {
  size_t low = 0;
  while (low < size) {
    const size_t middle = low + (size - low) / 2;
    if (is_before(middle)) {
      low = middle + 1;
    } else {
      size = middle;
    }
  }
  return low;
}

}  // namespace unspool
