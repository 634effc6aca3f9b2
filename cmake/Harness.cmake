# The harness, which the tools and the tests share. A program links it beside either form of the library.

find_package(PkgConfig REQUIRED)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)

tilegym_glob_sources(sources src/harness/*.c)
# error.c stays out: a thread has one error message, which is the library's.
add_library(tilegym_harness STATIC ${sources} $<FILTER:$<TARGET_OBJECTS:tilegym_base>,EXCLUDE,/error\\.c>)
target_link_libraries(tilegym_harness PUBLIC tilegym_internal PkgConfig::CJSON ${cuda_runtime} ${base_libraries})
tilegym_add_table(tilegym_harness SYMBOL tgh_benchmark_table NAME benchmarks DIRECTORY tests/benchmark
                  MATCH "^bench_(${chosen_ops})\\.c$")

if(WIN32) # The workers of its pool must be runs of the tilegym command.
  return()
endif()

# libtilegym_test.so: what <tilegym/test.h> calls, for tests of ops outside this project.
file(CONFIGURE OUTPUT generated/test_library.c CONTENT "#include <tilegym/expect.h>\n")
add_library(tilegym_test SHARED ${PROJECT_BINARY_DIR}/generated/test_library.c)
target_link_libraries(tilegym_test PRIVATE tilegym_harness PUBLIC tilegym)
target_link_options(tilegym_test PRIVATE LINKER:--undefined=tg_test_op,--undefined=tg_test_known_answer)
set_target_properties(tilegym_test PROPERTIES EXPORT_NAME test VERSION ${PROJECT_VERSION}
                                              SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH $ORIGIN)
tilegym_export_only_tg(tilegym_test)
add_library(tilegym::test ALIAS tilegym_test)
