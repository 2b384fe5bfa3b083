fusestep_library(ir
  SOURCES bindings.cpp builder.cpp data_type.cpp elementwise.cpp extents.cpp graph.cpp host_math.cpp inference.cpp naming.cpp
          printer.cpp root_map.cpp scalar.cpp size_knowledge.cpp
  USES fusestep_support)
