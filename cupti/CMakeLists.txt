# Only NVIDIA's headers are needed, from CUDA 13 or later: the one build serves CUDA 12 too. They come from the
# toolkit, or else from the packages nvidia-cuda-runtime, nvidia-cuda-crt and nvidia-cuda-cupti in .venv.
function(rc_cuda_headers_usable result)
  set(${result} FALSE PARENT_SCOPE)
  foreach(header cuda.h cupti.h crt/host_defines.h)
    set(found "")
    foreach(folder ${ARGN})
      if(NOT found AND EXISTS ${folder}/${header})
        set(found ${folder}/${header})
      endif()
    endforeach()
    if(NOT found)
      return()
    elseif(header STREQUAL "cuda.h")
      file(STRINGS ${found} version REGEX "^#define CUDA_VERSION [0-9]+")
    endif()
  endforeach()
  string(REGEX MATCH "[0-9]+" version "${version}")
  if(version GREATER_EQUAL 13000)
    set(${result} TRUE PARENT_SCOPE)
  endif()
endfunction()

set(RC_CUDA_INCLUDE_DIRS "" CACHE STRING "Folders with cuda.h, cupti.h and crt/, from CUDA 13 or later")
file(GLOB wheels ${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/nvidia/cu[0-9]*)
foreach(root $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda ${wheels})
  file(GLOB folders ${root}/include ${root}/extras/CUPTI/include)
  rc_cuda_headers_usable(usable ${folders})
  if(usable AND NOT RC_CUDA_INCLUDE_DIRS)
    set_property(CACHE RC_CUDA_INCLUDE_DIRS PROPERTY VALUE ${folders})
  endif()
endforeach()
if(NOT RC_CUDA_INCLUDE_DIRS)
  message(STATUS "No CUDA 13 headers, so the CUDA recorder is left out. To get them: "
                 ".venv/bin/pip install nvidia-cuda-runtime nvidia-cuda-crt nvidia-cuda-cupti")
  return()
endif()

# For __cxa_demangle alone, which is plain C.
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libsupc++.a OUTPUT_VARIABLE demangler
                OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT IS_ABSOLUTE "${demangler}")
  message(FATAL_ERROR "The CUDA recorder needs libsupc++.a. Install g++, or libstdc++-static on Red Hat's systems")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/inject\\.c$")
add_library(rc_cupti STATIC ${sources})
target_include_directories(rc_cupti SYSTEM PUBLIC ${RC_CUDA_INCLUDE_DIRS})
target_link_libraries(rc_cupti PUBLIC rc_guest rc_base ${demangler} Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(digest_ptx.c PROPERTIES OBJECT_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/digest_kernel.ptx
                            COMPILE_DEFINITIONS RC_DIGEST_PTX="${CMAKE_CURRENT_SOURCE_DIR}/digest_kernel.ptx")

# nodelete: its thread and its exit handler must outlive any dlclose.
add_library(rc_cuda MODULE inject.c)
target_link_libraries(rc_cuda PRIVATE rc_cupti)
target_link_options(rc_cuda PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map -Wl,-z,nodelete)
set_target_properties(rc_cuda PROPERTIES OUTPUT_NAME reprocheck-cuda LIBRARY_OUTPUT_DIRECTORY ${RC_PRIVATE_BUILD}
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/..")
install(TARGETS rc_cuda LIBRARY DESTINATION ${RC_PRIVATE})

file(GLOB probe_sources CONFIGURE_DEPENDS probe/*.c)
add_executable(reprocheck-probe ${probe_sources})
target_link_libraries(reprocheck-probe PRIVATE rc_cupti)
target_link_options(reprocheck-probe PRIVATE -Wl,--wrap=rc_device_redeem)
set_target_properties(reprocheck-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${RC_PRIVATE_BUILD}
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/..")
install(TARGETS reprocheck-probe RUNTIME DESTINATION ${RC_PRIVATE})

file(GLOB rerun_sources CONFIGURE_DEPENDS rerun/*.c)
add_executable(reprocheck-rerun ${rerun_sources})
target_include_directories(reprocheck-rerun SYSTEM PRIVATE ${RC_CUDA_INCLUDE_DIRS})
target_link_libraries(reprocheck-rerun PRIVATE rc_base rc_trace PkgConfig::CJSON ${CMAKE_DL_LIBS})
set_target_properties(reprocheck-rerun PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${RC_PRIVATE_BUILD})
install(TARGETS reprocheck-rerun RUNTIME DESTINATION ${RC_PRIVATE})
