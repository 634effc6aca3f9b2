add_executable(tilegym_serving main.c layer.c stalls.c)
target_link_libraries(tilegym_serving PRIVATE tilegym_harness tilegym pthread)
