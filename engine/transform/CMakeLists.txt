fusestep_library(transform HOT
  SOURCES axis_classes.cpp axis_match.cpp caches.cpp compute_at.cpp inline_depths.cpp inlining.cpp loop_sharing.cpp
          loop_tree.cpp primitives.cpp propagate.cpp replay.cpp schedule.cpp
  USES fusestep_trace)
