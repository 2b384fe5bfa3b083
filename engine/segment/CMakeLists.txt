fusestep_library(segment SOURCES extract.cpp segmenter.cpp USES fusestep_passes fusestep_schedule)
