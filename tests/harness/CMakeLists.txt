# These tests run `tilegym`, with a plugin of wrong kernels.
if(NOT TILEGYM_BUILD_TOOLS)
  return()
endif()

tilegym_add_plugin(wrong_kernels DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/wrong)
file(GLOB sources CONFIGURE_DEPENDS test_*.c)
tilegym_add_test(harness SOURCES ${sources})
add_dependencies(test_harness wrong_kernels tilegym_cli)
