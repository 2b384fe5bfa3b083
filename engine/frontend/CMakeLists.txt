fusestep_library(frontend
  SOURCES
    contiguity.cpp fusion_ops.cpp model_ops.cpp paste.cpp script.cpp script_writer.cpp
    nvfuser/declarations.cpp nvfuser/definition.cpp nvfuser/fusion_value.cpp nvfuser/inputs.cpp
    nvfuser/module.cpp nvfuser/op_calls.cpp nvfuser/schedule_calls.cpp
    python/arguments.cpp python/builtins.cpp python/calls.cpp python/classes.cpp python/collection.cpp
    python/expression_parser.cpp python/expressions.cpp python/literals.cpp python/operators.cpp
    python/parser.cpp python/runtime.cpp python/statements.cpp python/tokenizer.cpp python/value.cpp
    torch/module.cpp torch/tensor.cpp torch/tensor_methods.cpp torch/view.cpp
    writer/op_text.cpp writer/python_text.cpp
  USES fusestep_ir)
