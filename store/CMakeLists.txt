rc_folder_library(rc_store rc_base PkgConfig::LMDB PkgConfig::CJSON PkgConfig::ZSTD)
