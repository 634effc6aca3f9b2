# These tests run tilegym and tilegym_bench, which they find beside their own program.
if(NOT TILEGYM_BUILD_TOOLS)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
tilegym_add_test(results SOURCES ${sources} programs.c)
target_link_libraries(test_results PRIVATE tilegym_ceilings tilegym)
tilegym_add_plugin(bench_probes DIRECTORY plugin)
add_dependencies(test_results tilegym_cli tilegym_bench tilegym_ppo bench_probes)
