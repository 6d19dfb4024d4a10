file(GLOB sources CONFIGURE_DEPENDS *.c)
# Each kernel passes through most of these files with cold caches, so they are optimised as one.
foreach(name bytes digest/digest hash map site sketch view)
  list(APPEND sources ${PROJECT_SOURCE_DIR}/trace/${name}.c)
endforeach()
add_library(rc_guest SHARED ${sources})
target_link_libraries(rc_guest PRIVATE rc_trace Threads::Threads)
target_compile_options(rc_guest PRIVATE -fno-plt)
include(CheckIPOSupported)
check_ipo_supported(RESULT can_optimize_across_files)
if(can_optimize_across_files) # CMake's own switch adds a flag that clang-tidy refuses
  target_compile_options(rc_guest PRIVATE -flto)
  target_link_options(rc_guest PRIVATE -flto)
endif()
# nodelete: its fork handlers and thread destructors must outlive any dlclose.
target_link_options(rc_guest PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map -Wl,-z,nodelete
                    -Wl,-Bsymbolic-functions)
set_target_properties(rc_guest PROPERTIES OUTPUT_NAME reprocheck SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
configure_file(reprocheck.h ${PROJECT_BINARY_DIR}/include/reprocheck.h COPYONLY)
install(TARGETS rc_guest LIBRARY DESTINATION ${RC_INSTALL_HOME}/lib)
install(FILES reprocheck.h DESTINATION ${RC_INSTALL_HOME}/include)
