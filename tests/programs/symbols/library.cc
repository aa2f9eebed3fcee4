// Enough of the standard library for thousands of inlined calls and shared line rows.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

int main() {
    std::map<std::string, int> sums;
    std::vector<int> values;
    for (int i = 0; i < 100; i++) {
        sums[std::to_string(i * 7 % 13)] += i;
        values.push_back(i * 31 % 17);
    }
    std::sort(values.begin(), values.end(), [](int a, int b) { return a % 5 > b % 5; });
    std::printf("%zu %d\n", sums.size(), values[0]);
}
