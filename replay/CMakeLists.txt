rc_folder_library(rc_replay rc_collect rc_disassembly rc_diff rc_store rc_base m)
