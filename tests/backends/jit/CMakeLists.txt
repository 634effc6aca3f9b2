add_library(stand_in_nvrtc MODULE stand_in/nvrtc.c)
target_compile_options(stand_in_nvrtc PRIVATE -fno-sanitize=all) # as the program that loads it
target_link_options(stand_in_nvrtc PRIVATE -fno-sanitize=all)
target_link_libraries(stand_in_nvrtc PRIVATE -ldl)
add_library(stand_in_driver MODULE stand_in/driver.c)
target_link_options(stand_in_driver PRIVATE LINKER:-soname,libcuda.so.1)

file(GLOB sources CONFIGURE_DEPENDS *.c)
if(NOT TILEGYM_BUILD_TOOLS)
  list(FILTER sources EXCLUDE REGEX "/test_commands\\.c$")
endif()
tilegym_add_test(jit STATIC SOURCES ${sources})
add_dependencies(test_jit stand_in_nvrtc stand_in_driver)
target_compile_definitions(test_jit PRIVATE STAND_IN_NVRTC="$<TARGET_FILE:stand_in_nvrtc>"
                                            STAND_IN_DRIVER="$<TARGET_FILE:stand_in_driver>"
                                            FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
if(TILEGYM_BUILD_TOOLS)
  add_dependencies(test_jit tilegym_cli)
endif()
