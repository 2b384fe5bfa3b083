fusestep_test(codegen SOURCES codegen_test.cpp USES fusestep_pipeline)
