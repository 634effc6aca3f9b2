# A statically linked program with ops of its own. The test scaffolds them into ops/.
cmake_minimum_required(VERSION 3.25)
project(own_ops LANGUAGES C CXX)
find_package(tilegym REQUIRED)

add_executable(engine main.c)
target_link_libraries(engine PRIVATE tilegym::static)
tilegym_add_table(engine SYMBOL engine_ops DIRECTORY ops)
