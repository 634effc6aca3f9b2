# These also build on their own, against an installed tilegym.
cmake_minimum_required(VERSION 3.25)
project(tilegym_examples LANGUAGES C)

if(NOT TARGET tilegym::tilegym)
  find_package(tilegym REQUIRED)
endif()

foreach(example vector_add matrix_add matmul)
  add_executable(example_${example} ${example}.c)
  target_link_libraries(example_${example} PRIVATE tilegym::tilegym)
endforeach()

# It takes a manifest: see docs/import.md.
add_executable(imported_softmax imported/softmax.c)
target_link_libraries(imported_softmax PRIVATE tilegym::tilegym)

add_subdirectory(llm)
