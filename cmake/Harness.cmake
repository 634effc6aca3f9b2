# The harness, which the tools and the tests share. A program links it beside either form of the library.

find_package(PkgConfig REQUIRED)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/harness/*.c)
add_library(tilegym_harness STATIC ${sources})
target_link_libraries(tilegym_harness PUBLIC tilegym_internal PkgConfig::CJSON ${cuda_runtime} m dl rt pthread)
tilegym_add_table(tilegym_harness SYMBOL tgh_benchmark_table NAME benchmarks DIRECTORY tests/benchmark
                  MATCH "^bench_[^/]*\\.c$")
