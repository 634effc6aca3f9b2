# How everything in this project is compiled. Nothing here reaches a project that embeds it.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release, RelWithDebInfo or MinSizeRel" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_BUILD_RPATH_USE_ORIGIN ON) # bin/ and lib/ can be copied to a machine with a GPU

  find_program(TILEGYM_CCACHE ccache)
  if(TILEGYM_CCACHE AND NOT CMAKE_C_COMPILER_LAUNCHER)
    # With a base folder, two checkouts share their objects.
    set(CMAKE_C_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${TILEGYM_CCACHE})
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_C_COMPILER_LAUNCHER})
  endif()
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF) # The static library is prelinked from machine code.
set(CMAKE_UNITY_BUILD OFF) # Files repeat the names of static functions.

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra $<$<CONFIG:>:-O3>) # An embedding project may have no build type.
# Zero means default in every descriptor. Clang warns of a field left out, where GCC lets it be.
add_compile_options($<$<COMPILE_LANG_AND_ID:C,Clang>:-Wno-missing-field-initializers>)
if(TILEGYM_WERROR)
  add_compile_options(-Werror)
endif()
if(TILEGYM_SANITIZE)
  add_compile_options("$<$<CONFIG:Sanitize>:-O1;-g1>") # A build type that is quick to compile and to run.
  add_compile_options(-fsanitize=${TILEGYM_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TILEGYM_SANITIZE})
endif()

if(WIN32)
  if(NOT MINGW)
    message(FATAL_ERROR "tilegym itself is built with MinGW-w64, though MSVC can use it: see docs/windows.md")
  endif()
  add_compile_definitions(_WIN32_WINNT=0x0A00 _FILE_OFFSET_BITS=64)
  # GCC does not align Windows' stack for AVX's spills.
  add_compile_options("$<$<COMPILE_LANG_AND_ID:C,GNU>:-Wa,-muse-unaligned-vector-move>")
  add_link_options(-static LINKER:--stack,8388608) # No DLL of MinGW's is needed, and stacks are as on Linux.
  list(REMOVE_ITEM CMAKE_CXX_IMPLICIT_LINK_LIBRARIES gcc_s)
endif()

# tilegym_glob_sources(<result> <pattern>...): by their paths in the project, less the other system's folders.
function(tilegym_glob_sources result)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${ARGN})
  if(WIN32)
    list(FILTER sources EXCLUDE REGEX /linux/)
  else()
    list(FILTER sources EXCLUDE REGEX /windows/)
  endif()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# On Windows, has a program's arguments and C library use UTF-8.
function(tilegym_use_utf8 program)
  if(WIN32)
    target_sources(${program} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/cross/utf8.rc)
  endif()
endfunction()

function(tilegym_export_only_tg library)
  if(WIN32) # A DLL exports only what TG_API marks.
    return()
  endif()
  set(version_script ${PROJECT_SOURCE_DIR}/cmake/tilegym.map)
  set_target_properties(${library} PROPERTIES LINK_DEPENDS ${version_script})
  target_link_options(${library} PRIVATE LINKER:--version-script=${version_script} LINKER:--as-needed)
  if(NOT TILEGYM_SANITIZE) # Clang leaves a sanitizer's runtime to the program.
    target_link_options(${library} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()
