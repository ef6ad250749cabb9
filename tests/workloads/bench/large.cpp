// A large C++ program with full DWARF: compiled once for each -DUNIT=N, and once without for main.
// `large ROUNDS` runs every unit's work in turn and prints the seconds that it took.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <deque>
#include <map>
#include <regex>
#include <sstream>
#include <unordered_map>
#include <utility>
#include <vector>

using Job = size_t (*)();
std::vector<Job> &jobs();

#ifdef UNIT
template <int Unit, int Kind> struct Record {
    std::string name;
    int weight;
    bool operator<(const Record &other) const
    {
        return std::tie(weight, name) < std::tie(other.weight, other.name);
    }
};

template <int Unit, int Kind> size_t work()
{
    using Item = Record<Unit, Kind>;
    static const std::regex pattern("item[0-9]*" + std::to_string(Kind));
    std::deque<Item> items;
    for (int i = 0; i < 200; i++) {
        std::ostringstream name;
        name << "item" << i * 7919 % 211;
        items.push_back({name.str(), i % 13});
    }
    std::stable_sort(items.begin(), items.end());
    std::map<Item, size_t> ranks;
    std::unordered_map<std::string, std::vector<Item>> groups;
    for (const Item &item : items) {
        ranks[item] += std::regex_match(item.name, pattern);
        groups[item.name].push_back(item);
    }
    return ranks.size() + groups.size();
}

template <int... Kinds> static bool enlist(std::integer_sequence<int, Kinds...>)
{
    (jobs().push_back(work<UNIT, Kinds>), ...);
    return true;
}

static const bool enlisted = enlist(std::make_integer_sequence<int, 6>());
#else
std::vector<Job> &jobs()
{
    static std::vector<Job> all;
    return all;
}

int main(int argc, char **argv)
{
    auto began = std::chrono::steady_clock::now();
    size_t total = 0;
    for (int round = argc > 1 ? atoi(argv[1]) : 1; round; round--)
        for (Job job : jobs())
            total += job();
    printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
    return !total;
}
#endif
