import static conformance.Harness.*;

import conformance.Case;
import java.util.Objects;

/**
 * Conformance cases for a `try` among a constructor's arguments. A handler starts with an empty
 * stack, so javac parks the unborn object in locals meanwhile.
 */
public final class Parked {
  static Object root;
  static String digit = "1";

  static class Base {
    Base(int number) {}
  }

  static final class Derived extends Base {
    final Object kept;

    Derived(Object kept) {
      super(switch (digit.length()) {
        default -> {
          try {
            yield Integer.parseInt(digit);
          } catch (NumberFormatException e) {
            yield 0;
          }
        }
      });
      this.kept = kept;
    }
  }

  @Case public static void storeAfterTheReceiverWasParked() {
    root = new Derived(subject());
    alive();
    root = null;
    dead();
  }

  @Case public static void localInASlotThatHeldAnUnbornObject() {
    new Base(switch (digit.length()) {
      default -> {
        try {
          yield Integer.parseInt(digit);
        } catch (NumberFormatException e) {
          yield 0;
        }
      }
    });
    Object held = subject();
    alive();
    Objects.isNull(held);
    dead();
  }
}
