# The CUDA programs here are built by the tests that use them, which are skipped without nvcc.
add_executable(read_code read_code.c)
target_link_libraries(read_code PRIVATE rc_disassembly)
add_executable(read_sketches read_sketches.c)
target_link_libraries(read_sketches PRIVATE rc_store)
