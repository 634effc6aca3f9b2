#include <array>
#include <cstdio>
#include <tilegym/tilegym.h>

int main() {
    std::array<float, 2> values{1, 2}, sums{};
    const int64_t length = values.size();
    tg_tensor x = tg_view(values.data(), TG_F32, TG_HOST, 1, &length);
    tg_tensor y = tg_view(sums.data(), TG_F32, TG_HOST, 1, &length);
    tg_call call{.in = {&x, &x}, .out = {&y}, .backend = "cpu"};
    if (tg_dispatch("add", &call) != TG_OK) {
        std::fprintf(stderr, "%s\n", tg_last_error());
        return 1;
    }
    std::printf("sums %g %g\n", sums[0], sums[1]);
}
