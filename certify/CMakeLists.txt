rc_folder_library(rc_certify rc_diff)
