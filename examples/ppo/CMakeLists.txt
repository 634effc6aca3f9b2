# This also builds on its own, against an installed tilegym.
cmake_minimum_required(VERSION 3.25)
project(ppo LANGUAGES C CXX)

if(NOT TARGET tilegym::tilegym)
  find_package(tilegym REQUIRED)
endif()

# The trainer has the op built in. The plugin is for `tilegym check`, the benchmarks and Python.
add_library(ppo_trainer STATIC cartpole.c network.c ppo.c runner.c)
target_include_directories(ppo_trainer INTERFACE .)
target_link_libraries(ppo_trainer PUBLIC tilegym::tilegym m)
target_compile_definitions(ppo_trainer PUBLIC _GNU_SOURCE)
tilegym_add_table(ppo_trainer SYMBOL ppo_ops DIRECTORY ops)
tilegym_add_plugin(ppo_loss_plugin DIRECTORY ops)

add_executable(tilegym_ppo main.c dump.c)
target_link_libraries(tilegym_ppo PRIVATE ppo_trainer)

find_package(PkgConfig)
if(PkgConfig_FOUND)
  pkg_check_modules(CRITERION IMPORTED_TARGET criterion)
endif()
if(CRITERION_FOUND AND TARGET tilegym::test AND (PROJECT_IS_TOP_LEVEL OR TILEGYM_BUILD_TESTS))
  add_executable(test_ppo tests/test_ppo_loss.c tests/test_training.c)
  target_link_libraries(test_ppo PRIVATE ppo_trainer tilegym::test PkgConfig::CRITERION)
  enable_testing()
  add_test(NAME ppo COMMAND test_ppo)
endif()
