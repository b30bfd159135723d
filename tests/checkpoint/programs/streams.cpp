// Streams, containers, exceptions and std::filesystem.
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <random>
#include <thread>

struct Unwinding {
    ~Unwinding() { std::this_thread::sleep_for(std::chrono::milliseconds(10)); }
};

int main() {
    namespace fs = std::filesystem;
    std::ifstream table("data/table");
    fs::create_directories("results/deep");
    std::ofstream results(fs::absolute("results/deep/values"));
    const fs::path journal = fs::canonical("journal");
    std::map<std::string, double> totals;
    std::mt19937 random(1);
    std::normal_distribution<double> normal;
    for (std::string word; std::cin >> word;) {
        long number;
        table >> number;
        for (int turn = 0; turn < 15000; turn++)
            totals["noise"] += normal(random);
        try {
            Unwinding slowly;
            throw std::runtime_error(word);
        } catch (const std::exception &error) {
            results << (totals[error.what()] += number * normal(random)) << '\n';
        }
        std::ofstream(journal, std::ios::app) << word << '\n';
        std::cout << word << ' ' << fs::file_size(journal) << std::endl;
    }
    fs::copy_file("counter", "results/copy");
    std::cout << totals.size() << ' ' << fs::remove_all("old") << '\n';
}
