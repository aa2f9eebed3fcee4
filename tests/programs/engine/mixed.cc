// Templates, virtual calls, lambdas and exceptions, to compare with Callgrind.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <vector>

struct Node {
    virtual ~Node() = default;
    virtual long value() const = 0;
};

struct Number : Node {
    long number;
    explicit Number(long n) : number(n) {}
    long value() const override {
        if (number < 0)
            throw number;
        return number;
    }
};

struct Sum : Node {
    std::unique_ptr<Node> left, right;
    long value() const override { return left->value() + right->value(); }
};

static std::unique_ptr<Node> grow(int depth, long seed) {
    if (depth == 0)
        return std::make_unique<Number>(seed);
    auto sum = std::make_unique<Sum>();
    sum->left = grow(depth - 1, seed + 1);
    sum->right = grow(depth - 1, seed - 1);
    return sum;
}

int main() {
    std::map<long, long> seen;
    std::vector<long> values;
    std::function<void(long)> keep = [&](long value) { values.push_back(value * 7919 % 101); };
    for (long seed = 0; seed < 40; seed++) {
        try {
            keep(grow(4, seed)->value());
        } catch (long negative) {
            seen[negative]++;
        }
    }
    std::sort(values.begin(), values.end(), [](long a, long b) { return a > b; });
    std::printf("%zu %ld\n", seen.size(), values[3]);
}
