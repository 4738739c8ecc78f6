package generator;

import static org.objectweb.asm.Opcodes.*;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.objectweb.asm.tree.*;

/** Whether a method's bytecode may still read a local, found by searching all paths. */
final class Liveness {
  /** An instruction, and where `ret` goes from there. Generated subroutines do not nest. */
  record Place(AbstractInsnNode instruction, AbstractInsnNode returnTo) {}

  private record Question(Place place, int slot) {}

  private final Map<AbstractInsnNode, List<TryCatchBlockNode>> handlers = new HashMap<>();
  private final Map<Question, Boolean> answers = new HashMap<>();

  Liveness(MethodNode method) {
    for (TryCatchBlockNode block : method.tryCatchBlocks) {
      for (AbstractInsnNode covered = block.start; covered != block.end; covered = covered.getNext()) {
        List<TryCatchBlockNode> earlier = handlers.computeIfAbsent(covered, key -> new ArrayList<>());
        boolean isHidden = earlier.stream().anyMatch(each -> each.type == null);
        if (covered.getOpcode() >= 0 && !isHidden) earlier.add(block);
      }
    }
  }

  /** In the order in which the JVM tries them. */
  List<TryCatchBlockNode> handlersOf(AbstractInsnNode instruction) {
    return handlers.getOrDefault(instruction, List.of());
  }

  boolean mayRead(Place from, int slot) {
    return answers.computeIfAbsent(new Question(from, slot), question -> search(from, slot));
  }

  private boolean search(Place from, int slot) {
    Set<Place> seen = new HashSet<>();
    for (Deque<Place> pending = new ArrayDeque<>(List.of(from)); !pending.isEmpty(); ) {
      Place place = pending.pop();
      if (!seen.add(place)) continue;
      int opcode = place.instruction.getOpcode();
      boolean namesSlot = place.instruction instanceof VarInsnNode access && access.var == slot;
      if (namesSlot && opcode == ALOAD) return true;
      // Any instruction may throw, as far as bytecode tells.
      for (TryCatchBlockNode block : handlersOf(place.instruction)) {
        pending.push(new Place(block.handler, place.returnTo));
      }
      if (namesSlot && opcode >= ISTORE && opcode <= ASTORE) continue;
      AbstractInsnNode returnTo = opcode == JSR ? place.instruction.getNext() : place.returnTo;
      for (AbstractInsnNode next : successors(place)) pending.push(new Place(next, returnTo));
    }
    return false;
  }

  private static List<AbstractInsnNode> successors(Place place) {
    int opcode = place.instruction.getOpcode();
    if (opcode == ATHROW || (opcode >= IRETURN && opcode <= RETURN)) return List.of();
    if (opcode == RET) return List.of(place.returnTo);
    if (place.instruction instanceof JumpInsnNode jump) {
      return opcode == GOTO || opcode == JSR ? List.of(jump.label) : List.of(jump.label, jump.getNext());
    }
    if (place.instruction instanceof TableSwitchInsnNode table) {
      List<AbstractInsnNode> labels = new ArrayList<>(table.labels);
      labels.add(table.dflt);
      return labels;
    }
    return List.of(place.instruction.getNext());
  }
}
