// Everyday C++: inlined templates, virtual calls, strings and the allocator.
#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#ifndef ROUNDS
#define ROUNDS 60
#endif

struct Shape {
    virtual ~Shape() = default;
    virtual double area() const = 0;
};
struct Square : Shape {
    double side;
    explicit Square(double s) : side(s) {}
    double area() const override { return side * side; }
};
struct Disc : Shape {
    double radius;
    explicit Disc(double r) : radius(r) {}
    double area() const override { return 3.14159 * radius * radius; }
};

int main() {
    unsigned state = 1;
    auto next = [&] { return (state = state * 1664525u + 1013904223u) >> 8; };
    double sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        std::map<std::string, int> ordered;
        std::unordered_map<unsigned, int> hashed;
        std::vector<std::unique_ptr<Shape>> shapes;
        for (int i = 0; i < 20000; i++) {
            ordered["key" + std::to_string(next() % 5000)]++;
            hashed[next() % 10000]++;
            if (next() & 1)
                shapes.push_back(std::make_unique<Square>(next() % 100));
            else
                shapes.push_back(std::make_unique<Disc>(next() % 100));
        }
        std::sort(shapes.begin(), shapes.end(),
                  [](auto &a, auto &b) { return a->area() < b->area(); });
        sum += shapes[100]->area() + ordered.size() + hashed.size();
    }
    std::printf("%.1f\n", sum);
}
