import java.io.PrintStream;
import java.nio.file.Paths;
import java.time.Instant;
import java.util.StringJoiner;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedFrame;
import jdk.jfr.consumer.RecordedThread;
import jdk.jfr.consumer.RecordingFile;

/** Prints the samples and reference counts of a recording as the JDK reads them, tab-separated. */
public class PrintRecording {
  public static void main(String[] arguments) throws Exception {
    PrintStream out = new PrintStream(new java.io.BufferedOutputStream(System.out), false, "UTF-8");
    for (RecordedEvent event : RecordingFile.readAllEvents(Paths.get(arguments[0]))) {
      String name = event.getEventType().getName().replaceAll(".*\\.", "");
      if (name.equals("GCReferenceStatistics")) {
        out.println(join(name, event.getLong("gcId"), event.getString("type"), event.getLong("count")));
      } else if (name.equals("GarbageCollection")) {
        out.println(join(name, event.getLong("gcId"), event.getString("name"),
            event.getString("cause"), event.getDuration("sumOfPauses").toNanos()));
      } else if (name.matches("ExecutionSample|ObjectAllocation(InNewTLAB|OutsideTLAB|Sample)")) {
        out.println(sample(name, event));
      }
    }
    out.flush();
  }

  static String sample(String name, RecordedEvent event) {
    boolean allocates = event.hasField("objectClass");
    RecordedThread thread = event.getThread(allocates ? "eventThread" : "sampledThread");
    StringJoiner stack = new StringJoiner(";");
    if (event.getStackTrace() != null) {
      for (RecordedFrame frame : event.getStackTrace().getFrames()) {
        String type = frame.getMethod().getType().getName();
        stack.add((type.isEmpty() ? "" : type + ".") + frame.getMethod().getName()
            + (frame.getLineNumber() > 0 ? ":" + frame.getLineNumber() : ""));
      }
    }
    Instant time = event.getStartTime();
    return join(name, time.getEpochSecond() * 1_000_000_000 + time.getNano(),
        thread == null ? "" : thread.getJavaName() != null ? thread.getJavaName() : thread.getOSName(),
        thread == null ? 0 : Math.max(thread.getJavaThreadId(), 0),
        allocates ? event.getClass("objectClass").getName() : "",
        number(event, "allocationSize"), number(event, "tlabSize"), number(event, "weight"), stack);
  }

  static long number(RecordedEvent event, String field) {
    return event.hasField(field) ? event.getLong(field) : 0;
  }

  static String join(Object... values) {
    StringJoiner line = new StringJoiner("\t");
    for (Object value : values) line.add(String.valueOf(value));
    return line.toString();
  }
}
