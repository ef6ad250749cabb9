// A program that instantiates much of the standard library, for the sake of its debug information.
#include <algorithm>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <regex>
#include <sstream>
#include <unordered_map>
#include <vector>

namespace
{
struct Item {
    std::string name;
    double price;
};

class Catalogue
{
  public:
    void add(const std::string &line)
    {
        static const std::regex form("([a-z]+) +([0-9.]+)");
        std::smatch parts;
        if (!std::regex_match(line, parts, form))
            throw std::runtime_error("malformed: " + line);
        items[parts[1]] = std::make_shared<Item>(Item{parts[1], std::stod(parts[2])});
    }

    std::vector<Item> select(const std::function<bool(const Item &)> &wanted) const
    {
        std::vector<Item> found;
        for (const auto &entry : items)
            if (wanted(*entry.second))
                found.push_back(*entry.second);
        std::stable_sort(found.begin(), found.end(),
                         [](const Item &a, const Item &b) { return a.price < b.price; });
        return found;
    }

  private:
    std::unordered_map<std::string, std::shared_ptr<Item>> items;
};
} // namespace

int main(int count, char **)
{
    Catalogue catalogue;
    for (std::string line; std::getline(std::cin, line);)
        catalogue.add(line);
    std::map<char, std::ostringstream> pages;
    for (const Item &item : catalogue.select([=](const Item &it) { return it.price > count; }))
        pages[item.name[0]] << item.name << ' ' << item.price << '\n';
    for (const auto &page : pages)
        std::cout << page.second.str();
}
