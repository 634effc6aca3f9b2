# tilegym_bench. The cases, tests/benchmark/bench_*.c, are part of the harness: see cmake/Harness.cmake.

find_package(OpenMP COMPONENTS C)

# `tilegym precompile` links the ceilings too, to compile their kernels.
add_library(tilegym_ceilings STATIC)
target_include_directories(tilegym_ceilings PUBLIC .)
target_link_libraries(tilegym_ceilings PUBLIC tilegym_internal)
tilegym_add_table(tilegym_ceilings SYMBOL ceilings_table NAME ceilings DIRECTORY ceilings)
target_link_libraries(tilegym_cli PRIVATE tilegym_ceilings)
# The host's ceiling is the hardware's, whatever the build type.
set_source_files_properties(ceilings/ceilings_host.c PROPERTIES COMPILE_OPTIONS
                            "-O2;-ffp-contract=fast;-fno-sanitize=all")

if(OpenMP_C_FOUND AND NOT TILEGYM_SANITIZE MATCHES thread)
  set(openmp_option $<$<COMPILE_LANGUAGE:C>:${OpenMP_C_FLAGS}>)
  target_link_libraries(tilegym_ceilings PUBLIC ${OpenMP_C_FLAGS}) # By its flag, so that -static holds for it too.
else()
  set(openmp_option -Wno-unknown-pragmas)
endif()
target_compile_options(tilegym_ceilings PRIVATE ${openmp_option})

if(CMAKE_CROSSCOMPILING) # Google Benchmark is not looked for on behalf of another system.
  return()
endif()
find_package(benchmark REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS runner/*.c runner/*.cc)
add_executable(tilegym_bench ${sources})
add_dependencies(tilegym_bench tilegym_commit)
target_include_directories(tilegym_bench PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(tilegym_bench PRIVATE tilegym_ceilings tilegym_harness tilegym benchmark::benchmark)
target_compile_options(tilegym_bench PRIVATE ${openmp_option})
