# A build step: writes OUTPUT, a header that defines TILEGYM_GIT_COMMIT. It is touched only if that changed.
cmake_minimum_required(VERSION 3.25)

set(commit "")
if(EXISTS ${SOURCE_DIR}/.git)
  execute_process(COMMAND git describe --always --dirty --abbrev=12 --exclude=* WORKING_DIRECTORY ${SOURCE_DIR}
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(commit STREQUAL "")
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "#define TILEGYM_GIT_COMMIT \"@commit@\"\n")
