# The ops of docs/tutorial.md, and the program that calls them. They also build on their own, against an
# installed tilegym.
cmake_minimum_required(VERSION 3.25)
project(tilegym_tutorial LANGUAGES C CXX)

if(NOT TARGET tilegym::tilegym)
  find_package(tilegym REQUIRED)
endif()

tilegym_add_plugin(tutorial_plugin DIRECTORY ops)

add_executable(tilegym_tutorial main.c)
target_link_libraries(tilegym_tutorial PRIVATE tilegym::tilegym)
add_dependencies(tilegym_tutorial tutorial_plugin)
