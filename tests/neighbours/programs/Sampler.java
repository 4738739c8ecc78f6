import java.lang.management.*;
import java.util.*;

/** Prints every class that it finds in a busy thread's stack, and where that holds its monitor. */
public final class Sampler {
  static volatile Object sink;
  static volatile boolean started;

  static synchronized void work() {
    while (true) {
      sink = new Object[] {new Object()};
      started = true;
    }
  }

  public static void main(String[] args) throws Exception {
    Thread worker = new Thread() { @Override public void run() { work(); } };
    worker.setDaemon(true);
    worker.start();
    while (!started) Thread.sleep(1);
    ThreadMXBean bean = ManagementFactory.getThreadMXBean();
    Set<String> seen = new TreeSet<>();
    for (int i = 0; i < 50; i++) {
      List<StackTraceElement> frames = new ArrayList<>(Arrays.asList(worker.getStackTrace()));
      frames.addAll(Arrays.asList(Thread.getAllStackTraces().get(worker)));
      StackTraceElement[] top = bean.getThreadInfo(worker.getId(), 1).getStackTrace();
      seen.add("depth " + top.length);
      frames.add(top[0]);
      for (ThreadInfo info : bean.dumpAllThreads(true, false)) {
        if (info.getThreadId() != worker.getId()) continue;
        frames.addAll(Arrays.asList(info.getStackTrace()));
        seen.add("locked in " + info.getStackTrace()[info.getLockedMonitors()[0].getLockedStackDepth()].getMethodName());
      }
      for (StackTraceElement frame : frames) seen.add(frame.getClassName());
      Thread.sleep(1);
    }
    seen.remove("java.lang.Object");
    System.out.println(seen);
  }
}
