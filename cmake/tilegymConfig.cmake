# find_package(tilegym) gives tilegym::tilegym, tilegym::static, tilegym_add_table and tilegym_add_plugin;
# and tilegym::test, for <tilegym/test.h>, if the tools or tests were built.
include(${CMAKE_CURRENT_LIST_DIR}/tilegymTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/TilegymTable.cmake)
