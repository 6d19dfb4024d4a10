# Every build compiles the targets. Only that of tools/fuzz, which is clang's, has libFuzzer to link them with.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rc_fuzz OBJECT ${sources} ${PROJECT_SOURCE_DIR}/cupti/signature.c)
target_compile_definitions(rc_fuzz PRIVATE FUZZ_SAMPLES="${PROJECT_SOURCE_DIR}/tests/formats/1")
target_link_libraries(rc_fuzz PUBLIC rc_report)

if(RC_FUZZ)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE rc_fuzz)
  # Without PIE, since older sanitizers can collide with the addresses that newer kernels choose.
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer -no-pie
                      -Wl,--wrap=rc_disassembler_list_cubin,--wrap=rc_disassembler_list_host)
  # Hashing has no branches worth exploring, and instrumented it would take most of the time.
  set(plain -fno-sanitize=all -fno-sanitize-coverage=inline-8bit-counters,pc-table)
  set_source_files_properties(../../trace/hash.c ../../base/sha256.c TARGET_DIRECTORY rc_trace rc_base
                              PROPERTIES COMPILE_OPTIONS "-O1;${plain}")
  set_source_files_properties(../../trace/digest/engine.c TARGET_DIRECTORY rc_trace
                              PROPERTIES COMPILE_OPTIONS "-O0;${plain}")
endif()
