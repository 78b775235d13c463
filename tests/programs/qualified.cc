// The label `mark` lies in inlined calls, some of which the compiler gives no linkage name.
#define INLINE inline __attribute__((always_inline))

static volatile int sink;

namespace shop {
template <typename Coin> struct Till {
    INLINE void add(Coin coin) {
        sink = coin;
        __asm__ volatile(".globl mark\nmark: nop");
    }
};

namespace {
struct Clerk {
    INLINE void serve(int price) {
        Till<int>().add(price);
        sink++;
    }
};
} // namespace

__attribute__((noinline)) void open(int price) {
    auto sell = [](int paid) __attribute__((noinline)) {
        Clerk().serve(paid);
        sink++;
    };
    sell(price);
    sink++;
}
} // namespace shop

int main(int count, char **) {
    shop::open(count);
}
