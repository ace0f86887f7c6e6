#include "shop.h"

volatile int sink;

namespace shop {
namespace {

struct Till {
  struct Drawer;
};

struct Till::Drawer {
  static INLINE void Open(int amount) { sink = amount * sink; }
};

}  // namespace

static INLINE void Stamp(int amount) {
  if (amount == 77) {
    sink = 5;
    Refuse();
  }
  Till::Drawer::Open(amount);
}

KEEP int Checkout(const Basket<int>& basket) {
  int total = 0;
  basket.Each([&total](int item) __attribute__((always_inline)) {
    total += Basket<int>::Scale::Weigh(item);
    Stamp(total);
  });
  return total + Tax(basket);
}

void (*volatile stamp_later)(int) = Stamp;

}  // namespace shop

int main(int count, char**) { return shop::Checkout({{1, 2, 3}, count}); }
