#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "tests/engine/device/kernel_test.h"

// Single instructions at their edges. The expected values follow from the PTX specification's definitions.
namespace fusestep {
namespace {

struct Case {
  std::string statements;  ///< They leave the result in h (16 bits), r (32), d (64) or p (a predicate).
  std::uint64_t expected;
};

class InstructionTest : public KernelTest {
 public:
  static std::string kernel_with(const std::string& statements) {
    return fmt::format(R"(.version 9.0
      .target sm_90
      .address_size 64
      .visible .entry k(.param .u64 out) {{
        .reg .b16 h, h1; .reg .b32 r, r1; .reg .b64 d, m, wide; .reg .pred p, q;
        ld.param.u64 m, [out]; mov.b16 h, 0; mov.b32 r, 0; mov.b64 d, 0; mov.pred p, 0;
        {};
        cvt.u64.u16 wide, h; or.b64 d, d, wide; cvt.u64.u32 wide, r; or.b64 d, d, wide; @p or.b64 d, d, 1;
        st.global.u64 [m], d;
      }})",
                       statements);
  }

  void check(const std::vector<Case>& cases) {
    for (const Case& each : cases) {
      SCOPED_TRACE(each.statements);
      const BufferAddress out = upload<std::uint64_t>({0x8877665544332211});
      EXPECT_NO_THROW(run_clean(kernel_with(each.statements), {}, {out}));
      EXPECT_EQ(fmt::format("{:#x}", download<std::uint64_t>(out, 1)[0]),
                fmt::format("{:#x}", each.expected));
    }
  }
};

TEST_F(InstructionTest, IntegersWrapWidenAndCarry) {
  check({{"add.s16 h, 0x7fff, 2", 0x8001},
         {"add.sat.s32 r, 0x7fffffff, 1", 0x7fffffff},
         {"sub.sat.s32 r, -2, 0x7fffffff", 0x80000000},
         {"mul.wide.s32 d, -2, 0x40000000", 0xffffffff80000000},
         {"mul.wide.u16 r, 0xffff, 0xffff", 0xfffe0001},
         {"mul.hi.s32 r, -2, 0x40000000", 0xffffffff},
         {"mul.hi.u16 h, 0xffff, 0xffff", 0xfffe},
         {"mul.hi.u64 d, -1, -1", 0xfffffffffffffffe},
         {"mul.hi.s64 d, -1, 5", 0xffffffffffffffff},
         {"mad.wide.u32 d, 0xffffffff, 2, 3", 0x200000001},
         {"mul24.lo.s32 r, 0x1ffffff, 3", 0xfffffffd},
         {"add.cc.u32 r1, 0xffffffff, 1; addc.u32 r, 5, 0", 6},
         {"sub.cc.u64 wide, 0, 1; subc.u64 d, 5, 1", 3},
         {"mad.lo.cc.u32 r1, 0xffffffff, 1, 1; madc.hi.u32 r, 0x80000000, 4, 10", 13},
         {"dp2a.lo.u32.u32 r, 0xffff0002, 0x07050301, 10", 10 + 2 * 1 + 0xffff * 3},
         {"dp2a.hi.s32.s32 r, 0xffff0002, 0x07050301, 10", 10 + 2 * 5 - 7},
         {"min.s16 h, 0xffff, 1", 0xffff},
         {"max.u16 h, 0xffff, 1", 0xffff},
         {"abs.s16 h, -5", 5},
         {"abs.s32 r, 0x80000000", 0x80000000},
         {"sad.s32 r, -3, 4, 10", 17},
         {"dp4a.s32.u32 r, 0x01ff0203, 0x0102ff01, 100", 100 + 3 + 510 - 2 + 1}});
}

TEST_F(InstructionTest, DivisionNeverTrapsTheHost) {
  check({{"div.s32 r, 0x80000000, -1", 0x80000000},
         {"rem.s32 r, 0x80000000, -1", 0},
         {"div.s64 d, 0x8000000000000000, -1", 0x8000000000000000},
         {"div.u32 r, 7, 0", 0xffffffff},
         {"div.u64 d, 7, 0", 0xffffffffffffffff},
         {"rem.s16 h, -7, 2", 0xffff}});
}

TEST_F(InstructionTest, ShiftsClampAndBitFieldsStayInRange) {
  check({{"shl.b32 r, 1, 32", 0},
         {"shr.u64 d, -1, 64", 0},
         {"shr.s32 r, -8, 100", 0xffffffff},
         {"shr.s16 h, 0x8000, 4", 0xf800},
         {"shf.l.wrap.b32 r, 0x80000000, 1, 33", 3},
         {"shf.r.clamp.b32 r, 1, 2, 40", 2},
         {"bfe.u32 r, 0xabcd, 4, 8", 0xbc},
         {"bfe.s32 r, 0xabcd, 4, 8", 0xffffffbc},
         {"bfe.s32 r, 0x80000000, 28, 8", 0xfffffff8},
         {"bfi.b32 r, 0xff, 0x1000, 4, 4", 0x10f0},
         {"prmt.b32 r, 0x03020180, 0x07060504, 0x7481", 0x0704ff01},
         {"lop3.b32 r, 0xf0, 0xcc, 0xaa, 0x96", 0x96},
         {"popc.b64 r, -1", 64},
         {"clz.b32 r, 0", 32},
         {"brev.b32 r, 6", 0x60000000},
         {"bfind.s32 r, -5", 2},
         {"bfind.shiftamt.u32 r, 4", 29},
         {"not.b16 h, 1", 0xfffe},
         {"not.pred p, p", 1},
         {"mov.b64 d, {1, 2, 3, 4}", 0x0004000300020001},
         {"mov.b32 {_, h}, 0x12345678", 0x1234}});
}

TEST_F(InstructionTest, FloatsRoundFlushAndSaturateAsAsked) {
  check({{"add.rn.f32 r, 1.0, 0f30000000", 0x3f800000},
         {"add.rp.f32 r, 1.0, 0f30000000", 0x3f800001},
         {"sub.rz.f32 r, 1.0, 0f30000000", 0x3f7fffff},
         {"fma.rm.f32 r, -1.0, 1.0, 0fB0000000", 0xbf800001},
         {"div.rz.f32 r, 1.0, 3.0", 0x3eaaaaaa},
         {"sqrt.rm.f64 d, 2.0", 0x3ff6a09e667f3bcc},
         {"mul.rz.f32 r, 0f7F000000, 4.0", 0x7f7fffff},
         {"mul.f32 r, 0f80800000, 0.5", 0x80400000},
         {"mul.ftz.f32 r, 0f80800000, 0.5", 0x80000000},
         {"add.sat.f32 r, 0f7FC00000, 1.0", 0},
         {"min.f32 r, 0f7FC00000, 2.0", 0x40000000},
         {"min.f32 r, 0f00000000, 0f80000000", 0x80000000},
         {"max.NaN.f32 r1, 0f7FC00000, 2.0; testp.notanumber.f32 p, r1", 1},
         {"ex2.approx.f32 r, -149.0", 1},
         {"copysign.f32 r, -1.0, 2.0", 0xc0000000}});
}

TEST_F(InstructionTest, ConversionsSaturateAndRoundOnce) {
  check({{"cvt.rni.s32.f32 r, 2.5", 2},
         {"cvt.rmi.s64.f64 d, -0.5", 0xffffffffffffffff},
         {"cvt.rzi.s32.f32 r, 3e9", 0x7fffffff},
         {"cvt.rzi.u32.f32 r, 3e9", 3000000000},
         {"cvt.rzi.u64.f64 d, -4.0", 0},
         {"cvt.rzi.s16.f32 h, -1e6", 0x8000},
         {"cvt.rzi.s32.f32 r, 0f7FC00000", 0},
         {"cvt.rzi.s64.f32 d, 0f7FC00000", 0x8000000000000000},
         {"cvt.rz.f32.u32 r, 0xffffffff", 0x4f7fffff},
         {"cvt.rm.f64.u32 d, 0", 0},
         {"cvt.rp.f32.s64 r, 0x1000001", 0x4b800001},
         {"cvt.s64.s8 d, 0x180", 0xffffffffffffff80},
         {"cvt.s8.s32 r, 0x180", 0xffffff80},
         {"cvt.sat.u8.s32 r, 300", 255},
         {"cvt.rn.f16.f64 h, 0d3FF0020000000001", 0x3c01},
         {"cvt.rz.f16.f32 h, 1e6", 0x7bff},
         {"cvt.rp.bf16.f32 h, 0f3F800001", 0x3f81},
         {"cvt.rn.f16.s32 h, 2049", 0x6800},
         {"cvt.rn.bf16x2.f32 r, 1.0, -2.0", 0x3f80c000}});
}

TEST_F(InstructionTest, HalfArithmeticRoundsOnce) {
  check({{"add.f16 h, 0x3c00, 0x1000", 0x3c00},
         {"add.f16x2 r, 0x3c004000, 0x3c00c200", 0x4000bc00},
         {"mul.f16 h, 0x7bff, 0x4000", 0x7c00},
         // 1.5 * (1 + 2^-7) is a tie that goes up to even; the tiniest addend must break it downwards.
         {"fma.rn.bf16 h, 0x3fc0, 0x3f81, 0x0000", 0x3fc2},
         {"fma.rn.bf16 h, 0x3fc0, 0x3f81, 0x8001", 0x3fc1},
         {"fma.rn.relu.f16 h, 0x3c00, 0xbc00, 0", 0},
         {"max.bf16x2 r, 0x7fff3f80, 0x40004000", 0x40004000},
         {"set.lt.f16x2.f16x2 r, 0x3c004000, 0x40003c00", 0x3c000000},
         {"setp.gt.f16x2 q|p, 0x40003c00, 0x3c004000", 1}});
}

TEST_F(InstructionTest, ComparisonsKnowSignsAndNan) {
  check({{"setp.lt.s16 p, 0xffff, 0", 1},
         {"setp.hi.u32 p, -1, 0", 1},
         {"setp.ne.f32 p, 0f7FC00000, 1.0", 0},
         {"setp.neu.f32 p, 0f7FC00000, 1.0", 1},
         {"setp.geu.f64 p, 0d7FF8000000000000, 1.0", 1},
         {"setp.geu.f64 p, 0.5, 1.0", 0},
         {"setp.eq.and.s32 q|p, 1, 2, !p", 1},
         {"set.le.u32.f32 r, 1.0, 1.0", 0xffffffff},
         {"slct.u32.s32 r, 5, 6, -1", 6}});
}

TEST_F(InstructionTest, LoadsExtendAndAtomicsReturnTheOldValue) {
  check({{"ld.global.s8 d, [m+7]", 0xffffffffffffff88},
         {"ld.u16 r, [m+6]", 0x8877},
         {"add.u64 wide, m, 8; ld.global.nc.v2.u16 {h1, h}, [wide+-4]", 0x8877},
         {"st.u8 [m+1], 0x1ff; ld.u32 r, [m]", 0x4433ff11},
         {"atom.exch.b32 r, [m], 5", 0x44332211},
         {"atom.cas.b32 r1, [m], 1, 5; ld.u32 r, [m]", 0x44332211},
         {"atom.global.inc.u32 r1, [m], 5; ld.u32 r, [m]", 0},
         {"atom.global.dec.u32 r1, [m], 5; ld.u32 r, [m]", 5},
         {"red.global.max.s32 [m+4], 3; ld.u32 r, [m+4]", 3},
         {"red.global.max.u32 [m+4], 3; ld.u32 r, [m+4]", 0x88776655},
         {"st.u32 [m], 0x3c004000; red.add.noftz.f16x2 [m], 0x3c003c00; ld.u32 r, [m]", 0x40004200},
         {"table: .branchtargets a, b; brx.idx 1, table; a: add.u32 r, r, 1; b: add.u32 r, r, 2", 2}});
}

TEST_F(InstructionTest, EveryHalfWidensExactlyAndItsNeighbourhoodNarrowsAsOnTheHost) {
  constexpr int kHalves = 65536;
  const std::vector<int> out = output_of(R"(#include <cuda_fp16.h>
    KERNEL(int* out) {
      const int bits = blockIdx.x * blockDim.x + threadIdx.x;
      const int wide = __float_as_int(__half2float(__ushort_as_half(bits)));
      out[5 * bits] = wide;
      const int nudges[] = {0xfff, 0x1000, 0x1001, 0x400000};
      for (int i = 0; i < 4; ++i) out[5 * bits + 1 + i] = __half_as_ushort(__float2half(__int_as_float(wide + nudges[i])));
    })",
                                         line_of(kHalves / 256, 256), 5 * kHalves);
  for (int bits = 0; bits < kHalves; ++bits) {
    const auto value = static_cast<float>(std::bit_cast<_Float16>(static_cast<std::uint16_t>(bits)));
    ASSERT_EQ(std::isnan(value), std::isnan(std::bit_cast<float>(out[5 * bits])));
    if (!std::isfinite(value)) continue;
    ASSERT_EQ(out[5 * bits], std::bit_cast<int>(value));
    int column = 1;
    for (const int nudge : {0xfff, 0x1000, 0x1001, 0x400000}) {
      const auto narrowed = static_cast<_Float16>(std::bit_cast<float>(std::bit_cast<int>(value) + nudge));
      ASSERT_EQ(out[5 * bits + column++], std::bit_cast<std::uint16_t>(narrowed)) << bits << " + " << nudge;
    }
  }
}

