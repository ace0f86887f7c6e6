// With shop.cc and tax.cc, the shapes that naming must get right, in little code.
#define INLINE __attribute__((always_inline)) inline
#define KEEP __attribute__((noinline))

extern volatile int sink;

namespace shop {

template <typename T>
struct Basket {
  struct Scale;

  template <typename Visit>
  INLINE void Each(Visit visit) const {
    for (int i = 0; i < count; ++i) visit(items[i]);
  }

  T items[8];
  int count;
};

template <typename T>
struct Basket<T>::Scale {
  static INLINE T Weigh(T item) {
    sink = sink + 1;
    return item * sink;
  }
};

int Tax(const Basket<int>& basket);
[[noreturn]] __attribute__((cold)) void Refuse();

}  // namespace shop
