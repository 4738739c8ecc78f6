package generator;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.tree.ClassNode;

/**
 * Generate NEAR FAR FIRST END: writes the programs with those seeds, and prints a line for each of
 * their objects in order of birth: the seed, the type, and how many later births it lives to see.
 *
 * <p>NEAR is for the class path and FAR for another loader, of whose parent's classes the rewriter
 * must assume the worst. Programs go to each in turn.
 */
public final class Generate {
  public static void main(String[] args) throws IOException {
    ClassNode cell = new ClassNode();
    new ClassReader(Types.CELL).accept(cell, 0);
    StringBuilder lines = new StringBuilder();
    for (int seed = Integer.parseInt(args[2]); seed < Integer.parseInt(args[3]); seed++) {
      ClassNode program = Programs.generate(seed);
      write(program, Path.of(args[seed % 2], program.name + ".class"));
      List<Heap.Instance> births = Model.run(program, cell);
      for (int birth = 0; birth < births.size(); birth++) {
        Heap.Instance object = births.get(birth);
        lines.append(seed + " " + object.type.replace('/', '.') + " " + (object.lastReachable - birth) + "\n");
      }
    }
    System.out.print(lines);
  }

  private static void write(ClassNode program, Path file) throws IOException {
    ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
    program.accept(writer);
    Files.createDirectories(file.getParent());
    Files.write(file, writer.toByteArray());
  }
}
