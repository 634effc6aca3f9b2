# An outside project: a C program and a C++ one, against each form of the library.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CXX)

if(TILEGYM_URL)
  include(FetchContent)
  FetchContent_Declare(tilegym GIT_REPOSITORY ${TILEGYM_URL} GIT_TAG main)
  FetchContent_MakeAvailable(tilegym)
else()
  find_package(tilegym 0.1 REQUIRED)
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Werror)
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)

add_executable(engine main.c)
target_link_libraries(engine PRIVATE tilegym::tilegym)

add_executable(engine_static main.c)
target_link_libraries(engine_static PRIVATE tilegym::static)

add_executable(engine_cxx main.cc)
target_link_libraries(engine_cxx PRIVATE tilegym::tilegym)

add_executable(engine_cxx_static main.cc)
target_link_libraries(engine_cxx_static PRIVATE tilegym::static)
