#include "burn.h"
#include <functional>

namespace shop {
template <typename T> struct Till {
    FRAME void spin(T ms) const {
        BURN(ms);
    }
};
} // namespace shop

int main() {
    std::function<void(int)> task = [](int ms) { shop::Till<int>().spin(ms); };
    task(MS);
}
