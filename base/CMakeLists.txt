rc_folder_library(rc_base rc_trace)
