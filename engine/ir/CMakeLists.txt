fusestep_library(ir HOT
  SOURCES attention.cpp bindings.cpp builder.cpp composite.cpp data_type.cpp elementwise.cpp extents.cpp graph.cpp
          host_math.cpp index_ops.cpp index_sources.cpp inference.cpp matrix_ops.cpp naming.cpp printer.cpp random_ops.cpp
          resolution.cpp root_map.cpp row_ops.cpp scalar.cpp shape_ops.cpp size_knowledge.cpp view_inference.cpp
  USES fusestep_support)
