rc_folder_library(rc_diff rc_store)
