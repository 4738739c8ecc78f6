package generator;

import static org.objectweb.asm.Opcodes.*;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.MethodNode;

/** A running method in the model. A word is an Integer, a Heap.Instance or null; a long is two. */
final class Frame {
  final Liveness liveness;
  final Map<Integer, Object> locals = new HashMap<>();
  final List<Object> stack = new ArrayList<>(), monitors = new ArrayList<>();
  AbstractInsnNode instruction, returnTo;
  private final Object heldReceiver;

  Frame(MethodNode method, Liveness liveness, List<Object> arguments) {
    this.liveness = liveness;
    instruction = method.instructions.getFirst();
    for (Object argument : arguments) locals.put(locals.size(), argument);
    boolean holdsReceiver = method.name.equals("<init>") || (method.access & ACC_SYNCHRONIZED) != 0;
    heldReceiver = holdsReceiver ? arguments.get(0) : null;
  }

  /** The rules of docs/lifetimes.md, for while the instruction runs. It has popped its operands. */
  void addHeldTo(List<Object> held) {
    held.addAll(stack);
    held.addAll(monitors);
    held.add(heldReceiver);
    locals.forEach((slot, value) -> {
      if (liveness.mayRead(new Liveness.Place(instruction, returnTo), slot)) held.add(value);
    });
  }

  Object pop() {
    return stack.remove(stack.size() - 1);
  }

  int popInt() {
    return (Integer) pop();
  }

  /** The bottom one first. */
  List<Object> pop(int words) {
    List<Object> top = stack.subList(stack.size() - words, stack.size()), popped = new ArrayList<>(top);
    top.clear();
    return popped;
  }
}
