# Assembles two packages in <build>/python: tilegym_c, with its own copy of the library, and tilegym_convert. They can
# be imported as they are, or moved. A wheel holds the install component `python`.
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "tilegym_c needs Python's headers (Debian: python3-dev)")
  endif()
  message(STATUS "No Python 3.10 or later with headers: tilegym_c is not built")
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/tilegym_c)
set(converter ${CMAKE_CURRENT_BINARY_DIR}/tilegym_convert)

file(GLOB sources CONFIGURE_DEPENDS src/*.c)
add_library(tilegym_native MODULE ${sources})
target_link_libraries(tilegym_native PRIVATE tilegym::tilegym Python::Module)
target_compile_definitions(tilegym_native PRIVATE Py_LIMITED_API=0x030A0000 PY_SSIZE_T_CLEAN)
set_target_properties(tilegym_native PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)

# The copy is named by its soname, so the loader gives a plugin this same one.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS tilegym_c/*.py tilegym_c/*.pyi tilegym_c/py.typed tilegym_convert/*.py)
add_custom_command(OUTPUT package.stamp
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/tilegym_c ${package}
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/tilegym_convert ${converter}
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_SONAME_FILE:tilegym> ${package}
  COMMAND ${CMAKE_COMMAND} -E touch package.stamp
  DEPENDS ${modules} tilegym
  COMMENT "Assembling the Python packages" VERBATIM)
add_custom_target(tilegym_python ALL DEPENDS package.stamp tilegym_native)

install(DIRECTORY ${package} ${converter} DESTINATION . USE_SOURCE_PERMISSIONS
  COMPONENT python EXCLUDE_FROM_ALL PATTERN __pycache__ EXCLUDE)
