# tilegym_bench. The bench_*.c files beside this one are part of the harness: see cmake/Harness.cmake.

find_package(benchmark REQUIRED)
find_package(OpenMP COMPONENTS C)

file(GLOB sources CONFIGURE_DEPENDS runner/*.c runner/*.cc)
add_executable(tilegym_bench ${sources})
add_dependencies(tilegym_bench tilegym_commit)
target_include_directories(tilegym_bench PRIVATE . ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(tilegym_bench PRIVATE tilegym_harness tilegym benchmark::benchmark)
if(OpenMP_C_FOUND AND NOT TILEGYM_SANITIZE MATCHES thread)
  target_compile_options(tilegym_bench PRIVATE $<$<COMPILE_LANGUAGE:C>:${OpenMP_C_FLAGS}>)
  target_link_libraries(tilegym_bench PRIVATE ${OpenMP_C_LIBRARIES})
else()
  target_compile_options(tilegym_bench PRIVATE -Wno-unknown-pragmas)
endif()

tilegym_add_table(tilegym_bench SYMBOL ceilings_table NAME ceilings DIRECTORY ceilings)
# The host's ceiling is the hardware's, whatever the build type.
set_source_files_properties(ceilings/ceilings_host.c PROPERTIES COMPILE_OPTIONS
                            "-O2;-ffp-contract=fast;-fno-sanitize=all")
