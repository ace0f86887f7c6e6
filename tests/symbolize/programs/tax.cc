#include "shop.h"

namespace shop {

void Refuse() { __builtin_abort(); }

int Tax(const Basket<int>& basket) {
  int tax = 0;
  basket.Each([&tax](int item) __attribute__((always_inline)) {
    if (item == 99) Refuse();
    tax += Basket<int>::Scale::Weigh(item) / 5;
  });
  return tax;
}

}  // namespace shop
