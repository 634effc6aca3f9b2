# The programs tilegym and tilegym_bench.

add_subdirectory(examples/ppo) # It is the doctor's workload too.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS tools/cli/*.c)
add_executable(tilegym_cli ${sources})
set_target_properties(tilegym_cli PROPERTIES OUTPUT_NAME tilegym)
target_include_directories(tilegym_cli PRIVATE tools/cli)
target_link_libraries(tilegym_cli PRIVATE tilegym_harness tilegym ppo_trainer)
tilegym_use_utf8(tilegym_cli)
tilegym_use_utf8(tilegym_ppo)

set(commit_header ${PROJECT_BINARY_DIR}/generated/tilegym_commit.h)
add_custom_target(tilegym_commit
  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DOUTPUT=${commit_header}
          -P ${CMAKE_CURRENT_LIST_DIR}/WriteCommit.cmake
  BYPRODUCTS ${commit_header} COMMENT "Noting the git commit" VERBATIM)

add_subdirectory(tools/bench)
