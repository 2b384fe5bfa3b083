#include <sys/stat.h>

#include <filesystem>

#include "tests/app/cli/cli_fixture.h"

namespace fusestep {
namespace {

using OutputPaths = Cli;

TEST_F(OutputPaths, NoCommandOverwritesWhatItReads) {
  ASSERT_EQ(fusestep("run two.py --save saved").exit, 0);
  std::filesystem::create_symlink("two.py", folder / "link.py");
  for (const char* arguments :
       {"reduce two.py --test true -o ./two.py", "reduce link.py --test true -o two.py",
        "reduce saved --test true -o saved/script.py", "segments two.py --export 0 -o two.py",
        "batch . --junit two.py", "run two.py --expect saved --save saved/"})
    expect_error(arguments, 2, "would overwrite");
  EXPECT_EQ(read_file(folder / "two.py"), two_segments());
  EXPECT_EQ(fusestep("run saved --recorded").exit, 0);
}

TEST_F(OutputPaths, AFileThatCannotBeWrittenIsRefusedBeforeAnyWork) {
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  expect_error("reduce two.py --test 'touch ran' -o no/such.py", 2, "cannot write");
  expect_error("reduce two.py --test 'touch ran' -o -", 2, "standard output");
  expect_error("batch two.py --junit pipe", 2, "not a plain file");
  EXPECT_FALSE(std::filesystem::exists(folder / "ran"));
}

TEST_F(OutputPaths, SavingSparesTheUsersOwnFiles) {
  for (const std::string name : {"script.py", "run.json"}) {
    folder.write(name, "mine");
    expect_error("run two.py --save .", 2, "no part of a saved run");
    EXPECT_EQ(read_file(folder / name), "mine");
  }
  for (const char* manifest : {R"({"format": "csv"})", R"({"format": 1})", R"(["format"])"}) {
    folder.write("run.json", manifest);
    expect_error("run two.py --save .", 2, "no part of a saved run");
    EXPECT_EQ(read_file(folder / "script.py"), "mine");
  }
}

}  // namespace
}  // namespace fusestep
