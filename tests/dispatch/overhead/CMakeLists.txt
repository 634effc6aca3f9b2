add_executable(tilegym_overhead main.c bare_launch.c)
target_link_libraries(tilegym_overhead PRIVATE tilegym tilegym_cuda ${cuda_runtime} dl rt pthread)
