// A tenth of the cost is in checksum(), which is inlined, as is the library code that it uses. The
// tests raise either constant.
#include <cstdio>
#include <numeric>
#include <vector>

namespace app {

enum { CHECKSUM_LENGTH = 100, CHECKSUM_CALLS = 1000 };

template <typename T> struct Packet {
    std::vector<T> words;

    T checksum(T seed) const {
        for (T i = 0; i < CHECKSUM_LENGTH; i++)
            seed = seed * 31 + words.at((seed + i) % 256);
        return seed;
    }
};

__attribute__((noinline)) unsigned handle(const Packet<unsigned> &packet, unsigned seed) {
    for (unsigned i = 0; i < CHECKSUM_CALLS; i++)
        seed += packet.checksum(seed ^ i);
    for (unsigned i = 0; i < 1100000; i++)
        seed = (seed ^ packet.words[seed % 256]) * 2654435761U + i;
    return seed;
}

} // namespace app

int main(int argc, char **) {
    app::Packet<unsigned> packet{std::vector<unsigned>(256)};
    std::iota(packet.words.begin(), packet.words.end(), 0U);
    std::printf("%d\n", app::handle(packet, static_cast<unsigned>(argc)) == 1);
}
