# The plugin of docs/attention.md. It also builds on its own, against an installed tilegym.
cmake_minimum_required(VERSION 3.25)
project(tilegym_alibi LANGUAGES C CXX)

if(NOT TARGET tilegym::tilegym)
  find_package(tilegym REQUIRED)
endif()

tilegym_add_plugin(alibi_plugin DIRECTORY ops)
