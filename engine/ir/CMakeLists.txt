fusestep_library(ir
  SOURCES bindings.cpp builder.cpp data_type.cpp elementwise.cpp extents.cpp graph.cpp host_math.cpp inference.cpp naming.cpp
          printer.cpp resolution.cpp root_map.cpp scalar.cpp shape_ops.cpp size_knowledge.cpp view_inference.cpp
  USES fusestep_support)
