rc_folder_library(rc_store rc_base rc_lmdb rc_cjson rc_zstd)
