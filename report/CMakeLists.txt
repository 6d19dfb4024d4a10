rc_folder_library(rc_report rc_diff rc_certify rc_replay m)
