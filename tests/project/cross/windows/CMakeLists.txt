# What the tests under Wine need. It builds against the installed package, as a user's project would.
cmake_minimum_required(VERSION 3.25)
project(tilegym_under_wine LANGUAGES C CXX)
find_package(tilegym REQUIRED)
set(root ${PROJECT_SOURCE_DIR}/../../../..)
add_compile_options(-Wall -Wextra -Werror)
add_link_options(-static)

tilegym_add_plugin(probes DIRECTORY probes)
tilegym_add_plugin(ppo_loss DIRECTORY ${root}/examples/ppo/ops)

add_library(stand_in MODULE stand_in_driver.c)
target_include_directories(stand_in SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})

# It has no manifest, so Windows' narrow calls are not UTF-8 in it.
add_executable(check_system check_system.c)
target_include_directories(check_system PRIVATE ${root}/include ${root}/src)
target_compile_definitions(check_system PRIVATE _GNU_SOURCE)
target_compile_options(check_system PRIVATE -includebase/system/windows/libc.h)
target_link_libraries(check_system PRIVATE ${UNSEALED_LIBRARY} ntdll pthread)
target_link_options(check_system PRIVATE -municode)
