# The tests are pytest's. This builds the plugin that they load.
tilegym_add_plugin(python_probes DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/plugin)
