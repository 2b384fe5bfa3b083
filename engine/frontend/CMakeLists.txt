fusestep_library(frontend
  SOURCES
    contiguity.cpp listing.cpp other_formats.cpp paste.cpp script.cpp script_writer.cpp
    dump/assumptions.cpp dump/dump.cpp dump/dump_script.cpp dump/entries.cpp dump/expressions.cpp dump/group_list.cpp
    dump/inputs.cpp dump/log_text.cpp dump/ops.cpp dump/reader.cpp dump/reductions.cpp dump/values.cpp
    nvfuser/declarations.cpp nvfuser/definition.cpp nvfuser/fusion_value.cpp nvfuser/inputs.cpp
    nvfuser/fusion_ops.cpp nvfuser/model_ops.cpp
    nvfuser/module.cpp nvfuser/op_calls.cpp nvfuser/recorder.cpp nvfuser/schedule_calls.cpp
    python/arguments.cpp python/builtins.cpp python/calls.cpp python/classes.cpp python/collection.cpp
    python/expression_parser.cpp python/expressions.cpp python/literals.cpp python/operators.cpp
    python/parser.cpp python/pytest.cpp python/runtime.cpp python/statements.cpp python/tokenizer.cpp python/value.cpp
    torch/module.cpp torch/tensor.cpp torch/tensor_methods.cpp torch/view.cpp
    writer/listing_text.cpp writer/op_text.cpp writer/python_text.cpp
  USES fusestep_ir)
