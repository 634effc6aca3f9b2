# The test carries its valid manifest, the fuzzer's seed, inside it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS fixtures/rms_norm.json)
file(READ fixtures/rms_norm.json text)
string(REPLACE "\"" "\\\"" text "${text}")
string(REPLACE "\n" "\\n" text "${text}")
file(CONFIGURE OUTPUT rms_norm.inc CONTENT "\"${text}\"\n" @ONLY)

tilegym_add_test(manifest STATIC SOURCES test_manifest.c)
target_include_directories(test_manifest PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
