package generator;

import java.util.List;
import java.util.SplittableRandom;

/** The generator's seeded choices. */
final class Dice {
  private final SplittableRandom random;

  Dice(long seed) {
    random = new SplittableRandom(seed);
  }

  int below(int bound) {
    return random.nextInt(bound);
  }

  boolean oneIn(int cases) {
    return below(cases) == 0;
  }

  <T> T among(List<T> choices) {
    return choices.get(below(choices.size()));
  }
}
