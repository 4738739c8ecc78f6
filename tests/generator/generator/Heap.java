package generator;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The model's objects. At each birth, it searches for those that are still reachable. */
final class Heap {
  static final class Instance {
    final String type;
    /** By field name or by index. */
    final Map<Object, Object> slots = new HashMap<>();
    boolean isBorn;
    /** The last birth during which it was reachable, as an index into `births`. */
    int lastReachable = -1;

    Instance(String type) {
      this.type = type;
    }
  }

  final List<Instance> births = new ArrayList<>();
  final Map<Object, Object> statics = new HashMap<>();

  void giveBirth(Instance newborn, List<Object> heldByFrames) {
    newborn.isBorn = true;
    births.add(newborn);
    mark(newborn);
    heldByFrames.forEach(this::mark);
    statics.values().forEach(this::mark);
  }

  private void mark(Object value) {
    int now = births.size() - 1;
    if (value instanceof Instance object && object.isBorn && object.lastReachable != now) {
      object.lastReachable = now;
      object.slots.values().forEach(this::mark);
    }
  }
}
