fusestep_test(ir SOURCES ir_test.cpp USES fusestep_ir)
