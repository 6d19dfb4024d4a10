# Both ends of the rings in one program, under ThreadSanitizer. tests/record/test_mishaps.py runs it.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_FLAGS -fsanitize=thread)
check_c_source_compiles("int main(void) { return 0; }" RC_HAS_THREAD_SANITIZER)

if(RC_HAS_THREAD_SANITIZER AND NOT RC_SANITIZE)
  file(GLOB guest CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/record/guest/*.c)
  # The libraries add the rest, of which the threads share nothing.
  add_executable(rings rings.c ${guest} ../../record/collect/rings.c ../../record/collect/intake.c
                 ../../trace/bytes.c ../../trace/map.c)
  target_compile_options(rings PRIVATE -fsanitize=thread -O1 -fno-builtin)
  target_link_options(rings PRIVATE -fsanitize=thread -Wl,--wrap=mmap,--wrap=munmap,--wrap=rename)
  target_link_libraries(rings PRIVATE rc_collect Threads::Threads)
endif()
