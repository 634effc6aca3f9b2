cmake_minimum_required(VERSION 3.25)
project(old_elementwise_plugin LANGUAGES C CXX)

find_package(tilegym REQUIRED)
tilegym_add_plugin(old_elementwise_plugin DIRECTORY ops)

# `tilegym check` runs the generated tests without Criterion. These add the known answers.
find_package(PkgConfig)
if(PkgConfig_FOUND)
  pkg_check_modules(CRITERION IMPORTED_TARGET criterion)
endif()
if(CRITERION_FOUND AND TARGET tilegym::test)
  file(GLOB tests CONFIGURE_DEPENDS tests/test_*.c)
  add_executable(test_ops ${tests})
  target_link_libraries(test_ops PRIVATE tilegym::test PkgConfig::CRITERION)
  enable_testing()
  add_test(NAME ops COMMAND test_ops)
  set_tests_properties(ops PROPERTIES ENVIRONMENT TILEGYM_PLUGINS=$<TARGET_FILE:old_elementwise_plugin>)
endif()