TEST_F(InstructionTest, AnUnknownOpcodeModifierOrOperandIsRefusedByNameAndLine) {
  for (const std::string statement :
       {"wgmma.fence.sync.aligned", "add.fast.f32 r, r, r", "prmt.b32.f4e r, r, r, r", "min.f32 r, r, r, r",
        "cvt.rna.tf32.f32 r, r"}) {
    const Error error = error_of([&] { run(kernel_with(statement), {}, {unwritten<double>(1)}); });
    EXPECT_THAT(error, is_error(ErrorKind::Unsupported, statement.substr(0, statement.find(' '))));
    EXPECT_EQ(error.position.line, 7);
  }
}

TEST_F(InstructionTest, MalformedPtxIsBadInputAtItsLine) {
  for (const auto& [statement, cause] : {std::pair{"add.u32 r, r", "an operand is missing"},
                                         {"add.u64 r, d, d", "r has the wrong type"},
                                         {"add.u32 r, p, r", "p has the wrong type"},
                                         {"mov.u32 r, %r9", "%r9 is not declared"},
                                         {"mov.u32 7, r", "expected a register"},
                                         {"mov.u32 r, 12ab", "12ab is not a number"},
                                         {"ld.v4.u32 {r, r1}, [m]", "vector size"},
                                         {"bra nowhere", "no label nowhere"}}) {
    const Error error = error_of([&] { run(kernel_with(statement), {}, {unwritten<double>(1)}); });
    EXPECT_THAT(error, is_error(ErrorKind::BadInput, cause));
    EXPECT_EQ(error.position.line, 7) << statement;
  }
}

TEST_F(InstructionTest, PtxThatIsCutShortAnywhereIsBadInput) {
  const std::string ptx =
      kernel_with("{ .reg .b32 t<2>; /* c */ mov.b64 {t0, t1}, d; } @!p bra end; end: ld.u32 r, [m+4]");
  for (size_t size = 0; size < ptx.size(); ++size) {
    const Error error = error_of([&] { run(ptx.substr(0, size), {}, {unwritten<double>(1)}); });
    ASSERT_NE(error.kind, ErrorKind::Fault) << error.what();
  }
}

}  // namespace
}  // namespace fusestep
