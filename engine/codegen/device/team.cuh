// A block's threads form `Teams` teams of `Threads`, each of which works on values of its own. Each warp
// holds `Lanes` members of a team, `Distance` lanes apart: a part of it, which exchanges values by shuffles.
template <int Threads, int Teams, int Lanes, int Distance>
struct Team {
  static constexpr int kThreads = Threads, kTeams = Teams, kLanes = Lanes, kDistance = Distance;
  static constexpr int kParts = Threads / Lanes;
  __device__ Team(int rank, int number) : rank(rank), number(number) {}
  int rank;
  int number;
};
