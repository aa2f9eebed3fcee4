// Templates, virtual calls, overloads, a lambda and a cycle, for names that need demangling.
#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace shapes {
struct Shape {
    virtual ~Shape() = default;
    virtual double area(int depth) const = 0;
};

double total(const std::vector<std::unique_ptr<Shape>> &all, int depth);

struct Square : Shape {
    double side;
    explicit Square(double length) : side(length) {}
    double area(int) const override { return side * side; }
};

struct Group : Shape {
    std::vector<std::unique_ptr<Shape>> parts;
    double area(int depth) const override { return total(parts, depth + 1); }
};

double total(const std::vector<std::unique_ptr<Shape>> &all, int depth) {
    double sum = 0;
    for (const auto &shape : all)
        sum += shape->area(depth);
    return sum;
}
} // namespace shapes

static std::unique_ptr<shapes::Shape> build(int depth) {
    if (depth == 0)
        return std::make_unique<shapes::Square>(2);
    auto group = std::make_unique<shapes::Group>();
    for (int i = 0; i < 3; i++)
        group->parts.push_back(build(depth - 1));
    return group;
}

int main() {
    std::map<std::string, double> areas;
    std::vector<double> sorted;
    for (int depth = 0; depth < 5; depth++)
        sorted.push_back(areas[std::to_string(depth)] = build(depth)->area(0));
    std::sort(sorted.begin(), sorted.end(), [](double a, double b) { return a > b; });
    return sorted[0] > 0 ? 0 : 1;
}
