rc_folder_library(rc_replay rc_store rc_base)
