# The simulated CUDA driver. It is for tests only, so nothing here is installed.
cmake_minimum_required(VERSION 3.18)
project(reprocheck_sim C)

find_package(Threads REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
if(NOT RC_CUDA_INCLUDE_DIRS)
  find_package(CUDAToolkit REQUIRED)
  find_path(SIM_CUPTI_INCLUDE_DIR cupti.h REQUIRED
    HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)
  set(RC_CUDA_INCLUDE_DIRS ${CUDAToolkit_INCLUDE_DIRS} ${SIM_CUPTI_INCLUDE_DIR})
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_SKIP_BUILD_RPATH ON) # tools/sim chooses among the drivers
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/sim)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})
include_directories(SYSTEM ${RC_CUDA_INCLUDE_DIRS})
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-O2 -g -Wall -Wextra -Werror -frounding-math -ffp-contract=off)
# A kernel supplies the formats of its printf.
set_source_files_properties(ptx/builtins.c PROPERTIES COMPILE_OPTIONS -Wno-format-nonliteral)

function(sim_generate library)
  list(JOIN RC_CUDA_INCLUDE_DIRS ":" include_path)
  add_custom_command(OUTPUT ${library}_entries.c
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate.py
      ${library} ${library}_entries.c ${include_path} ${ARGN}
    DEPENDS generate.py ${ARGN} VERBATIM)
  add_custom_target(sim_${library}_entries DEPENDS ${library}_entries.c)
endfunction()

function(sim_library target name version)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version})
  target_link_libraries(${target} PRIVATE sim_support Threads::Threads ${CMAKE_DL_LIBS} m)
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
endfunction()

file(GLOB sim_ptx_sources CONFIGURE_DEPENDS ptx/*.c)
file(GLOB sim_driver_sources CONFIGURE_DEPENDS driver/*.c)
file(GLOB sim_runtime_sources CONFIGURE_DEPENDS runtime/*.c)
add_library(sim_support OBJECT support.c)
add_library(sim_core OBJECT ${sim_ptx_sources} ${sim_driver_sources})
sim_generate(driver ${sim_driver_sources})
sim_generate(runtime ${sim_runtime_sources})

# An older driver lacks the newer symbols, so each version is a library of its own.
foreach(version 13000 12040 12000)
  sim_library(sim_cuda_${version} cuda 1 driver_entries.c)
  add_dependencies(sim_cuda_${version} sim_driver_entries)
  target_link_libraries(sim_cuda_${version} PRIVATE sim_core)
  target_compile_definitions(sim_cuda_${version} PRIVATE SIM_DRIVER_VERSION=${version})
  if(version LESS 13000)
    set_target_properties(sim_cuda_${version} PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${version})
  endif()
endforeach()

foreach(major 13 12)
  sim_library(sim_cupti_${major} cupti ${major} cupti.c)
  target_link_libraries(sim_cupti_${major} PRIVATE sim_cuda_13000)
  target_compile_definitions(sim_cupti_${major} PRIVATE SIM_CUPTI_MAJOR=${major})
endforeach()
# Only version 13 owns the link libcupti.so.
set_target_properties(sim_cupti_12 PROPERTIES SUFFIX .so.12)
set_property(TARGET sim_cupti_12 PROPERTY SOVERSION)

sim_library(sim_cudart cudart 13 runtime_entries.c ${sim_runtime_sources})
add_dependencies(sim_cudart sim_runtime_entries)
target_link_libraries(sim_cudart PRIVATE sim_cuda_13000)
target_link_options(sim_cudart PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/runtime/exports.map)

# The C programs of tests/cuda/test_sim.py. They bind lazily, so that they start on the older drivers too.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/sim/programs)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/sim/programs)
set(CMAKE_C_VISIBILITY_PRESET default)
foreach(program calls memory streams)
  add_executable(sim_test_${program} programs/${program}.c)
  set_target_properties(sim_test_${program} PROPERTIES OUTPUT_NAME ${program})
  target_link_libraries(sim_test_${program} PRIVATE sim_cuda_13000 sim_cupti_13 Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(sim_test_${program} PRIVATE LINKER:-z,lazy)
endforeach()
add_library(sim_test_injected MODULE programs/injected.c)
set_target_properties(sim_test_injected PROPERTIES OUTPUT_NAME injected PREFIX "")
target_link_libraries(sim_test_injected PRIVATE sim_cuda_13000 ${CMAKE_DL_LIBS})
