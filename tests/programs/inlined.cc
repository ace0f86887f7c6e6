#include "spin.h"
namespace shop {
KEEP void hot() { SPIN(ROUNDS); }
struct Cart {
  __attribute__((always_inline)) inline void price() {
    hot();
    NO_TAIL_CALL();
  }
  __attribute__((always_inline)) inline void total() {
    price();
    NO_TAIL_CALL();
  }
};
KEEP void checkout() { Cart().total(); }
}  // namespace shop
int main() {
  shop::checkout();
  return 0;
}
