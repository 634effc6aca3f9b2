add_library(stand_in_nvrtc MODULE stand_in/nvrtc.c)

file(GLOB sources CONFIGURE_DEPENDS *.c)
if(NOT TILEGYM_BUILD_TOOLS)
  list(FILTER sources EXCLUDE REGEX "/test_commands\\.c$")
endif()
tilegym_add_test(jit STATIC SOURCES ${sources})
add_dependencies(test_jit stand_in_nvrtc)
target_compile_definitions(test_jit PRIVATE STAND_IN_NVRTC="$<TARGET_FILE:stand_in_nvrtc>"
                                            FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
if(TILEGYM_BUILD_TOOLS)
  add_dependencies(test_jit tilegym_cli)
endif()
