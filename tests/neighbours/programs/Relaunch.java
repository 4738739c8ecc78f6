import java.lang.management.ManagementFactory;
import java.util.*;

/** Starts itself once more, with its own JVM's arguments. */
public final class Relaunch {
  public static void main(String[] args) throws Exception {
    if (args.length > 0) {
      System.out.println("the child ran");
      return;
    }
    List<String> command = new ArrayList<>(ManagementFactory.getRuntimeMXBean().getInputArguments());
    command.add(0, System.getProperty("java.home") + "/bin/java");
    command.addAll(Arrays.asList("-cp", System.getProperty("java.class.path"), "Relaunch", "child"));
    System.exit(new ProcessBuilder(command).inheritIO().start().waitFor());
  }
}
